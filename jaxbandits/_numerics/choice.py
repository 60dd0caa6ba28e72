"""Choosing an arm with one 32-bit word.

Weights are integers, so their running sums are exact and every arm gets its share of the words wherever it stands
in the list. In a float32 running sum, an arm after a likely one gets a multiple of 6e-8.
"""

import functools

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbandits._numerics.bits import below, word

# A little under 2^31, so that a probability which rounds above 1 still fits an int32.
_SCALE = 2.0**31 - 2.0**12
_MOST_IN_A_ROW, _ROWS = 32, 8


def weighted_index(bits: Array, weights: Array) -> Array:
    """The index whose share of the integer weights holds the word. An index of weight 0 is never chosen."""
    most, weights = weights.size if weights.dtype == bool else 2**32, weights.astype(jnp.uint32)
    if weights.size > _MOST_IN_A_ROW:
        return _descend(bits, weights)[0]
    edges = jnp.cumsum(weights, dtype=jnp.uint32)
    return _holding(edges, below(bits, edges[-1], most), most)


@jax.jit
def one_of(key: Array, chosen: Array) -> tuple[Array, Array]:
    """The ``weighted_index`` of the key's word among some chosen indices, and how many those are."""
    if chosen.size > _MOST_IN_A_ROW:
        return _descend(word(key), chosen.astype(jnp.uint32))[:2]
    edges = jnp.cumsum(chosen, dtype=jnp.uint32)
    # Most often there is only one, and then the word need not be drawn.
    place = lax.cond(edges[-1] > 1, lambda: below(word(key), edges[-1], chosen.size), lambda: jnp.uint32(0))
    return _holding(edges, place, chosen.size), edges[-1]


def _holding(edges: Array, place: Array, most: int) -> Array:
    """The number of the first edge beyond the place, where none is above ``most``."""
    kind = jnp.int32 if most < 2**31 else jnp.uint32  # Most vector units compare only signed numbers.
    return edges.size - 1 - jnp.sum(edges[:-1].astype(kind) > place.astype(kind), dtype=jnp.int32)


def _descend(bits: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Lays the weights out in a few rows, and chooses a column by its sum and then a row in it.

    Adding rows is elementwise, where a running sum over many arms is slow. Returns the index, the total, and how far
    into the index's share the word fell.
    """
    columns = -(-weights.size // _ROWS)
    # The last row is moved back to fit, with what it then repeats left out. Padding it would cost a copy.
    starts = [*range(0, weights.size - columns, columns), weights.size - columns]
    rows = [weights[start : start + columns] for start in starts]
    rows[-1] = jnp.where(jnp.arange(columns) >= -weights.size % columns, rows[-1], 0)
    sums = functools.reduce(jnp.add, rows)
    if columns > 1:
        column, total, into = _descend(bits, sums)
    else:
        column, total, into = jnp.int32(0), sums[0], below(bits, sums[0])
    index, found = column, jnp.bool_(False)
    for start in starts[1:]:
        weight = lax.dynamic_index_in_dim(weights, index, keepdims=False, allow_negative_indices=False)
        found |= into < weight
        index, into = jnp.where(found, index, start + column), jnp.where(found, into, into - weight)
    return index, total, into


def sampled_index(bits: Array, probs: Array) -> Array:
    """An index drawn from a distribution, with each probability rounded to a multiple of about 5e-10."""
    return weighted_index(bits, (probs * _SCALE + 0.5).astype(jnp.int32))
