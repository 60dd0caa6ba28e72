"""The arithmetic that is the same on every machine, against NumPy's, SciPy's and exact fractions."""

import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import special
from scipy.spatial.distance import cdist

from jaxbandits._numerics import games, portable
from jaxbandits._numerics.covariances import KERNELS, covariance_of, root_of
from jaxbandits._numerics.quadrature import legendre_rule


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_functions_are_libms_but_for_a_last_digit(rng):
    x = rng.uniform(0, 1, 200)
    np.testing.assert_array_max_ulp([portable.log(y) for y in 99 * x], np.log(99 * x))
    np.testing.assert_array_max_ulp([portable.log1p(-y) for y in x**9], np.log1p(-(x**9)))
    np.testing.assert_array_max_ulp([portable.power(7, y) for y in x], 7**x)
    wide = rng.uniform(-700, 700, (300, 400))
    np.testing.assert_array_max_ulp(portable.exp(wide), np.exp(wide))
    for positive in (np.exp(wide), 1 + wide / 999):
        np.testing.assert_array_max_ulp(portable.logs(positive), np.log(positive))
    np.testing.assert_allclose(portable.tanh(wide / 99), np.tanh(wide / 99), atol=4e-16, rtol=0)
    assert portable.exp(np.array([0, -1e300, -math.inf])).tolist() == [1, 0, 0]


def test_a_product_is_right_and_does_not_depend_on_the_order_of_its_terms(rng):
    left, right, order = rng.normal(size=(3, 700)), rng.normal(size=(700, 2)), rng.permutation(700)
    exact = (np.vectorize(Fraction)(left) @ np.vectorize(Fraction)(right)).astype(float)
    np.testing.assert_allclose(portable.product(left, right), exact, rtol=1e-15)
    np.testing.assert_array_equal(portable.product(left[:, order], right[order]), portable.product(left, right))
    np.testing.assert_allclose(portable.gram(right), right.T @ right, atol=1e-9)
    np.testing.assert_array_equal(portable.gram(right[order]), portable.gram(right))


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("digits", [20, 6])
def test_the_root_of_a_covariance_is_lapacks(kernel, digits, rng):
    covariance = 7 * covariance_of(rng.random((200, 1)), kernel, 0.3).round(digits)
    values, vectors = np.linalg.eigh(covariance)
    root = root_of(covariance)
    np.testing.assert_allclose(root, vectors * np.sqrt(values.clip(0)) @ vectors.T, atol=1e-5)
    np.testing.assert_allclose(root @ root.T, vectors * values.clip(0) @ vectors.T, atol=1e-8)


def test_so_it_is_where_some_points_do_not_vary_or_vary_as_one(rng):
    np.testing.assert_allclose(root_of(np.diag([4.0, 0, 1e-6])), np.diag([2, 0, 1e-3]), atol=1e-12)
    np.testing.assert_allclose(root_of(np.ones((4, 4))), 0.5)
    assert not root_of(np.zeros((2, 2))).any()
    points = rng.random((9, 3))
    np.testing.assert_allclose(covariance_of(points, "matern12", 0.5), np.exp(-2 * cdist(points, points)))


@pytest.mark.parametrize("count", [1, 2, 7, 300])
def test_legendres_rule_is_scipys(count):
    np.testing.assert_allclose(legendre_rule(count), special.roots_legendre(count), rtol=1e-9, atol=1e-15)


@pytest.mark.parametrize("shape", [(5, 12), (12, 5), (9, 9)])
def test_least_squares_gives_lapacks_shortest_solution(shape, rng):
    matrix, targets = rng.integers(0, 2, shape).astype(float), rng.normal(size=(shape[0], 3))
    matrix[0], matrix[:, 0] = matrix[1], matrix[:, 1]
    np.testing.assert_allclose(games._least_squares(matrix, targets), np.linalg.lstsq(matrix, targets)[0], atol=1e-12)
