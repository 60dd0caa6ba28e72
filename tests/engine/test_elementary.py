"""The kernel's own mathematical functions, against NumPy's and SciPy's in float64."""

import jax
import numpy as np
import pytest
from jax import lax
from scipy import special

from tests.engine.kernels import in_kernel

RNG = np.random.default_rng(0)
SPECIAL = [0, -0.0, 1, -1, 2, -2, 0.5, np.inf, -np.inf, np.nan]


def spread(low, high):
    """Evenly over an interval, and over the sizes below its ends."""
    sizes = 10 ** RNG.uniform(-30, 0, 4000)
    return np.r_[RNG.uniform(low, high, 12_000), high * sizes, low * sizes]


# The function, its reference, the arguments, and the most units in the last place in float32 and in float64.
CASES = {
    "exp": (lax.exp, np.exp, spread(-86.9, 88.7), 1.5, 1.5),
    "exp2": (lax.exp2, np.exp2, spread(-125.4, 127.9), 1.5, 1.5),
    "expm1": (lax.expm1, np.expm1, spread(-20, 20), 4, 4),
    "log": (lax.log, np.log, np.r_[spread(0, 3), spread(0, 3e38), 1e-40], 2, 2),
    "log1p": (lax.log1p, np.log1p, np.r_[spread(-1, 3), spread(0, 3e38)], 2.5, 2.5),
    "logistic": (lax.logistic, special.expit, spread(-80, 80), 3, 3),
    "tanh": (lax.tanh, np.tanh, spread(-10, 10), 4, 4),
    "cbrt": (lax.cbrt, lambda x: np.cbrt(np.longdouble(x)), spread(-1e30, 1e30), 1.5, 2),
    "rsqrt": (lax.rsqrt, lambda x: 1 / np.sqrt(x), spread(0, 1e30), 1.5, 0),
    "sin": (lax.sin, np.sin, np.r_[spread(-10, 10), spread(0, 3e9)], 1, 3),
    "cos": (lax.cos, np.cos, np.r_[spread(-10, 10), spread(0, 3e9)], 1, 3),
    "tan": (lax.tan, np.tan, spread(-10, 10), 1, 5),
    "asin": (lax.asin, np.arcsin, spread(-1, 1), 1, 6),
    "acos": (lax.acos, np.arccos, spread(-1, 1), 1, 6),
    "atan": (lax.atan, np.arctan, spread(-50, 50), 1, 6),
    "sinh": (lax.sinh, np.sinh, spread(-89, 89), 1, 8),
    "cosh": (lax.cosh, np.cosh, spread(-89, 89), 1, 5),
    "asinh": (lax.asinh, np.arcsinh, spread(-1e20, 1e20), 1, 4),
    "acosh": (lax.acosh, np.arccosh, 1 + spread(0, 1e20), 1, 4),
    "atanh": (lax.atanh, np.arctanh, spread(-1, 1), 1, 4),
    "erf": (lax.erf, special.erf, spread(-6, 6), 1, 10),
    "erfc": (lax.erfc, special.erfc, spread(-3, 9), 1, 300),
    "erf_inv": (lax.erf_inv, special.erfinv, np.r_[spread(-1, 1), 1 - 2.0 ** -np.arange(1, 54)], 6, 100),
}


def ulps(found, expected):
    """Infinities and NaNs must agree exactly."""
    finite = np.isfinite(expected.astype(found.dtype))
    np.testing.assert_array_equal(found[~finite], expected[~finite].astype(found.dtype))
    return np.max(np.abs(found - expected)[finite] / np.spacing(np.abs(expected[finite]).astype(found.dtype)))


@pytest.fixture(params=[np.float32, np.float64])
def dtype(request):
    with jax.enable_x64(request.param == np.float64), np.errstate(all="ignore"):
        yield request.param


@pytest.mark.parametrize("name", CASES)
def test_a_function_is_right_to_its_last_few_bits(name, dtype):
    function, reference, arguments, *most = CASES[name]
    x = np.r_[arguments, SPECIAL].astype(dtype)
    assert ulps(in_kernel(function, x), reference(x.astype(float))) <= most[dtype == np.float64]


def test_exp_spans_float64_and_gives_0_for_what_would_be_subnormal():
    x = np.r_[RNG.uniform(-708.0, 709.78, 1000), 709.782712893384, 709.7827128933841]
    with jax.enable_x64(True), np.errstate(over="ignore", invalid="ignore"):
        assert ulps(in_kernel(lax.exp, x), np.exp(x)) <= 1.5
        assert not in_kernel(lax.exp, np.array([-708.4, -1e300])).any()
    np.testing.assert_allclose(
        in_kernel(lax.exp, np.array([-87.34, 88.72283, 88.72284])), [0, 3.402798e38, np.inf], 1e-6
    )


@pytest.mark.parametrize(("function", "reference"), [(lax.lgamma, special.gammaln), (lax.digamma, special.digamma)])
def test_the_gamma_functions_are_right_but_for_their_zeros_last_digits(function, reference, dtype):
    x = np.r_[spread(-20, 40), spread(0, 1e30), 1, 2, np.inf, np.nan].astype(dtype)
    x = x[(x > 0) | (x != np.floor(x))]
    tolerance = 2e-7 if dtype == np.float32 else 1e-12
    np.testing.assert_allclose(in_kernel(function, x), reference(x.astype(float)), tolerance, tolerance)


@pytest.mark.parametrize(
    ("function", "reference", "most"),
    [(lax.pow, np.power, (1, 8)), (lax.atan2, np.arctan2, (1, 6)), (lax.rem, np.fmod, (0, 0))],
)
def test_a_function_of_two_numbers_is_right_and_has_cs_special_values(function, reference, most, dtype):
    edges = np.reshape(np.meshgrid(*[[*SPECIAL, 3, -3]] * 2), (2, -1))
    x, y = np.c_[RNG.uniform(0, 30, (2, 5000)) - [[0], [15]], RNG.integers(-9, 9, (2, 500)), [1e30, 0.7], edges].astype(
        dtype
    )
    assert ulps(in_kernel(function, x, y), reference(x.astype(float), y.astype(float))) <= most[dtype == np.float64]


def test_whole_powers_and_neighbours_are_exact(dtype):
    x, y = np.reshape(np.meshgrid([-3, 2, 5], np.arange(11)), (2, -1)).astype(dtype)
    np.testing.assert_array_equal(in_kernel(lax.pow, x, y), x**y)
    x, y = np.reshape(np.meshgrid(SPECIAL, SPECIAL), (2, -1)).astype(dtype)
    np.testing.assert_array_equal(in_kernel(lax.nextafter, x, y), np.nextafter(x, y))


@pytest.mark.parametrize("power", [0.5, -0.5])
def test_a_half_power_is_a_root_with_cs_special_values(power, dtype):
    x = np.r_[RNG.uniform(0, 30, 500), SPECIAL].astype(dtype)
    assert ulps(in_kernel(lambda x: x**power, x), np.power(x.astype(float), np.full(len(x), power))) <= 1.5
