"""What the kernel computes in plain JAX of its own, against SciPy and NumPy in float64."""

import inspect
import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from scipy import special, stats

from jaxbandits._engine.kernel import operations
from jaxbandits._engine.kernel.ir import every_op
from jaxbandits._engine.kernel.support import obstacle
from tests.engine.kernels import LAYOUTS, assert_same_bits, in_kernel

pytestmark = pytest.mark.values


@pytest.fixture(params=[np.float32, np.float64])
def dtype(request):
    with jax.enable_x64(request.param == np.float64):
        yield request.param


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def assert_close(found, expected, in_float64):
    single = found.dtype == np.float32
    np.testing.assert_allclose(found, expected, *(2e-7, 1e-37) if single else (in_float64, 1e-290))


def test_the_incomplete_beta_function_is_right_in_both_tails(dtype, rng):
    a, b = (10 ** rng.uniform(-3, 6, (2, 3000))).astype(dtype)
    x = np.r_[stats.beta.ppf(rng.uniform(size=2000) ** 8, a[:2000], b[:2000]), rng.uniform(size=1000)].astype(dtype)
    assert_close(in_kernel(lax.betainc, a, b, x), special.betainc(*np.float64([a, b, x])), 1e-7)


def test_the_incomplete_gamma_functions_are_right_for_any_shape(dtype, rng):
    a = (10 ** rng.uniform(-3, 9, 4000)).astype(dtype)
    x = np.where(rng.random(4000) < 0.7, abs(a + 1.5 * np.sqrt(a) * rng.normal(size=4000)), a[::-1]).astype(dtype)
    below, above = in_kernel(lambda a, x: (lax.igamma(a, x), lax.igammac(a, x)), a, x)
    usual = (a < 1e5) | (abs(x - a) < 4 * np.sqrt(a)) | (abs(x - a) > 100 * np.sqrt(a))  # Between, SciPy gives up.
    assert_close(below[usual], special.gammainc(*np.float64([a, x]))[usual], 2e-8)
    assert_close(above[usual], special.gammaincc(*np.float64([a, x]))[usual], 2e-8)


def test_at_the_edges_they_are_what_jax_or_scipy_says(dtype):
    edges = np.array(list(itertools.product([0, -0.0, 0.5, 1, 3, -1, np.inf, np.nan], repeat=3)), dtype).T
    np.testing.assert_allclose(in_kernel(lax.betainc, *edges), lax.betainc(*edges), 1e-5)
    a, x = edges[:2, ~(np.isinf(edges[0]) & np.isinf(edges[1]))]
    np.testing.assert_allclose(in_kernel(lax.igamma, a, x), special.gammainc(a, x), 1e-5)
    np.testing.assert_allclose(in_kernel(lax.igammac, a, x), special.gammaincc(a, x), 1e-5)


def test_bessels_functions_are_right(dtype, rng):
    x = np.r_[rng.uniform(-60, 60, 500), 10 ** rng.uniform(-20, 30, 500), 0, np.inf, -np.inf, np.nan].astype(dtype)
    assert_close(in_kernel(lax.bessel_i0e, x), special.i0e(np.float64(x)), 1e-13)
    assert_close(in_kernel(lax.bessel_i1e, x), special.i1e(np.float64(x)), 1e-13)


@pytest.mark.parametrize(
    ("law", "parameters"),
    {"beta": (2.5, 4.0), "chi2": (3.0,), "gamma": (0.7,), "gennorm": (1.5,), "poisson": (0.6,), "cauchy": ()}.items(),
)
def test_a_distribution_function_is_scipys(law, parameters):
    x = np.linspace(0, 2, 42).reshape(7, 2, 3)
    found = in_kernel(lambda x: getattr(jax.scipy.stats, law).cdf(x, *parameters), x)
    np.testing.assert_allclose(found, getattr(stats, law).cdf(x, *parameters), 1e-5)


def test_every_function_of_every_law_has_its_rules():
    functions = "cdf logcdf sf logsf ppf isf pdf logpdf pmf logpmf entropy"
    laws = {name: x for name, x in vars(jax.scipy.stats).items() if hasattr(x, "__file__") and "multi" not in name}
    assert len(laws) > 20
    for (name, law), function in itertools.product(laws.items(), functions.split()):
        if (found := getattr(law, function, None)) is not None:
            needed = sum(x.default is x.empty for x in inspect.signature(found).parameters.values())
            assert obstacle(operations(jax.make_jaxpr(found)(*[jnp.ones(3)] * needed))) is None, (name, function)


def matrices(rng, rows, columns):
    """Random ones, and those with repeated values, with few independent rows, and of extreme sizes."""
    plain, thin = rng.normal(size=(24, rows, columns)), rng.normal(size=(8, rows, 1)) @ rng.normal(size=(8, 1, columns))
    eye, graded = np.eye(rows, columns), plain[:4] * 10.0 ** -np.arange(columns)
    return np.concatenate(
        [plain, thin, eye + thin, graded, [eye, 0 * eye, eye * 0 + 1, 1e-25 * plain[0], 1e25 * plain[1]]]
    )


def assert_near(found, expected, scale=1.0):
    """Within some rounding errors of each matrix's own size."""
    error = abs(found - expected).reshape(len(found), -1).max(axis=1)
    assert (error <= 50 * np.finfo(found.dtype).eps * scale).all(), error / scale


@pytest.mark.parametrize("size", [1, 2, 3, 4, 10])
def test_eigenvalues_are_numpys_and_the_vectors_belong_to_them(size, dtype, rng):
    given = matrices(rng, size, size).astype(dtype)
    for triangle in "LU"[: 1 + (size == 3)]:
        values, vectors = in_kernel(lambda x, t=triangle: jnp.linalg.eigh(x, t, symmetrize_input=False), given)
        expected, basis = np.linalg.eigh(np.float64(given), triangle)
        scale = abs(expected).max(axis=1)
        assert_near(values, expected, scale)
        assert_near(vectors.mT @ vectors, np.eye(size))
        assert_near(vectors * values[:, None] @ vectors.mT, basis * expected[:, None] @ basis.mT, scale)


@pytest.mark.parametrize(
    ("shape", "full"), [((1, 1), True), ((3, 3), True), ((7, 2), True), ((4, 9), False), ((1, 3), True)]
)
def test_so_it_is_with_singular_values(shape, full, dtype, rng):
    given, count = matrices(rng, *shape).astype(dtype), min(shape)
    left, values, right = in_kernel(lambda x: jnp.linalg.svd(x, full_matrices=full), given)
    expected = np.linalg.svd(np.float64(given), full_matrices=full)
    assert (left.shape, right.shape) == (expected.U.shape, expected.Vh.shape)
    assert_near(values, expected.S, expected.S[:, 0])
    assert_near(left[..., :count] * values[:, None] @ right[:, :count], given, expected.S[:, 0])
    assert_near(left.mT @ left, np.eye(left.shape[2]))
    assert_near(right @ right.mT, np.eye(right.shape[1]))


@pytest.mark.parametrize(
    ("shape", "mode"), [((1, 1), "reduced"), ((4, 4), "reduced"), ((6, 2), "complete"), ((2, 5), "reduced")]
)
def test_qr_has_lapacks_signs(shape, mode, dtype, rng):
    given = np.concatenate([rng.normal(size=(30, *shape)), [np.eye(*shape), -np.eye(*shape), np.zeros(shape)]])
    given = given.astype(dtype)
    for ours, theirs in zip(
        in_kernel(lambda x: jnp.linalg.qr(x, mode), given), np.linalg.qr(np.float64(given), mode), strict=True
    ):
        assert_near(ours, theirs, 10)


def test_least_squares_and_the_pseudo_inverse_drop_what_rounding_leaves(dtype, rng):
    given = (rng.integers(-3, 4, (30, 2, 6, 2)) @ rng.integers(-3, 4, (30, 2, 2, 4))).astype(dtype)
    targets = rng.normal(size=(30, 6)).astype(dtype)

    def solved(x, y):
        return jnp.linalg.pinv(x), jnp.linalg.lstsq(x[0], y)[0], jnp.linalg.matrix_rank(x[1])

    inverses, solutions, ranks = found = in_kernel(solved, given, targets)
    assert_same_bits(in_kernel(solved, given, targets, target=LAYOUTS["gpu"]), found)
    expected = np.linalg.pinv(np.float64(given), rtol=1e-9)
    assert_near(inverses, expected)
    assert_near(solutions, np.einsum("rij,rj->ri", expected[:, 0], targets))
    np.testing.assert_array_equal(ranks, np.linalg.matrix_rank(np.float64(given[:, 1])))


def test_a_matrix_that_is_not_finite_gives_nans_and_does_not_hang():
    given = np.ones((2, 3, 3))
    given[:, 1, 0] = np.nan, np.inf
    found = in_kernel(lambda x: (jnp.linalg.eigh(x), jnp.linalg.svd(x), jnp.linalg.qr(x).Q), given)
    assert all(np.isnan(x).all() for x in jax.tree.leaves(found))


@pytest.mark.parametrize(("axis", "reverse"), [(0, False), (1, True)])
def test_running_log_sums_are_numpys(axis, reverse, dtype, rng):
    x, flip = (30 * rng.normal(size=(9, 3, 300))).astype(dtype), lambda x: np.flip(x, axis + 1) if reverse else x
    expected = flip(np.logaddexp.accumulate(flip(np.float64(x)), axis + 1))
    assert_close(in_kernel(lambda x: lax.cumlogsumexp(x, axis, reverse), x), expected, 1e-12)


@pytest.mark.parametrize(("length", "count"), [(1, 1), (5, 5), (12, 3), (40, 1), (40, 13), (300, 4), (100, 90)])
@pytest.mark.parametrize("kind", ["float32", "int8", "uint32"])
def test_the_greatest_entries_are_the_start_of_a_stable_sort(length, count, kind, rng):
    x = rng.choice([-128, -3, 0, 1, 2, 5, 127], (40, 2, length)).astype(kind)
    values, places = in_kernel(lambda x: lax.top_k(x, count), x)
    np.testing.assert_array_equal(places, np.argsort(-np.float64(x), kind="stable")[..., :count])
    np.testing.assert_array_equal(values, np.take_along_axis(x, places, -1))


def test_a_few_of_many_are_found_without_a_sort():
    block = operations(jax.make_jaxpr(lambda x: lax.top_k(x, 10))(jnp.zeros(1000)))
    assert obstacle(block) is None
    assert "sort" not in {op.name for op in every_op(block)}
