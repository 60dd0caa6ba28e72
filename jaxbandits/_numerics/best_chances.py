"""The chance that each of some Beta or normal variables is the greatest."""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxbandits._numerics import portable
from jaxbandits._numerics.sums import Sum

_CELLS, _WIDEST = 64, 60.0


class Race(NamedTuple):
    """For two variables, exactly, by a recursion over their counts (Cook, 2005).

    Attributes:
        second: The chance that the second is the greater.
        log_step: ``ln h``, with ``h = B(a0 + a1, b0 + b1) / (B(a0, b0) B(a1, b1))``. Adding 1 to a count moves the
            chance by h over that count.
    """

    second: Sum
    log_step: Sum

    @classmethod
    def even(cls, a: Array, b: Array) -> "Race":
        """For two that are both Beta(a, b)."""
        log_step = _log_half_step(a) + _log_half_step(b) - _log_half_step(a + b) - portable.log(4 * math.pi) / 2
        return cls(Sum.zeros().add(0.5), Sum.zeros().add(log_step))

    def after(self, a: Array, b: Array, which: Array, in_a: Array) -> "Race":
        """Once one variable's a, or else its b, has grown by 1 from these."""
        counts, sizes = jnp.where(in_a, a, b), a + b
        move = jnp.exp(self.log_step.total) / counts[which]
        ratio = counts.sum() * sizes[which] / (sizes.sum() * counts[which])
        return Race(self.second.add(jnp.where(in_a == (which == 1), move, -move)), self.log_step.add(jnp.log(ratio)))

    def chances(self, a: Array, b: Array) -> Array:
        """Rounding would swamp a tiny chance, so that is held to Mills' ratio, which is then nearly exact."""
        lead, (q, residue) = a[1] * b[0] - a[0] * b[1], self.second
        bound = jnp.exp(self.log_step.total) * (a + b).sum() / jnp.abs(lead)
        behind = jnp.where(lead > 0, (1 - q) - residue, q)
        behind = jnp.where(bound < 1e-3, jnp.clip(behind, 0.7 * bound, bound), jnp.maximum(behind, 0))
        return jnp.where((jnp.arange(2) == 1) == (lead > 0), 1 - behind, behind)


def _log_half_step(x: Array) -> Array:
    """``ln(Gamma(x + 1/2) / Gamma(x))``, of which a difference of two logarithms would lose the digits."""
    shifted = x + 4
    series = jnp.log(shifted) / 2 - 1 / (8 * shifted) + 1 / (192 * shifted**3) - 1 / (640 * shifted**5)
    return series - sum(jnp.log1p(0.5 / (x + i)) for i in range(4))


#: For a cell's number, each variable's density at its middle, and two factors of its width.
Cells = Callable[[Array], tuple[Array, Array, Array]]


def beta_cells(a: Array, b: Array, included: Array) -> Cells:
    """Cells over the log odds of Beta variables."""
    modes, sizes, spreads = jnp.log(a / b), a + b, jnp.sqrt(1 / a + 1 / b)
    lows = jnp.where(included, modes - jnp.minimum(4.5 * spreads + 5 / a, _WIDEST), -jnp.inf)
    top = jnp.where(included, modes + jnp.minimum(4.5 * spreads + 5 / b, _WIDEST), -jnp.inf).max()
    peaks = jnp.exp(_stirling_error(sizes) - _stirling_error(a) - _stirling_error(b)) / spreads / math.sqrt(2 * math.pi)
    lesser, sign = jnp.minimum(a, b), jnp.where(a < b, 1, -1)

    def densities(offsets: Array) -> Array:
        offsets = jnp.clip(sign * offsets, -80, 80)
        return peaks * jnp.exp(lesser * offsets - sizes * jnp.log1p(lesser / sizes * jnp.expm1(offsets)))

    return _cells(modes, jnp.minimum(spreads, 1), lows, top, densities)


def normal_cells(means: Array, spreads: Array, included: Array) -> Cells:
    lows, top = (
        jnp.where(included, means - 4.5 * spreads, -jnp.inf),
        jnp.where(included, means + 4.5 * spreads, -jnp.inf).max(),
    )
    return _cells(
        means, spreads, lows, top, lambda x: jnp.exp(-((x / spreads) ** 2) / 2) / (spreads * math.sqrt(2 * math.pi))
    )


def _cells(modes: Array, scales: Array, lows: Array, top: Array, densities: Callable[[Array], Array]) -> Cells:
    """The greatest variable lies above the highest of their lower ends. The cells go down to there from the top.

    They are finest around the variable that has that end, and grow away from it, since one that reaches far beyond it
    must be wide.
    """
    centre, scale = modes[lows.argmax()], scales[lows.argmax()]
    first, last = jnp.arcsinh((top - centre) / scale), jnp.arcsinh((lows.max() - centre) / scale)

    def cell(number: Array) -> tuple[Array, Array, Array]:
        growth = jnp.exp(first + (last - first) * (number + 0.5) / _CELLS)
        place, width = (growth - 1 / growth) / 2, (growth + 1 / growth) / 2 * (first - last) / _CELLS
        return densities(centre - modes + scale * place), scale, width

    return cell


def best_chances(a: Array, b: Array, included: Array) -> Array:
    """For any number of variables, to about 0.001, by the midpoint rule."""
    return integrated(beta_cells(a, b, included), included, pairs=False)[0]


def integrated(cells: Cells, included: Array, *, pairs: bool) -> tuple[Array, Array]:
    """Each one's chance of being the greatest and, for each of the ``pairs``, the density of their sharing that."""

    def add_cell(number: Array, sums: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        (above, chances, ties), (densities, scale, width) = sums, cells(number)
        masses = jnp.where(included, densities * scale * width, 0)
        below = jnp.maximum(1 - above - masses / 2, 1e-7)
        if pairs:
            ties += (masses / below)[:, None] * (masses / below * (below.prod() / (scale * width)))
        return above + masses, chances + masses * below.prod() / below, ties

    zeros = jnp.zeros(included.size)
    _, chances, ties = lax.fori_loop(0, _CELLS, add_cell, (zeros, zeros, jnp.zeros(zeros.shape * 2 * pairs)))
    return chances / chances.sum(), ties / chances.sum()


def _stirling_error(x: Array) -> Array:
    shifts = sum((x + i + 0.5) * jnp.log1p(1 / (x + i)) - 1 for i in range(2))
    return shifts + 1 / (12 * (x + 2)) - 1 / (360 * (x + 2) ** 3)
