"""Work in the form in which it is saved, sent between hosts and added to a result."""

import collections
import dataclasses
import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np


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
        makers: The provenance of each process that has played some of it, and has passed it on.
    """

    cells: np.ndarray
    counts: np.ndarray
    runs: np.ndarray
    ends: np.ndarray
    values: dict[str, dict[str, np.ndarray]]
    moments: dict[str, np.ndarray]
    played: int | None = None
    state: list[np.ndarray] | None = None
    makers: list[dict[str, Any]] = dataclasses.field(default_factory=list)

    @property
    def cell_of_each_run(self) -> np.ndarray:
        return np.repeat(self.cells, self.counts)


def joined(pieces: Iterable[Piece]) -> list[Piece]:
    """The same finished work in as few pieces as its shapes and makers allow."""
    alike = collections.defaultdict(list)
    for piece in pieces:
        arrays = ((name, x.shape[1:], x.dtype) for found in piece.values.values() for name, x in found.items())
        alike[piece.ends.tobytes(), repr(piece.makers), *arrays].append(piece)
    return [_join(group) if len(group) > 1 else group[0] for group in alike.values()]


def _join(pieces: list[Piece]) -> Piece:
    first, cells = pieces[0], np.concatenate([piece.cells for piece in pieces])
    counts, rows = np.concatenate([piece.counts for piece in pieces]), np.argsort(cells, kind="stable")
    distinct, firsts = np.unique(cells[rows], return_index=True)
    moments = {
        name: _pooled(np.concatenate([piece.moments[name] for piece in pieces])[rows], counts[rows], firsts)
        for name in first.moments
    }
    order = np.argsort(np.repeat(cells, counts), kind="stable")
    values = {
        dataset: {name: np.concatenate([piece.values[dataset][name] for piece in pieces])[order] for name in found}
        for dataset, found in first.values.items()
    }
    runs = np.concatenate([piece.runs for piece in pieces])[order]
    totals = np.add.reduceat(counts[rows], firsts)
    return Piece(distinct, totals, runs, first.ends, values, moments, makers=first.makers)


@np.errstate(invalid="ignore")
def _pooled(moments: np.ndarray, counts: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    """Merges the rows from each of ``firsts`` up to the next."""
    pooled = moments[firsts]
    for row, (begin, end) in enumerate(itertools.pairwise([*firsts.tolist(), len(counts)])):
        if end - begin > 1:
            runs, shifts = counts[begin:end], moments[begin:end, :, 0] - moments[begin, :, 0]
            shift = np.average(shifts, axis=0, weights=runs)
            between = np.average(np.square(shifts - shift), axis=0, weights=runs) * runs.sum()
            pooled[row, :, 0] += shift
            pooled[row, :, 1] = moments[begin:end, :, 1].sum(axis=0) + between
    return pooled
