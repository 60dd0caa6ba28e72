"""Two functions of x >= 0 that keep their digits near 0, for less work in float32 than the general ones."""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandits._numerics import portable

_ONE, _ROOT_HALF = np.array([1, math.sqrt(0.5)], np.float32).view(np.int32).tolist()
_EXPONENT = 23  # The place of a float32's exponent.


def _polynomial(*terms: float) -> Callable[[Array], Array]:
    def horner(terms: tuple[Any, ...], x: Array) -> Array:
        return functools.reduce(lambda total, term: total * x + term, terms[::-1])

    # The even and the odd powers go side by side, so that neither waits for the other.
    return lambda x: horner(terms[::2], x * x) + x * horner(terms[1::2], x * x)


# These interpolate at Chebyshev's points: (ln(1 + x) - x) / x^2 from -0.293 to 0.415, and (1 - exp(-x) - x) / x^2 from
# -0.347 to 0.347.
_LOG_CURVE = _polynomial(
    -0.49999997, 0.3333333, -0.25000787, 0.200012, -0.16626386, 0.14205605, -0.13131253, 0.1271836, -0.07656821
)
_DECAY_CURVE = _polynomial(-0.5, 0.16666667, -0.041666463, 0.0083333105, -0.0013933751, 0.00019891103)


def _halved(times: Array) -> Array:
    """2 to the power of minus that."""
    return lax.bitcast_convert_type(_ONE - (times << _EXPONENT), jnp.float32)


def log1p(x: Array) -> Array:
    """``ln(1 + x)``. From 1e37 on, it counts as infinite."""
    if x.dtype != jnp.float32:
        return jnp.log1p(x)
    doublings = (lax.bitcast_convert_type(1 + x, jnp.int32) - _ROOT_HALF) >> _EXPONENT
    scale = _halved(doublings)
    rest = x * scale + (scale - 1)
    value = doublings.astype(x.dtype) * portable.log(2) + (rest + rest**2 * _LOG_CURVE(rest))
    return jnp.where(x >= 1e37, jnp.inf, value)


def one_less_decay(x: Array) -> Array:
    """``1 - exp(-x)``."""
    if x.dtype != jnp.float32:
        return -jnp.expm1(-x)
    x = jnp.where(x > 20, 20, x)
    halvings = jnp.floor(x / portable.log(2) + 0.5)
    # Added to 2^23, a whole number stands in the low bits, which is quicker than a conversion that saturates.
    scale = _halved(lax.bitcast_convert_type(halvings + 2**_EXPONENT, jnp.int32))
    rest = x - halvings * portable.log(2)
    return (1 - scale) + scale * (rest + rest**2 * _DECAY_CURVE(rest))
