"""Every sampler of ``jax.random`` makes JAX's own draws in the kernel, also at the edges of its parameters."""

import inspect
import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import random
from scipy import stats

from tests.engine.kernels import LAYOUTS, assert_same_bits, in_kernel

pytestmark = pytest.mark.values
SHAPES = [1e-30, 1e-3, 0.3, 1 - 2**-24, 1, 1.5, 40, 1e6, 0, -0.0, -1, np.inf, np.nan]
CHANCES = [0, -0.0, 1, 1e-30, 1e-3, 0.5, 0.7, 1 - 2**-24, -0.5, 2, np.nan]
REALS = [0, -0.0, 1, -3, 8, np.inf, -np.inf, np.nan]
FEW = [1e-3, 0.5, 1, 30, 0, np.inf]
NOT_SAMPLERS = {"PRNGKey", "clone", "fold_in", "key", "key_data", "key_dtype", "key_impl", "split", "wrap_key_data"}


def in_modes(name, *modes):
    def draw(key, *parameters):
        function = getattr(random, name)
        options = [{"mode": x} for x in modes if "mode" in inspect.signature(function).parameters]
        return [function(key, *parameters, **x) for x in [{}, *options]]

    return draw


#: A function of a key and some numbers, and the values that each of those takes.
SAMPLERS = {
    "ball": (lambda key, p: random.ball(key, 3, p), [0.5, 1, 2, 6]),
    "bernoulli": (in_modes("bernoulli", "high"), CHANCES),
    "beta": (random.beta, SHAPES, SHAPES),
    # JAX's own never ends for a chance of -0, or for infinitely many trials that are sure to fail.
    "binomial": (random.binomial, [0, 1, 5, 20, 21, 1000, -1, np.nan], CHANCES[:1] + CHANCES[2:]),
    "bits": (lambda key: random.bits(key, (3,)),),
    "categorical": (
        lambda key, x: [random.categorical(key, jnp.array([x, 0, 1]), shape=(2,), replace=y) for y in (True, False)],
        REALS,
    ),
    "cauchy": (random.cauchy,),
    "chisquare": (random.chisquare, SHAPES),
    "choice": (
        lambda key, p: [random.choice(key, 3, (2,), y, jnp.array([p, 1 - p, 0])) for y in (True, False)],
        CHANCES[:8],
    ),
    "dirichlet": (lambda key, a, b: random.dirichlet(key, jnp.array([a, b, 1]), (7,)), FEW, FEW),
    "double_sided_maxwell": (random.double_sided_maxwell, REALS, FEW),
    "exponential": (in_modes("exponential", "high"),),
    "f": (random.f, FEW[1:], FEW[1:]),
    "gamma": (random.gamma, SHAPES),
    "generalized_normal": (random.generalized_normal, [0.5, 1, 6, 0, np.inf]),
    "geometric": (lambda key, p: random.geometric(key, p) * 1.0, CHANCES),
    "gumbel": (in_modes("gumbel", "high", "highest"),),
    "laplace": (random.laplace,),
    "loggamma": (random.loggamma, SHAPES),
    "logistic": (random.logistic,),
    "lognormal": (random.lognormal, FEW),
    "maxwell": (random.maxwell,),
    "multinomial": (
        lambda key, n, p: random.multinomial(key, n, jnp.array([p, 0, 1 - p, 0])),
        [0, 1, 9, 500],
        [0, 0.3, 1],
    ),
    "multivariate_normal": (
        lambda key, r: random.multivariate_normal(key, jnp.ones(2), jnp.array([[1, r], [r, 1]])),
        [0, 0.5, -0.99, 1, 2],
    ),
    "normal": (in_modes("normal", "high", "highest"),),
    "orthogonal": (lambda key: [random.orthogonal(key, 3), random.orthogonal(key, 2, m=5)],),
    "pareto": (random.pareto, SHAPES[2:]),
    "permutation": (lambda key: random.permutation(key, 20),),
    "poisson": (random.poisson, [0, -0.0, 1e-30, 0.5, 9.99, 10, 300]),
    "rademacher": (lambda key: random.rademacher(key, (3,)),),
    "randint": (lambda key, a, b: random.randint(key, (2,), a.astype(int), b.astype(int)), REALS, REALS),
    "rayleigh": (random.rayleigh, FEW),
    "t": (random.t, SHAPES[2:]),
    "triangular": (random.triangular, [0, 1], [0, 0.5, 1], [1, 2]),
    "truncated_normal": (random.truncated_normal, [0, -3, 2, -np.inf, np.nan], [0, 1, 3, np.inf]),
    "uniform": (lambda key, a, b: random.uniform(key, minval=a, maxval=b), REALS, REALS),
    "wald": (random.wald, [1e-3, 1, 3, 0, np.inf]),
    "weibull_min": (random.weibull_min, FEW, FEW[1:]),
}


def test_no_sampler_is_left_out():
    assert {name for name, x in vars(random).items() if inspect.isfunction(x)} - NOT_SAMPLERS == set(SAMPLERS)


@pytest.mark.parametrize("x64", [False, pytest.param(True, marks=pytest.mark.compiler)])
@pytest.mark.parametrize("name", SAMPLERS)
def test_a_sampler_draws_what_jax_does(name, x64):
    function, *values = SAMPLERS[name]
    rows = np.array(list(itertools.product(*values)), float)
    rows = np.repeat(rows, max(8, 256 // len(rows)), axis=0)
    with jax.enable_x64(x64):
        arguments = random.split(random.key(0), len(rows)), *map(jnp.asarray, rows.T)
        found, expected = in_kernel(function, *arguments), jax.jit(jax.vmap(function))(*arguments)
    for ours, theirs in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        assert ours.dtype == theirs.dtype
        np.testing.assert_allclose(ours, theirs, *(1e-7, 1e-9) if x64 else (1e-3, 1e-5))


@pytest.mark.parametrize("shape", [(), (12,), (13,), (3, 7)])
def test_gammas_are_jaxs_through_every_rejection_and_under_a_users_vmap(shape):
    def draws(key):  # At a shape of 1, one root in 140 is negative, and one attempt in 25 is rejected.
        return random.gamma(key, 1.0, shape), jax.vmap(lambda x: random.gamma(x, 0.5, shape))(random.split(key, 2))

    keys = random.split(random.key(1), 2000)
    found = in_kernel(draws, keys)
    assert_same_bits(in_kernel(draws, keys, target=LAYOUTS["gpu"]), found)
    for ours, theirs, a in zip(found, jax.jit(jax.vmap(draws))(keys), (1, 0.5), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-9)
        assert stats.kstest(ours.ravel(), stats.gamma(a).cdf).pvalue > 1e-3


@pytest.mark.parametrize("method", ["eigh", "svd"])
def test_a_normal_vector_by_another_root_has_its_covariance(method):
    covariance = np.array([[2, 1, 0], [1, 2, -1], [0, -1, 1.0]])
    keys = random.split(random.key(0), 40_000)
    draws = in_kernel(lambda key: random.multivariate_normal(key, jnp.zeros(3), covariance, method=method), keys)
    np.testing.assert_allclose(np.cov(draws.T), covariance, atol=4 * 2 * np.sqrt(2 / len(keys)))
