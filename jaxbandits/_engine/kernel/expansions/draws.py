"""The samplers that JAX keeps whole. Each uses its key just as JAX does, so a draw is the same on either engine."""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.random import split

from jaxbandits._engine.kernel.expansions.expansion import Expansion, Params
from jaxbandits._numerics.poisson import draw_poisson

_SQUEEZE = 0.0331


class _Attempt(NamedTuple):
    """One try at Marsaglia and Tsang's (2000) method, which accepts ``d (1 + c x)^3`` for a normal x, or rejects it.

    Attributes:
        is_negative: Whether the cube is not positive, so that x alone is drawn again.
    """

    key: Array
    normal_key: Array
    cube: Array
    is_negative: Array
    failed: Array


def _attempt(key: Array, normal_key: Array, d: Array) -> _Attempt:
    x = jax.random.normal(split(normal_key)[1], dtype=d.dtype)
    uniform = jax.random.uniform(split(key, 3)[2], dtype=d.dtype)
    root, square = 1 + x * (1 / 3 / jnp.sqrt(d)), x * x
    cube = root * root * root
    outside_squeeze = uniform >= 1 - _SQUEEZE * (square * square)
    rejected = outside_squeeze & (jnp.log(uniform) >= square * 0.5 + d * (1 - cube + jnp.log(cube)))
    return _Attempt(key, normal_key, cube, root <= 0, (root <= 0) | rejected)


def _first_attempt(key: Array, d: Array) -> _Attempt:
    return _attempt(key, split(key, 3)[1], d)


def _accepted_cube(first: _Attempt, d: Array) -> Array:
    def again(last: _Attempt) -> _Attempt:
        key = jnp.where(last.is_negative, last.key, split(last.key, 3)[0])
        return _attempt(key, jnp.where(last.is_negative, split(last.normal_key)[0], split(key, 3)[1]), d)

    return lax.while_loop(lambda last: last.failed, again, first).cube


def _gammas(key: Array, shapes: Array, log_space: bool) -> Array:
    """A variate for each of a row of shapes.

    Nearly every first attempt succeeds. So those are all made side by side, and only a failure is tried again.
    """
    keys, is_small = jax.vmap(split)(split(key, len(shapes))), ~(shapes >= 1)
    d = jnp.where(is_small, shapes + 1, shapes) - 1 / 3
    firsts = jax.vmap(_first_attempt)(keys[:, 0], d)
    cubes = lax.map(lambda entry: _accepted_cube(*entry), (firsts, d))
    draws = jnp.log(d) + jnp.log(cubes) if log_space else d * cubes

    def shrunk() -> Array:
        """A shape a below 1 was drawn as a + 1, and is now multiplied by a uniform number to the power 1 / a."""
        pairs = jax.vmap(split)(split(key, len(shapes)))
        uniforms = jax.vmap(lambda key: jax.random.uniform(key, dtype=d.dtype))(pairs[:, 1])
        if log_space:
            return jnp.where(is_small & (uniforms > 0), draws + jnp.log1p(-uniforms) * (1 / shapes), draws)
        return jnp.where(is_small, draws * (1 - uniforms) ** (1 / shapes), draws)

    return lax.cond(is_small.any(), shrunk, lambda: draws)


def _for_each_key(draw: Callable[[Array, Array], Array], keys: Array, values: Array) -> Array:
    """Under a user's ``vmap`` there are several keys, whose axes come first among those of the values."""
    if not keys.shape:
        return draw(keys, values)
    return lax.map(lambda pair: _for_each_key(draw, *pair), (keys, values))


def _gamma(params: Params, keys: Array, shapes: Array) -> Array:
    rows = shapes.reshape(*keys.shape, math.prod(shapes.shape[keys.ndim :]))
    return _for_each_key(lambda key, row: _gammas(key, row, params["log_space"]), keys, rows).reshape(shapes.shape)


def _poisson(params: Params, keys: Array, means: Array) -> Array:
    return _for_each_key(draw_poisson, keys, means).astype(params["dtype"])


EXPANSIONS = {"random_gamma": Expansion(_gamma), "random_poisson": Expansion(_poisson)}
