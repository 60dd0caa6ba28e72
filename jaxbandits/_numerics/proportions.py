"""How to share pulls among Bernoulli arms so as to tell the best one soonest (Garivier and Kaufmann, 2016)."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

_MOST_STEPS = 40


def pooled_divergences(best: Array, gaps: Array, ratios: Array) -> tuple[Array, Array]:
    """``kl(best, m)`` and ``kl(best + gap, m)``, where m pools one pull of the first with ``ratio`` of the second."""
    rest = gaps / (1 + ratios)
    return _kl_at(best, rest * ratios), _kl_at(best + gaps, -rest)


def _kl_at(p: Array, shift: Array) -> Array:
    """``kl(p, p + shift)``, as two terms that are never negative, so that a tiny shift keeps its digits."""

    def term(weight: Array, shift: Array) -> Array:
        u = shift / weight
        series = u * u * (1 / 2 - u * (1 / 3 - u * (1 / 4 - u * (1 / 5 - u * (1 / 6 - u / 7)))))
        small = jnp.abs(u) < (0.1 if u.dtype.itemsize <= 4 else 0.005)
        return jnp.where(weight > 1e-30, weight * jnp.where(small, series, u - jnp.log1p(u)), jnp.abs(shift))

    return term(p, shift) + term(1 - p, -shift)


def best_proportions(means: Array) -> tuple[Array, Array]:
    """The shares w that make the least evidence against any rival greatest, and that evidence a pull, 1 / T*.

    With x = w / w(best), a rival's evidence is ``g = kl(best, m) + x kl(rival, m)`` for their pooled mean m. At the
    optimum all rivals have the same g, and their ratios ``kl(best, m) / kl(rival, m)`` sum to 1. Both are all but
    linear in logarithms, where Newton's method solves them together. If arms tie for the best, they share equally.
    """
    best = means.min()
    rival = means > best
    unique = rival.sum() == means.size - 1
    gaps = jnp.where(rival, means - best, 1 - best)

    def step(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        x = jnp.exp(carry[0])
        near, far = pooled_divergences(best, gaps, x)
        evidence, ratios = near + x * far, jnp.where(rival, near / far, 0)
        rise, fall = gaps * x / (1 + x), gaps / (1 + x)
        # The derivatives by ln x, of ln g and of each ratio's share of their sum.
        slopes = x * far / evidence
        pulls = (
            ratios / ratios.sum() * rise / (1 + x) * (rise / near + fall / far) / ((best + rise) * (1 - best - rise))
        )
        logs = jnp.log(evidence / jnp.where(rival, evidence, 0).max())
        level = (jnp.sum(pulls * logs / slopes, where=rival) - jnp.log(ratios.sum())) / jnp.sum(
            pulls / slopes, where=rival
        )
        moves = jnp.where(rival, jnp.clip((level - logs) / slopes, -1, 1), 0)
        return carry[0] + moves, jnp.abs(moves).max(), carry[2] + 1

    def unsettled(carry: tuple[Array, Array, Array]) -> Array:
        return unique & (carry[1] > np.sqrt(jnp.finfo(means.dtype).eps) * 8) & (carry[2] < _MOST_STEPS)

    # Under a normal law, distant rivals would have shares in inverse proportion to their squared gaps.
    nearness = jnp.where(rival, (gaps.min() / gaps) ** 2, 0)
    start = jnp.log(
        jnp.where(rival, nearness / (2 - nearness), 1) / jnp.sqrt(jnp.sum((nearness / (2 - nearness)) ** 2))
    )
    x = jnp.exp(lax.while_loop(unsettled, step, (start, jnp.ones((), means.dtype), jnp.int32(0)))[0])
    near, far = pooled_divergences(best, gaps, x)
    shares = jnp.where(rival, jnp.where(unique, x, 0), 1)
    return shares / shares.sum(), jnp.where(unique, jnp.where(rival, near + x * far, jnp.inf).min() / shares.sum(), 0)
