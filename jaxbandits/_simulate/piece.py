"""Work in the form in which it is saved, sent between hosts and added to a result."""

import collections
import dataclasses
from collections.abc import Iterable

import numpy as np

from jaxbandits._results.moments import Moments


@dataclasses.dataclass(frozen=True)
class Piece:
    """Some runs of some cells.

    Attributes:
        cells: Their numbers, in rising order.
        counts: How many runs each cell has here.
        runs: The run numbers, cell after cell.
        ends: The horizons at which final values were read.
        values: By dataset and variable, an array of shape (run, round, ...).
        moments: By variable, an array of shape (cell, checkpoint, 2, ...) with the mean and the sum of squared
            deviations from it.
        played: How far the runs have got, if they are unfinished. ``state`` then has what they need to go on.
    """

    cells: np.ndarray
    counts: np.ndarray
    runs: np.ndarray
    ends: np.ndarray
    values: dict[str, dict[str, np.ndarray]]
    moments: dict[str, np.ndarray]
    played: int | None = None
    state: list[np.ndarray] | None = None

    @property
    def cell_of_each_run(self) -> np.ndarray:
        return np.repeat(self.cells, self.counts)

    def add_moments(self, totals: dict[str, np.ndarray], rows: np.ndarray, before: np.ndarray) -> None:
        """Merges the moments into those rows of arrays at least as large, which so far hold ``before`` runs."""
        begun = np.flatnonzero(before)
        for name, moments in self.moments.items():
            target = totals[name][(slice(None), *map(slice, moments.shape[1:]))]
            earlier = target[rows[begun]]
            target[rows] = moments
            if len(begun):
                by_cell = (-1,) + (1,) * (moments.ndim - 2)
                old = Moments(before[begun].reshape(by_cell), earlier[:, :, 0], earlier[:, :, 1])
                new = Moments(self.counts[begun].reshape(by_cell), moments[begun, :, 0], moments[begun, :, 1])
                _, target[rows[begun], :, 0], target[rows[begun], :, 1] = old.merged(new)


def joined(pieces: Iterable[Piece]) -> list[Piece]:
    """The same finished work in as few pieces as its shapes allow."""
    alike = collections.defaultdict(list)
    for piece in pieces:
        arrays = ((name, x.shape[1:], x.dtype) for found in piece.values.values() for name, x in found.items())
        alike[piece.ends.tobytes(), *arrays].append(piece)
    return [_join(group) if len(group) > 1 else group[0] for group in alike.values()]


def _join(pieces: list[Piece]) -> Piece:
    cells, first = np.unique(np.concatenate([piece.cells for piece in pieces])), pieces[0]
    counts = np.zeros(len(cells), np.int64)
    moments = {name: np.zeros((len(cells), *x.shape[1:])) for name, x in first.moments.items()}
    for piece in pieces:
        rows = np.searchsorted(cells, piece.cells)
        piece.add_moments(moments, rows, counts[rows])
        counts[rows] += piece.counts
    order = np.argsort(np.concatenate([piece.cell_of_each_run for piece in pieces]), kind="stable")
    values = {
        dataset: {name: np.concatenate([piece.values[dataset][name] for piece in pieces])[order] for name in found}
        for dataset, found in first.values.items()
    }
    return Piece(cells, counts, np.concatenate([piece.runs for piece in pieces])[order], first.ends, values, moments)
