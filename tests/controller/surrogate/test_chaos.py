"""Sparse expansions, and the statistics of any surrogate, against closed forms."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from hybridlab.controller.surrogate import PCK, Kriging, MultiElementPCK, SparsePCE, accuracy
from hybridlab.controller.surrogate.expansion import hyperbolic_terms
from hybridlab.controller.surrogate.kernels import polynomial_columns
from hybridlab.controller.surrogate.marginals import Marginals
from hybridlab.controller.surrogate.regression import least_angle_path
from tests.surfaces import SQUARE, UNSEEN, design, smooth


@pytest.mark.parametrize(
    ("distribution", "family"),
    [
        (stats.uniform(-1, 2), lambda k, x: special.eval_legendre(k, x) * np.sqrt(2 * k + 1)),
        (stats.norm(), lambda k, x: special.eval_hermitenorm(k, x) / np.sqrt(special.factorial(k))),
        (stats.expon(), lambda k, x: special.eval_laguerre(k, x) * (-1.0) ** k),
    ],
    ids=["Legendre", "Hermite", "Laguerre"],
)
def test_polynomials_are_the_classical_ones(distribution, family):
    points, degrees = np.linspace(-1, 1, 7)[:, None], np.arange(9)[:, None]
    found = polynomial_columns(points, Marginals.of([distribution], 1).recurrence, degrees)
    assert_allclose(found, family(degrees, points.T), atol=1e-8)


@pytest.mark.parametrize("q", [0.5, 0.75, 1.0])
def test_the_truncation_is_hyperbolic(q):
    expected = {term for term in product(range(7), repeat=3) if np.linalg.norm(term, q) <= 6 + 1e-9}
    assert set(map(tuple, hyperbolic_terms(3, 6, q).tolist())) == expected


def test_columns_enter_as_in_forward_stagewise_regression():
    """LAR is the limit of many tiny steps along the most correlated column."""
    rng = np.random.default_rng(0)
    columns = stats.zscore(rng.normal(size=(8, 40)) + 0.7 * rng.normal(size=40), axis=1)
    values = stats.zscore([3, -2, 1.5, 1, 0, 0, -0.5, 0] @ columns + rng.normal(size=40))
    residual, entered = values.copy(), {}
    while len(entered) < 6:
        correlations = columns @ residual
        best = int(np.abs(correlations).argmax())
        residual -= 1e-4 * np.sign(correlations[best]) * columns[best]
        entered[best] = None
    order, squares = least_angle_path(columns, values, 6)
    assert order.tolist() == list(entered)
    assert_allclose(squares[1:], [np.linalg.lstsq(columns[order[:k]].T, values)[1][0] for k in range(1, 7)])


def test_a_sparse_polynomial_is_recovered_exactly():
    points = stats.norm.ppf(design(60, 6))
    values = 1 + 2 * points[:, 0] + 3 * points[:, 1] * points[:, 4] + (points[:, 2] ** 2 - 1)
    model = SparsePCE([stats.norm()] * 6).fit(points, values)
    assert len(model.terms_[0]) == 4
    assert model.moments()[:2] == pytest.approx((1, 15))
    first, total = model.sobol_indices()
    assert_allclose(15 * first, [4, 0, 2, 0, 0, 0], atol=1e-8)
    assert_allclose(15 * total, [4, 9, 2, 0, 9, 0], atol=1e-8)


@pytest.mark.parametrize("count", [30, 60, 200, 600])
@pytest.mark.parametrize(
    "function",
    [smooth, lambda points: np.cos(2 * np.pi * points[:, 0]), lambda points: (points - 0.5).prod(axis=1)],
    ids=["smooth", "even", "interaction"],
)
def test_an_expansion_never_collapses_to_a_constant(count, function):
    for seed in range(4):
        points = design(count, seed=seed)
        assert SparsePCE(SQUARE).fit(points, function(points)).score(UNSEEN, function(UNSEEN)) > 0.9


@pytest.mark.parametrize("count", [30, 300])
def test_a_heavy_tail_does_not_blow_up_the_moments(count):
    distributions = [stats.lognorm(0.8), stats.norm()]
    points = np.column_stack(
        [each.ppf(level) for each, level in zip(distributions, design(count).T, strict=True)]
    )
    found = SparsePCE(distributions).fit(points, np.sqrt(points[:, 0]) + points[:, 1]).moments()
    root = stats.lognorm(0.4)
    assert found[:2] == pytest.approx((root.mean(), root.var() + 1), rel=1e-3)


@pytest.mark.parametrize("kind", [SparsePCE, Kriging, PCK, MultiElementPCK])
def test_the_indices_and_moments_of_ishigami(kind):
    points = np.pi * (2 * design(300, 3) - 1)
    x, y, z = points.T
    model = kind(distributions=[(-np.pi, np.pi)] * 3).fit(
        points, np.sin(x) * (1 + 0.1 * z**4) + 7 * np.sin(y) ** 2
    )
    alone, both = np.array([0.5 * (1 + 0.1 * np.pi**4 / 5) ** 2, 49 / 8, 0]), 0.08 * np.pi**8 / 225
    variance = alone.sum() + both
    assert model.moments()[:2] == pytest.approx((3.5, variance), rel=0.02)
    first, total = model.sobol_indices()
    assert_allclose(first, alone / variance, atol=0.015)
    assert_allclose(total, (alone + both * np.array([1, 0, 1])) / variance, atol=0.015)


def test_higher_moments_follow_the_distributions():
    points = 40 * design(10, 1)
    mean, variance, skewness, excess = stats.gamma(5).stats("mvsk")
    found = PCK([stats.gamma(5)]).fit(points, points[:, 0]).moments()
    assert found == pytest.approx((mean, variance, skewness, excess + 3), rel=0.01)


def test_the_measures_of_error():
    found = accuracy([0, 0, 4, 4], [1, 0, 4, 1])
    assert found == pytest.approx((1 - 2.5 / 4, 2.5**0.5, 2.5**0.5 / 4, 1 / 2, 3 / 2))
