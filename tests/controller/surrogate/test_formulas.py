"""The compiled code against the textbook's formulas, written out with explicit inverses."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from scipy.special import gamma, kv
from scipy.stats import chi2

from hybridlab.controller.surrogate.fitting import Data, Settings, fit_process
from hybridlab.controller.surrogate.kernels import KERNELS, cross_correlation
from hybridlab.controller.surrogate.likelihood import Likelihood
from hybridlab.controller.surrogate.search import fast_search, thorough_search
from tests.surfaces import design, smooth

X = design(25)
Y = smooth(X) + 0.05 * np.random.default_rng(0).normal(size=len(X))


def correlation(kernel, first, second):
    distance = cdist(first, second)
    if kernel == "gaussian":
        return np.exp(-(distance**2))
    order = {"matern52": 2.5, "matern32": 1.5, "exponential": 0.5}[kernel]
    scaled = np.maximum(np.sqrt(2 * order) * distance, 1e-14)
    return 2 ** (1 - order) / gamma(order) * scaled**order * kv(order, scaled)


def universal_kriging(matrix, trend, values, cross, trend_there):
    """The mean and correlation at other points, by Lagrange multipliers."""
    system = np.block([[matrix, trend], [trend.T, np.zeros((trend.shape[1],) * 2)]])
    right = np.hstack([cross, trend_there]).T
    weights = np.linalg.solve(system, right)
    return values @ weights[: len(values)], -right.T @ weights


@pytest.mark.parametrize("kernel", KERNELS)
def test_correlations_are_those_of_the_bessel_form(kernel):
    points, sites, found = 6 * design(40), 6 * design(30, seed=1), np.empty((40, 30))
    cross_correlation(KERNELS.index(kernel), points, np.ascontiguousarray(sites.T), found)
    assert_allclose(found, correlation(kernel, points, sites), rtol=1e-12)


@pytest.mark.parametrize("kernel", KERNELS)
def test_mean_variance_draws_and_leave_one_out_are_universal_kriging(kernel):
    def column(points):
        return np.exp(3 * points[:, :1])

    values, there = Y + column(X)[:, 0], design(6, seed=5)
    process = fit_process(Data(X, values, trend=column(X)), Settings(kernel, nugget=1e-3))
    assert process.kept.tolist() == [0]
    scaled, scaled_there = X @ process.projection.T, there @ process.projection.T
    matrix = correlation(kernel, scaled, scaled) + 1e-3 * np.eye(len(X))
    trend, trend_there = (np.hstack([np.ones((len(each), 1)), column(each)]) for each in (X, there))
    mean, change = universal_kriging(
        matrix, trend, values, correlation(kernel, scaled_there, scaled), trend_there
    )
    assert_allclose(process.mean(there, column(there)), mean, rtol=1e-9)

    scale = process._scale(process._project(there))
    covariance = (correlation(kernel, scaled_there, scaled_there) + change) * np.outer(scale, scale)
    sd = np.sqrt(covariance.diagonal())
    assert_allclose(process.sd(there, column(there)), sd, rtol=1e-7)
    draws = process.deviations(there, column(there), 40_000, np.random.default_rng(0))
    assert_allclose(np.cov((draws / sd).T), covariance / np.outer(sd, sd), atol=0.03)

    for row, (error, spread) in enumerate(zip(*process.leave_one_out, strict=True)):
        rest = np.arange(len(X)) != row
        mean, change = universal_kriging(
            matrix[np.ix_(rest, rest)], trend[rest], values[rest], matrix[[row]][:, rest], trend[[row]]
        )
        assert error == pytest.approx(values[row] - mean[0], abs=1e-9)
        assert spread**2 == pytest.approx(process.variance * (matrix[row, row] + change.item()))


def likelihood(kernel="gaussian", nugget=None, noise=None, points=X, values=Y):
    columns = np.column_stack([np.ones(len(points)), points[:, 0], values])
    return Likelihood(KERNELS.index(kernel), np.ascontiguousarray(points.T), columns, nugget, noise)


def test_the_cost_is_the_restricted_likelihood():
    """Two data sets at the same parameters differ by the likelihood alone, since the prior cancels."""

    def textbook(points, values):
        matrix = correlation("matern52", *[points * np.exp([0.5, 0.25])] * 2) + 0.01 * np.eye(len(points))
        inverse, trend = np.linalg.inv(matrix), np.column_stack([np.ones(len(points)), points[:, 0]])
        gram = trend.T @ inverse @ trend
        residual = values - trend @ np.linalg.solve(gram, trend.T @ inverse @ values)
        determinants = np.linalg.slogdet(matrix)[1] + np.linalg.slogdet(gram)[1]
        return 0.5 * (determinants + (len(points) - 2) * np.log(residual @ inverse @ residual))

    other = design(25, seed=3)
    first, second = (
        likelihood("matern52", 0.01, None, points, values).trial(np.array([1.0, 0.5])).cost
        for points, values in [(X, Y), (other, smooth(other))]
    )
    assert first - second == pytest.approx(textbook(X, Y) - textbook(other, smooth(other)))


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("noise", [{}, {"nugget": 0.01}, {"noise": np.linspace(1e-3, 1e-2, 25)}])
def test_the_gradient_is_that_of_the_cost(kernel, noise):
    model = likelihood(kernel, **noise)
    at = np.array([1.5, 0.3, -3.0])[: len(model.low)]
    gradient, information = model.derivatives(model.trial(at))
    assert_allclose(
        gradient, approx_fprime(at, lambda each: model.trial(each).cost, 1e-6), rtol=1e-4, atol=1e-4
    )
    assert np.linalg.eigvalsh(information).min() > 0


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "function",
    [smooth, lambda points: np.abs(points[:, 0] - points[:, 1]), lambda points: np.sin(30 * points[:, 1])],
    ids=["smooth", "creased", "wavy"],
)
def test_the_fast_search_reaches_the_likelihood_of_the_global_one(function, seed):
    points = design(50, seed=seed)
    model = likelihood("matern52", points=points, values=function(points))
    poor = model.trial(model.start(8.0))
    # Half of chi-square's 95% point: the data cannot tell such parameters from the best.
    margin = chi2.ppf(0.95, 1) / 2
    assert fast_search(model).cost < thorough_search(model, poor, seed).cost + margin < poor.cost
