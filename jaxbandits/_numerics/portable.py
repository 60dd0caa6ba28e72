"""Arithmetic for a class's constants and tables that gives the same bits on every machine.

The last digit of ``math.log``, ``np.exp``, ``**`` and ``@`` depends on the processor and on its libraries. NumPy's
sums, and its operations on single entries, do not, and nor do square roots.
"""

import decimal
import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

_DIGITS = decimal.Context(prec=40)
_LN2_HIGH, _LN2_LOW = 2977044471 / 2**32, 1.9082149292705877e-10
_MOST_IN_A_PASS = 2**16


def host_device() -> jax.Device | None:
    """The CPU, unless the user has hidden it from JAX. What XLA computes on a GPU has other last digits."""
    try:
        return jax.local_devices(backend="cpu")[0]
    except RuntimeError:
        return None


@functools.lru_cache(maxsize=1024)
def log(x: float) -> float:
    """Correctly rounded, as are the next two."""
    return float(_DIGITS.ln(decimal.Decimal(float(x))))


def log1p(x: float) -> float:
    return float(_DIGITS.ln(_DIGITS.add(1, decimal.Decimal(float(x)))))


def power(x: float, y: float) -> float:
    return float(_DIGITS.power(decimal.Decimal(float(x)), decimal.Decimal(float(y))))


def sqrt(x: Any) -> Any:
    """Of a number, or of an array of JAX's."""
    return math.sqrt(x) if isinstance(x, int | float) else x**0.5


def _in_passes(function: Callable[[np.ndarray], np.ndarray]) -> Callable[[np.ndarray], np.ndarray]:
    """Has a function of single entries take a few at a time, which then stay in the cache."""

    @functools.wraps(function)
    def each(x: np.ndarray) -> np.ndarray:
        parts = np.array_split(np.ravel(x).astype(float), 1 + np.size(x) // _MOST_IN_A_PASS)
        return np.concatenate(list(map(function, parts))).reshape(np.shape(x))

    return each


@_in_passes
def exp(x: np.ndarray) -> np.ndarray:
    """Within a unit in the last place, for x up to 709."""
    x = np.maximum(x, -800)
    doublings = np.rint(x / _LN2_HIGH)
    rest, series = (x - doublings * _LN2_HIGH) - doublings * _LN2_LOW, np.zeros_like(x)
    for k in range(13, 1, -1):
        series = series * rest + 1 / math.factorial(k)
    return np.ldexp(1 + (rest + rest * rest * series), doublings.astype(int))


@_in_passes
def logs(x: np.ndarray) -> np.ndarray:
    """The logarithms of an array of positive numbers, within a unit in the last place."""
    doublings = np.frexp(x * math.sqrt(0.5))[1]
    rest = np.ldexp(x, -doublings) - 1
    ratio, series = rest / (2 + rest), np.zeros_like(x)  # ln(1 + rest) is 2 atanh(ratio).
    for k in range(12, 0, -1):
        series = (series + 2 / (2 * k + 1)) * (ratio * ratio)
    return doublings * _LN2_HIGH + ((rest - ratio * (rest - series)) + doublings * _LN2_LOW)


def tanh(x: np.ndarray) -> np.ndarray:
    """Within a few units in the last place of 1."""
    decay = exp(-2 * abs(x))
    return np.copysign((1 - decay) / (1 + decay), x)


def dot(x: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """``x @ vector``."""
    return np.sum(x * vector, axis=-1)


def product(left: np.ndarray, right: np.ndarray, slices: int = 3) -> np.ndarray:
    """``left @ right`` for two matrices, at a sixth of BLAS's speed (Ozaki, Ogita, Oishi and Rump, 2012).

    Each is cut into slices of about 20 bits, so few that a product of two slices is exact, in whatever order BLAS
    adds. The error is relative to the largest entries. Two slices take half the time of three, and give 12 digits.
    """
    bits = (53 - len(right).bit_length()) // 2
    lefts, rights = _sliced(left, bits, slices), _sliced(right, bits, slices)
    total = np.zeros((len(left), right.shape[1]))
    for order in reversed(range(slices)):
        for k in range(order + 1):
            total += lefts[k] @ rights[order - k]
    return total


def gram(matrix: np.ndarray) -> np.ndarray:
    """``matrix.T @ matrix`` in the same way, to 12 digits."""
    high, low = _sliced(matrix, (53 - len(matrix).bit_length()) // 2, 2)
    mixed = high.T @ low
    return (mixed + mixed.T) + high.T @ high


def _sliced(matrix: np.ndarray, bits: int, count: int) -> list[np.ndarray]:
    exponent, slices = math.frexp(abs(matrix).max(initial=0))[1], []
    for k in range(1, count + 1):
        unit = math.ldexp(1, max(exponent, -400) - k * bits)
        slices.append(np.rint(matrix / unit) * unit)
        matrix = matrix - slices[-1]
    return slices
