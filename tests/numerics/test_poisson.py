import jax
import numpy as np
import pytest

from jaxbandits._numerics.poisson import draw_poisson
from tests.engine.kernels import in_kernel

pytestmark = pytest.mark.values


def test_counts_are_those_of_jax_on_both_engines():
    means = np.repeat(np.float32([0, 0.01, 1, 9.99, 10, 37.5, 1000]), 500)
    keys = jax.random.split(jax.random.key(0), means.size)
    expected = jax.jit(jax.vmap(jax.random.poisson))(keys, means)
    for found in (jax.jit(jax.vmap(draw_poisson))(keys, means), in_kernel(draw_poisson, keys, means)):
        assert (found != expected).sum() <= 2  # Rounding can tip a test.
        errors = (np.mean(found.reshape(-1, 500), axis=1) - means[::500]) / np.sqrt(means[::500] / 500 + 1e-9)
        assert abs(errors).max() < 4


def test_a_mean_that_is_no_mean_ends_the_draw():
    assert draw_poisson(jax.random.key(0), np.array([np.nan, np.inf, -1])).tolist() == [-1, -1, -1]
