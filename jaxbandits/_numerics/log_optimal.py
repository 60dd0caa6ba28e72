"""The constant mix that ends with the most wealth."""

import numpy as np

_MOST_STEPS, _ENTERING = 500, 8


def best_mix(relatives: np.ndarray) -> tuple[np.ndarray, float]:
    """Its weights, and its log wealth. A row of ``relatives`` is a day, and none is 0.

    Newton's method, on the few stocks that are held or most wanted, with each step a least-squares problem (Wang,
    2007). No mix gains more log wealth than the days times the log of the greatest mean gradient, which ends the
    search. Products go through ``einsum``, since the threads of NumPy's BLAS would compete with those of SciPy's.
    """
    from scipy.optimize import nnls

    days, weights = len(relatives), np.zeros(relatives.shape[1])
    weights[np.log(relatives).sum(axis=0).argmax()] = 1
    for _ in range(_MOST_STEPS):
        returns = np.einsum("ds,s", relatives, weights)
        gradient = np.einsum("d,ds", 1 / returns, relatives) / days
        if gradient.max() <= 1 + 1e-12:
            break
        held = np.union1d(np.flatnonzero(weights), np.argsort(-gradient)[:_ENTERING])
        ratios = relatives[:, held] / returns[:, None]
        target = nnls(
            np.vstack([ratios - 2, np.ones(len(held))]), np.append(np.zeros(days), 1), maxiter=100 * len(held)
        )[0]
        gains, share = np.einsum("ds,s", ratios, target := target / target.sum()) - 1, 1.0
        while np.log1p(np.maximum(share * gains, -1 + 1e-15)).sum() < share * gains.sum() / 4 and share > 1e-12:
            share /= 2
        if gains.sum() <= 1e-15 * days:  # Only rounding is left.
            break
        weights *= 1 - share
        weights[held] += share * target
    else:
        raise ValueError(f"The best constant mix over {days:,} days could not be found.")
    return weights, float(np.log(np.einsum("ds,s", relatives, weights)).sum())
