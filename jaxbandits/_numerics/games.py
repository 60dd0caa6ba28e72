"""How the signals of a partial-monitoring game reveal the differences between its losses."""

from typing import NamedTuple

import numpy as np

from jaxbandits._numerics import portable

_LEAST_MARGIN = _LEAST_LENGTH = 1e-9


class Solution(NamedTuple):
    """``estimates`` has a row for each signal of each action, which ``rows`` finds, and a column for each candidate."""

    candidates: np.ndarray
    rows: np.ndarray
    estimates: np.ndarray
    residuals: np.ndarray


def solve(losses: np.ndarray, signals: np.ndarray) -> Solution:
    """Least squares for v with ``sum_b v(a, b, signal(b, x)) = loss(a, x) - loss(a0, x)``."""
    candidates = np.flatnonzero([_margin(losses, row) > _LEAST_MARGIN for row in losses])
    pairs = np.array([(action, signal) for action, row in enumerate(signals) for signal in np.unique(row)])
    gives = (signals[pairs[:, 0]] == pairs[:, 1:]).T.astype(float)
    differences = (losses[candidates] - losses[candidates[0]]).T
    estimates = _least_squares(gives, differences)
    # A signal that an action never gives stands for its first.
    rows = np.tile(np.searchsorted(pairs[:, 0], range(len(losses)))[:, None], signals.max() + 1)
    rows[pairs[:, 0], pairs[:, 1]] = np.arange(len(pairs))
    residuals = abs(gives @ estimates - differences).max(axis=0)
    # Exponential weights ignore what is added to every candidate, and their analysis wants no negative estimate.
    return Solution(candidates, rows.astype(np.int32), estimates - estimates.min(axis=1, keepdims=True), residuals)


def _least_squares(matrix: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The shortest of the best solutions, for a matrix of zeros and ones. LAPACK's would depend on the processor."""
    rows = _basis(matrix)  # The shortest lies in their span.
    reduced = portable.product(matrix, rows.T)
    columns = _basis(reduced.T)
    triangle, solution = portable.product(columns, reduced), portable.product(columns, targets)
    for i in reversed(range(len(triangle))):
        solution[i] /= triangle[i, i]
        solution[:i] -= triangle[:i, i, None] * solution[i]
    return portable.product(rows.T, solution)


def _basis(vectors: np.ndarray) -> np.ndarray:
    """Orthonormal rows with the same span, by Gram and Schmidt's method. Each is cleared twice, for its last digits."""
    basis = np.zeros((0, vectors.shape[1]))
    for vector in vectors:
        for _ in range(2):
            vector = vector - portable.dot(basis.T, portable.dot(basis, vector))
        if (length := np.sqrt(portable.dot(vector, vector))) > _LEAST_LENGTH:
            basis = np.vstack([basis, vector / length])
    return basis


def _margin(losses: np.ndarray, own: np.ndarray) -> float:
    """The most by which a row can beat every different one, under some chances of the outcomes."""
    from scipy import optimize  # Slow to import.

    leads = own - losses[(losses != own).any(axis=1)]
    margin = np.append(np.zeros(len(own)), 1)
    rivals = np.column_stack([leads, np.ones(len(leads))])
    bounds = [(0, 1)] * len(own) + [(None, 1)]
    return -optimize.linprog(-margin, rivals, np.zeros(len(leads)), [1 - margin], [1], bounds).fun
