"""An exact Gamma sampler that wastes little work on rejections, and the laws that are built on it."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbandits._numerics.bits import normal, uniform, word, word_pair

_MOST_IN_A_COLUMN, _ROWS, _VECTOR = 64, 16, 16
_PART = 256
_REJECTED, _UNTESTED = -1, -2


@jax.jit
def draw_beta(key: Array, a: ArrayLike, b: ArrayLike) -> Array:
    """Independent, exact Beta(a, b) draws. An entry whose a or b is not a positive number is NaN.

    Inside a simulation this is about three times as fast as ``jax.random.beta``.
    """
    shapes = jnp.stack(jnp.broadcast_arrays(a, b)).astype(float)
    small = (shapes > 0) & (shapes < 1)
    for_gammas, for_shrinking = jax.random.split(key)
    gammas = _draw_gamma(for_gammas, (shapes + small).ravel()).reshape(shapes.shape)
    # Gamma(a) is Gamma(a + 1) U^(1/a). Only the two factors' ratio is formed, since both may underflow.
    logs = jnp.where(small, jnp.log(uniform(word(for_shrinking, shapes.shape))) / shapes, 0)
    return gammas[0] / (gammas[0] + gammas[1] * jnp.exp(logs[1] - logs[0]))


@jax.jit
def draw_unimodal_beta(key: Array, a: ArrayLike, b: ArrayLike) -> Array:
    """The same, a little faster, for ``a, b >= 1`` only."""
    shapes = jnp.stack(jnp.broadcast_arrays(a, b)).astype(float)
    x, y = _draw_gamma(key, shapes.ravel()).reshape(shapes.shape)
    return x / (x + y)


def draw_gamma(key: Array, shapes: ArrayLike) -> Array:
    """Independent, exact Gamma draws of scale 1, for any positive shapes."""
    (for_gammas, for_shrinking), shapes = jax.random.split(key), jnp.asarray(shapes, float)
    gammas = _draw_gamma(for_gammas, (shapes + (shapes < 1)).ravel()).reshape(shapes.shape)
    return jnp.where(shapes < 1, gammas * uniform(word(for_shrinking, shapes.shape)) ** (1 / shapes), gammas)


def draw_student(key: Array, freedoms: Array) -> Array:
    """Independent draws from Student's t, with those degrees of freedom."""
    for_normal, for_spread = jax.random.split(key)
    return normal(word(for_normal, jnp.shape(freedoms))) * jnp.sqrt(
        freedoms / (2 * draw_gamma(for_spread, freedoms / 2))
    )


def draw_binomial(key: Array, trials: Array, chance: Array | float) -> Array:
    """Exact counts of uniform numbers below a chance, in a few steps however many they are (Devroye, 1986).

    A step draws the one whose rank is nearest the mean count, which settles all those on one side of it.
    """

    def step(last: tuple[Array, ...]) -> tuple[Array, ...]:
        count, n, p, number = last
        rank = jnp.clip(jnp.floor(n * p + 0.5).astype(n.dtype), 1, jnp.maximum(n, 1))
        x = draw_unimodal_beta(jax.random.fold_in(key, number), rank, jnp.maximum(n + 1 - rank, 1))
        under = ((x < p) | (p >= 1)) & (n > 0)
        rest = jnp.where(under, jnp.where(p >= 1, 1, (p - x) / (1 - x)), p / jnp.maximum(x, 1e-30))
        return count + under * rank, jnp.where(under, n - rank, rank - 1), rest, number + 1

    first: tuple[Array, ...] = jnp.zeros_like(trials), trials, jnp.zeros(trials.shape) + chance, jnp.int32(0)
    return lax.while_loop(lambda x: x[1].max() > 0, step, first)[0]


def draw_dirichlet(key: Array, shapes: Array) -> Array:
    """An exact Dirichlet draw along the last axis, for any positive shapes."""
    (for_gammas, for_shrinking), small = jax.random.split(key), shapes < 1
    gammas = _draw_gamma(for_gammas, (shapes + small).ravel()).reshape(shapes.shape)
    logs = jnp.where(small, jnp.log(uniform(word(for_shrinking, shapes.shape))) / shapes, 0)
    weights = gammas * jnp.exp(logs - logs.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def draw_unimodal_beta_in_parts(key: Array, a: Array, b: Array, size: int) -> Array:
    """The same for long vectors, so many at a time. A rejection is then retried within its own part."""
    parts = [jnp.pad(x, (0, -x.size % size), constant_values=1).reshape(-1, size) for x in (a, b)]

    def draw(part: Array, draws: Array) -> Array:
        return draws.at[part].set(draw_unimodal_beta(jax.random.fold_in(key, part), *(x[part] for x in parts)))

    return lax.fori_loop(0, len(parts[0]), draw, jnp.zeros(parts[0].shape)).ravel()[: a.size]


@jax.jit
def _draw_gamma(key: Array, shapes: Array) -> Array:
    """Many variates are drawn in parts. A part stays in the cache, and waits only for its own rejections."""
    if shapes.size <= 2 * _PART:
        return _draw_part(key, shapes)
    parts = jnp.pad(shapes, (0, -shapes.size % _PART), constant_values=1).reshape(-1, _PART)
    draws = lax.map(lambda x: _draw_part(jax.random.fold_in(key, x[0]), x[1]), (jnp.arange(len(parts)), parts))
    return draws.ravel()[: shapes.size]


def _draw_part(key: Array, shapes: Array) -> Array:
    """Tries every variate once. It then sees them as a table, and settles one variate of each column at a time."""
    size = shapes.size
    columns = 1 if size <= _MOST_IN_A_COLUMN else _VECTOR * -(-size // (_VECTOR * _ROWS))
    table = jnp.pad(shapes, (0, -size % columns), constant_values=1).reshape(-1, columns)
    rows, numbers = len(table), jnp.arange(table.size, dtype=jnp.uint32)
    row_numbers = np.arange(rows, dtype=np.int32)[:, None]

    def attempt(numbers: Array, shapes: Array, *, quick: bool = False) -> Array:
        return jax.vmap(functools.partial(_attempt, key, quick=quick))(numbers, shapes.ravel()).reshape(shapes.shape)

    def first_unsettled(draws: Array) -> Array:
        return functools.reduce(jnp.minimum, jnp.where(draws < 0, row_numbers, rows))

    def retry(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        draws, row, fresh = carry
        number, step = numbers[:columns] + fresh, jnp.uint32(columns)
        if columns == 1:
            untested = draws[row[0], 0] == _UNTESTED
            number, step = jnp.where(untested, row.astype(jnp.uint32), number), jnp.where(untested, 0, step)
        again = attempt(number, lax.select_n(jnp.minimum(row, rows - 1), *table))
        draws = jnp.where(row_numbers == row, again, draws)
        return draws, first_unsettled(draws), fresh + step

    # Many arms have few pulls each, and with small shapes the quick test would leave too much.
    draws = attempt(numbers, table, quick=columns == 1)
    initial = draws, first_unsettled(draws), jnp.uint32(table.size)
    return lax.while_loop(lambda carry: carry[1].min() < rows, retry, initial)[0].ravel()[:size]


def _attempt(key: Array, number: Array, shape: Array, *, quick: bool) -> Array:
    """One attempt at a Gamma(shape) variate by Marsaglia and Tsang's (2000) method, or a negative number.

    The quick test needs no logarithm, and passes nearly all that the exact one does, and nothing else: ``ln u`` is at
    most ``u - 1``, and the remainder at least ``-w^4 / (4 min(1, 1 + w))``.
    """
    for_normal, for_test = word_pair(key, number)
    d, u = shape - 1 / 3, uniform(for_test)
    w = normal(for_normal) / jnp.sqrt(9 * d)
    passes = (1 - u) * jnp.where(w < 0, 1 + w, 1) > 0.75 * d * w**4 if quick else jnp.log(u) < 3 * d * _remainder(w)
    draw = jnp.where(passes if quick else passes & (w > -1), d * (1 + w) ** 3, _UNTESTED if quick else _REJECTED)
    return jnp.where((shape >= 1) & (shape < jnp.inf), draw, jnp.nan)


def _remainder(w: Array) -> Array:
    """``ln(1 + w) - w + w^2/2 - w^3/3``.

    Times 3d this is the paper's ``x^2/2 + d (1 - v + ln v)``, whose terms cancel: as written there, a float32
    test is off by about 1e-7 d, which matters once an arm has been played a million times.
    """
    series = w**4 * (-1 / 4 + w * (1 / 5 + w * (-1 / 6 + w * (1 / 7 + w * (-1 / 8 + w * (1 / 9 - w / 10))))))
    return jnp.where(jnp.abs(w) < 0.2, series, jnp.log(1 + w) - w * (1 - w * (1 / 2 - w / 3)))
