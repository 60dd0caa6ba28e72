"""The prior of a Gaussian process on a finite set of points. It has the same bits on every machine."""

import math

import numpy as np

from jaxbandits._numerics import portable

KERNELS = "rbf", "matern12", "matern32", "matern52"
_LEAST_VARIANCE = 1e-14  # As a share of the greatest. What is left below it is mostly rounding.
_MOST_ERROR = 1e-9
_PANEL = 128
_MOST_STEPS = 60


def covariance_of(points: np.ndarray, kernel: str, length_scale: float) -> np.ndarray:
    squares = np.zeros((len(points), len(points)))
    for coordinate in points.T:
        squares += np.square((coordinate[:, None] - coordinate) / length_scale)
    if kernel == "rbf":
        return portable.exp(-squares / 2)
    r = np.sqrt(int(kernel[-2]) * squares)
    return (1 + r * (kernel != "matern12") + r * r / 3 * (kernel == "matern52")) * portable.exp(-r)


def require_covariance(matrix: np.ndarray) -> None:
    if matrix.shape != matrix.T.shape or not np.allclose(matrix, matrix.T, atol=1e-6 * matrix.max()):
        raise ValueError(f"covariance must be a symmetric matrix, but this one of shape {matrix.shape} is not.")
    values = np.linalg.eigvalsh(matrix)
    if values[0] < -1e-5 * values[-1]:
        raise ValueError(f"covariance must have no negative eigenvalue, but it has {values[0]:.3g}.")


def root_of(covariance: np.ndarray) -> np.ndarray:
    """Its symmetric square root, which exists even where it is singular, as that of a smooth kernel is.

    For any L with ``L L' = covariance``, the root is ``L U'``, where U is the nearest matrix to L whose columns are
    orthonormal.
    """
    scale = covariance.diagonal().max()
    if scale <= 0:
        return np.zeros_like(covariance)
    unit = (covariance + covariance.T) / (2 * scale)
    bound, (factor, error) = 1.01 * abs(unit).sum(axis=1).max(), _pivoted_factor(unit)  # No eigenvalue is greater.
    if error > _MOST_ERROR:  # Rounding has left it negative eigenvalues. Its mean with its absolute value has none.
        absolute = portable.product(unit, _orthonormal(unit / bound, _MOST_ERROR))
        factor, _ = _pivoted_factor(unit / 2 + (absolute + absolute.T) / 4)
    nearest = _orthonormal(factor / math.sqrt(bound), math.sqrt(np.square(factor[:, -1]).sum() / bound) / 8)
    return math.sqrt(scale) * portable.product(factor, nearest.T, slices=2)


def _pivoted_factor(matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """Cholesky's, with a column for each point in turn that has the most variance left, until none has any.

    It also gives the largest entry that the factor leaves unexplained.
    """
    left, variances, columns = matrix, matrix.diagonal().copy(), list[np.ndarray]()
    while True:
        panel = np.zeros((_PANEL, len(matrix)))
        for k in range(_PANEL):
            pivot = int(variances.argmax())
            if variances[pivot] <= _LEAST_VARIANCE:
                left = left - portable.product(panel[:k].T, panel[:k])
                return np.concatenate([*columns, panel[:k]]).T, abs(left).max()
            column = (left[pivot] - np.sum(panel[:k] * panel[:k, pivot, None], axis=0)) / math.sqrt(variances[pivot])
            # No correlation exceeds 1. Rounding in the given matrix would otherwise grow without bound.
            most = np.sqrt(variances.clip(0))
            panel[k] = column.clip(-most, most)
            variances -= np.square(panel[k])
            variances[pivot] = 0
        columns.append(panel)
        left = left - portable.product(panel.T, panel)


def _orthonormal(matrix: np.ndarray, least: float) -> np.ndarray:
    """Raises every singular value, none of which is above 1, to 1, by Newton and Schulz's iteration.

    ``least`` is a guess at the least of them. While that is small, a step first stretches them all.
    """
    identity = np.eye(matrix.shape[1])
    for _ in range(_MOST_STEPS):
        gram = portable.gram(matrix)
        bound = max(least, 0.05)  # A full stretch would take the greatest nearly to 0, and lose its digits.
        stretch = math.sqrt(3 / (1 + bound + bound * bound))
        matrix = portable.product(matrix, stretch / 2 * (3 * identity - stretch * stretch * gram), slices=2)
        if least > 1 - 1e-6 and abs(gram - identity).max() < 1e-6:  # The step has squared that error.
            break
        least = min(1, stretch * least * (3 - stretch * least * stretch * least) / 2)
    return matrix
