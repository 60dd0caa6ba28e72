"""Gittins indices by calibration: an arm's index is the sure reward at which playing it is no better than retiring.

``end`` is the number of pulls at which a backward pass starts. With a discount of 1, it is when the rounds run out.
"""

import functools
import math
from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandits._numerics import portable

_WORK = 6e8  # The cells that all of a table's passes may take, which sets how many sure rewards are tried.


def lookahead(discount: float) -> int:
    """The pulls beyond which nothing changes an index's first six digits."""
    return math.ceil(7 / (1 - discount))


def beta_indices(a: float, b: float, discount: float, ends: list[int], levels: int) -> Iterator[np.ndarray]:
    """For each end, entry (n, s) is the index of ``Beta(a + s, b + n - s)``, for n below that end and ``levels``."""
    memory = math.sqrt(min(max(ends), 1 / (1 - discount) if discount < 1 else math.inf))
    below, width = 3 + math.ceil(0.6 * memory), 6 + math.ceil((3 if discount < 1 else 1.7) * memory)
    count = int(max(min(_WORK / (width * sum(ends)), 2**15), 2 * (a + b + levels)))
    rewards = np.linspace(0, 1, 1 + 2 ** count.bit_length())
    for end in ends:
        with jax.core.eval_context(), jax.enable_x64(True), jax.default_device(portable.host_device()):
            table = np.asarray(_pass(rewards, float(a), float(b), discount, end, levels, below, width))
        yield table[:end]


def _rounded(product: Array) -> Array:
    """The same number. Some processors would otherwise fuse it with the sum that follows, and round only once."""
    return jnp.minimum(product, np.finfo(float).max)


@functools.partial(jax.jit, static_argnums=(5, 6, 7))
def _pass(rewards: Array, a: float, b: float, discount: float, end: int, levels: int, below: int, width: int) -> Array:
    """For each sure reward, only a band of states is in doubt. Under it the arm is given up, and over it kept."""
    places = jnp.arange(width + 1.0)[:, None]

    def first(n: Array) -> Array:
        return jnp.floor(_rounded(rewards * (a + b + n)) - a) - below

    def chances(n: Array, places: Array) -> Array:
        return jnp.clip((a + first(n) + places) * (1 / (a + b + n)), 0, 1)

    def kept(n: Array, places: Array) -> Array:
        rounds = jnp.where(discount < 1, 1 / (1 - discount), end - n)
        return _rounded(jnp.maximum(chances(n, places) - rewards, 0) * rounds)

    def indices(n: Array, gains: Array) -> Array:
        successes, starts = jnp.arange(levels), first(n).astype(int)
        after = jnp.searchsorted(starts + jnp.sum(gains <= 0, axis=0), successes, side="right").clip(
            1, rewards.size - 1
        )
        more, less = (gains[(successes - starts[i]).clip(0, width - 1), i] for i in (after - 1, after))
        return jnp.where(successes <= n, rewards[after - 1] + rewards[1] * more / (more - less), jnp.nan)

    def earlier(step: Array, last: tuple[Array, Array]) -> tuple[Array, Array]:
        (gains, table), n = last, end - 1 - step
        later = jnp.concatenate([jnp.zeros_like(gains[:1]), jnp.maximum(gains, 0), kept(n + 1, places[-1:])])
        moved, p = first(n + 1) > first(n), chances(n, places[:-1])
        lost, won = jnp.where(moved, later[:-2], later[1:-1]), jnp.where(moved, later[1:-1], later[2:])
        gains = p - rewards + _rounded(discount * (lost + _rounded(p * (won - lost))))
        return gains, table.at[n].set(indices(n, gains), mode="drop")

    return lax.fori_loop(0, end, earlier, (kept(jnp.asarray(end), places[:-1]), jnp.full((levels, levels), jnp.nan)))[1]


def _smoothed(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each row's convolution with the weights, wherever they lie wholly within it."""
    from scipy import fft

    size = fft.next_fast_len(rows.shape[1], real=True)
    x, y = fft.rfft(rows, size), fft.rfft(weights, size)
    # NumPy's own product of complex numbers rounds differently on each kind of processor.
    x.real, x.imag = x.real * y.real - x.imag * y.imag, x.real * y.imag + x.imag * y.real
    return fft.irfft(x, size)[:, len(weights) - 1 : rows.shape[1]]


def normal_bonuses(weight: float, discount: float, end: int, rows: int) -> np.ndarray:
    """Entry (m, n) is an index less its mean, for noise of variance 1, after ``weight + n`` observations.

    With a discount of 1, m + 1 rounds are left, and only the entries with ``m + n < end`` are filled. Otherwise there
    is one row. Values are kept on a grid of the mean's lead, in units of the spread of its next move.
    """
    memory = math.sqrt(rows) if discount == 1 else 1 / math.sqrt(1 - discount)
    step = 0.02 * max(1, rows / 100) if discount == 1 else 0.02
    leads = step * np.arange(-int((2 + 1.6 * memory) / step), int((6 + 2.5 * memory) / step))
    reach = step * np.arange(-(edge := int(6 / step)), edge + 1)
    normal = portable.exp(-(reach**2) / 2 / (1 - step * step / 6))  # Interpolation adds the rest of the variance.
    lengths = np.arange(1.0, rows + 1)[:, None] if discount == 1 else np.full((1, 1), 1 / (1 - discount))
    values, bonuses = np.maximum(leads, 0) * lengths, np.full((rows, end), np.inf)
    wide = step * np.arange(round(leads[0] / step) - edge, round(leads[-1] / step) + edge + 1)
    for n in reversed(range(not weight, end)):
        shrink, count = math.sqrt((weight + n) / (weight + n + 2)), min(rows, end - n)
        places = (wide / shrink - leads[0]) / step
        left = places.clip(0, len(leads) - 2).astype(int)  # Beyond the grid, the values go on in a straight line.
        later = values[: count - (discount == 1)]
        later = shrink * np.maximum(later[:, left] + (later[:, left + 1] - later[:, left]) * (places - left), 0)
        later = np.vstack([np.zeros(len(wide))] * (discount == 1) + [later])
        values = leads + discount * _smoothed(later, normal / normal.sum())
        each, before = np.arange(count), (values <= 0).sum(axis=1).clip(1) - 1
        roots = leads[before] + step * values[each, before] / (values[each, before] - values[each, before + 1])
        bonuses[:count, n] = abs(roots) / math.sqrt((weight + n) * (weight + n + 1))
    return bonuses
