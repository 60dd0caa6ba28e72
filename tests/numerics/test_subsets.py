import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import special, stats

from jaxbandits._numerics.paged import PagedLists
from jaxbandits._numerics.subsets import subset_sums

KEYS = jax.random.split(jax.random.key(0), 30_000)


def lists_of(owners, values, capacity):
    lists, lengths, append = PagedLists.empty(3, capacity), np.zeros(3, np.int32), jax.jit(PagedLists.append)
    for owner, value in zip(owners, values, strict=True):
        lists = append(lists, owner, lengths[owner], value)
        lengths[owner] += 1
    return lists


def sums_of(values, counts):
    lists = lists_of([1] * len(values), np.float32(values), 256)
    draw = jax.vmap(lambda key: subset_sums(key, lists, jnp.int32(1), jnp.int32(len(values)), jnp.array(counts)))
    return np.asarray(jax.jit(draw)(KEYS)).astype(int)


def test_lists_that_share_a_full_capacity_keep_their_own_entries():
    owners = np.random.default_rng(0).choice(3, 100, p=[0.7, 0.29, 0.01])
    lists = lists_of(owners, np.arange(100.0), 100)
    for owner in range(3):
        expected = np.flatnonzero(owners == owner)
        np.testing.assert_array_equal(lists.read(owner, jnp.arange(len(expected))), expected)


@pytest.mark.parametrize("size", [3, 7, 8])
@pytest.mark.slow
def test_every_subset_is_as_likely_as_any_other(size):
    sums = sums_of(2 ** np.arange(size), [0, size // 2, size])
    assert (sums[:, [0, 2]] == [0, 2**size - 1]).all()
    subsets, counts = np.unique(sums[:, 1], return_counts=True)
    assert [bin(subset).count("1") for subset in subsets] == [size // 2] * special.comb(size, size // 2, exact=True)
    assert stats.chisquare(counts).pvalue > 0.001


def test_large_subsets_are_hypergeometric_and_independent():
    sums = sums_of(np.arange(201) < 70, [90, 90])
    law, cuts = stats.hypergeom(201, 70, 90), np.arange(24, 39)
    counts = np.bincount(np.searchsorted(cuts, sums[:, 0]))
    assert stats.chisquare(counts, len(sums) * np.diff([0, *law.cdf(cuts), 1])).pvalue > 0.001
    assert abs(np.corrcoef(sums.T)[0, 1]) < 4 / np.sqrt(len(sums))
