"""Sums over random subsets, at a cost that grows with the subsets and not with what they are drawn from."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandits._numerics.bits import below, threefry, word
from jaxbandits._numerics.paged import PagedLists
from jaxbandits._numerics.sums import Sum

_ROUNDS = 24
_CHUNK = 32  # The entries that one job sums.


def subset_sums(key: Array, lists: PagedLists, which: Array, size: Array, counts: Array) -> Array:
    """For each count, the sum of that many of a list's first ``size`` entries, drawn without replacement."""
    return _for_one_run(jax.random.bits(key, (2,), jnp.uint32), lists, which, size, counts)


@jax.custom_batching.custom_vmap
def _for_one_run(seed: Array, lists: PagedLists, which: Array, size: Array, counts: Array) -> Array:
    def total(shuffle: Array, count: Array) -> Array:
        pivots, salts = _shuffles(seed, shuffle, size)

        def add(number: Array, sum: Sum) -> Sum:
            return sum.add(lists.read(which, shuffled(number[None], size, pivots, salts)[0]))

        return lax.fori_loop(0, count, add, Sum.zeros()).total

    shuffles = jnp.arange(counts.size, dtype=jnp.uint32)
    return lax.map(lambda x: lax.cond(x[1] > 0, total, lambda *_: jnp.zeros(()), *x), (shuffles, counts))


def _shuffles(seeds: Array, numbers: Array, sizes: Array) -> tuple[Array, Array]:
    """The pivots and salts of the shuffles with those numbers, along a new last axis."""
    words, salts = threefry(seeds[..., :1], seeds[..., 1:], numbers[..., None], jnp.arange(_ROUNDS, dtype=jnp.uint32))
    return below(words, sizes[..., None]).astype(jnp.int32), salts


@_for_one_run.def_vmap
def _batched(runs: int, is_batched: list[bool], *arguments: Array | PagedLists) -> tuple[Array, bool]:
    """Pools the jobs of all runs. Under a plain ``vmap``, every run would take as long as the largest subset."""
    pooled = jax.tree.map(lambda x, has: x if has else lax.broadcast(x, [runs]), list(arguments), is_batched)
    return _for_many_runs(*pooled), True


def _for_many_runs(seeds: Array, lists: PagedLists, which: Array, sizes: Array, counts: Array) -> Array:
    jobs_at_once, shuffles = len(seeds), jnp.arange(counts.shape[1], dtype=jnp.uint32)
    pivots, salts = _shuffles(seeds[:, None], shuffles, sizes[:, None])
    chunks = (counts.ravel() + _CHUNK - 1) // _CHUNK
    ends = jnp.cumsum(chunks)

    def work(step: Array, sums: Array) -> Array:
        jobs = step * jobs_at_once + jnp.arange(jobs_at_once)
        subset = jnp.minimum(jnp.searchsorted(ends, jobs, side="right", method="scan_unrolled"), chunks.size - 1)
        numbers = (jobs - (ends - chunks)[subset])[:, None] * _CHUNK + jnp.arange(_CHUNK)
        at = run, _ = jnp.divmod(subset, counts.shape[1])
        wanted = numbers < counts[at][:, None]
        positions = shuffled(jnp.where(wanted, numbers, 0), sizes[run][:, None], pivots[at], salts[at])
        entries = lists.read(which[run][:, None], positions, run[:, None])
        return sums.at[at].add(jnp.sum(jnp.where(wanted, entries, 0), axis=1))

    return lax.fori_loop(0, (ends[-1] + jobs_at_once - 1) // jobs_at_once, work, jnp.zeros(counts.shape))


def shuffled(x: Array, size: Array, pivots: Array, salts: Array) -> Array:
    """Where a random permutation of the positions below ``size`` sends x. It needs no table.

    It is the swap-or-not shuffle (Hoang, Morris and Rogaway, 2012). Each round pairs x with ``pivot - x``, and a
    coin for each pair says whether to swap it. A round halves a position's distance from the uniform law.
    """

    def swap(x: Array, draws: tuple[Array, Array]) -> tuple[Array, None]:
        partner = draws[0] - x
        partner += size & (partner >> 31)
        mixed = (jnp.maximum(x, partner).astype(jnp.uint32) ^ draws[1]) * np.uint32(0x9E3779B1)
        return jnp.where(((mixed ^ mixed >> 16) * np.uint32(0x85EBCA6B)).astype(jnp.int32) < 0, partner, x), None

    # Under "vmap" a loop is vectorised. Written out, it would be fused into the reads that follow.
    return lax.scan(swap, x, (pivots.T[..., None], salts.T[..., None]), unroll=4)[0]


class Shuffle(NamedTuple):
    """One random order of the positions below ``size``, in a few dozen numbers."""

    size: Array
    pivots: Array
    salts: Array

    @classmethod
    def drawn(cls, key: Array, size: int) -> "Shuffle":
        words, salts = word(key, (2, 2 * _ROUNDS))  # A whole order takes more rounds to mix than a few positions.
        return cls(jnp.int32(size), below(words, jnp.asarray(size)).astype(jnp.int32), salts)

    def at(self, position: Array) -> Array:
        return shuffled(jnp.reshape(position, 1), *self)[0]
