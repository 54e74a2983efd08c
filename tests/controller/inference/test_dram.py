"""DRAM against densities whose moments are known."""

import numba
import numpy as np
import pytest
from scipy import stats

from hybridlab.controller.inference import dram, population, stepping


def normal(x):
    return -0.5 * (x**2).sum(axis=-1)


def banana(x):
    return -0.5 * (x[..., 0] ** 2 / 100 + (x[..., 1] + 0.03 * x[..., 0] ** 2 - 3) ** 2)


def two_modes(x):
    """A fifth of the weight is in a narrow mode 16 standard deviations from the other."""
    return np.logaddexp(np.log(0.8) + normal(x - 6), np.log(0.2 / 0.2**2) + normal((x + 6) / 0.2))


def errors(values, truth):
    """Of the mean of (chains, draws, ...), in standard errors taken from the spread between chains."""
    means = values.mean(axis=1)
    return np.abs(means.mean(axis=0) - truth) / stats.sem(means, axis=0)


@pytest.mark.parametrize("jumps", [True, False])
def test_moments_of_a_correlated_gaussian(jumps):
    rng = np.random.default_rng(0)
    mean, factor = rng.normal(size=4), rng.normal(size=(4, 4)) * [[1], [10], [0.1], [1]]
    whitener = np.linalg.inv(factor).T
    chain = dram(
        lambda x: normal((x - mean) @ whitener),
        np.zeros(4),
        2000,
        chains=32,
        warm_up=800,
        vectorized=True,
        jumps=jumps,
    )
    centred = chain.samples - mean
    assert chain.converged
    assert errors(centred, 0).max() < 4
    assert errors(centred[..., None] * centred[..., None, :], factor @ factor.T).max() < 4
    assert (chain.acceptance["jump"] > 0.5) == jumps


@pytest.mark.parametrize("jumps", [True, False])
def test_moments_of_a_banana(jumps):
    chain = dram(banana, [0, 0], 4000, chains=32, vectorized=True, jumps=jumps)
    assert errors(chain.samples, 0).max() < 4
    assert errors(chain.samples**2, [100, 19]).max() < 4


def second_stage_error():
    """A wrong ratio shows either with a well-sized first try or with one that is too wide."""
    found = []
    for variance in (1, 6):
        options = {"chains": 200, "warm_up": 0, "covariance": variance * np.eye(4), "vectorized": True}
        chain = dram(normal, np.zeros(4), 4000, **options)
        found.append(errors((chain.samples[:, 300:] ** 2).mean(axis=2), 1))
    return max(found)


def test_a_second_try_is_in_detailed_balance():
    def flow(x, first, second):
        ratio = stepping._second_try_ratio.py_func(normal(x), normal(first), normal(second))
        ratio += population.log_proposal_ratio(first - x, second - x)
        return np.exp(normal(x) + normal(first - x) + min(ratio, 0)) * (1 - np.exp(normal(first) - normal(x)))

    for points in np.random.default_rng(0).normal(size=(50, 3, 2)):
        first, x, second = sorted(points, key=normal)
        assert flow(x, first, second) == pytest.approx(flow(second, first, x), rel=1e-9)


def test_the_second_stage_keeps_the_target():
    assert second_stage_error() < 3


@pytest.mark.parametrize(
    "wrong",
    [
        lambda first, second: np.zeros(first.shape[:-1]),
        lambda first, second: (second * (second / 2 - first)).sum(axis=-1),
    ],
    ids=["proposal densities left out", "wrong sign"],
)
def test_a_wrong_second_stage_ratio_fails_that_test(wrong, monkeypatch):
    monkeypatch.setattr(population, "log_proposal_ratio", wrong)
    assert second_stage_error() > 6


def test_plain_vectorised_and_compiled_densities_give_the_same_draws():
    def density(x):
        return -0.5 * (x[0] * x[0] + (x[1] - x[0]) * (x[1] - x[0]))

    compiled, other_signature = numba.njit(density), numba.njit("float64(float64[:])")(density)
    for options in ({"bounds": [(-1, None), (None, None)]}, {"priors": [stats.norm(), None]}):
        plain = dram(density, [0, 0], 300, **options)
        assert plain.samples.shape == (4, 300, 2)
        for chain in (
            dram(lambda points: density(points.T), [0, 0], 300, vectorized=True, **options),
            dram(compiled, [0, 0], 300, **options),
            dram(other_signature, [0, 0], 300, **options),
        ):
            np.testing.assert_array_equal(chain.samples, plain.samples)
            assert chain.evaluations == plain.evaluations


def test_the_seed_alone_decides_the_draws():
    def density(x):
        np.random.rand()
        return normal(x)

    first, again, other = (dram(density, [0, 0], 100, seed, vectorized=True).samples for seed in (3, 3, 4))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    "options",
    [
        {"bounds": [(-10, 10)] * 2},
        {"bounds": [(-10, 10)] * 2, "start": [6, 6]},
        {"start": [[6, 6], [-6, -6]] * 4, "search": 0},
    ],
    ids=["no start", "start in one mode", "a start in each"],
)
@pytest.mark.parametrize("seed", range(3))
def test_separated_modes_get_their_weights(options, seed):
    chain = dram(two_modes, draws=4000, seed=seed, chains=8, vectorized=True, **options)
    assert (chain.pooled[:, 0] < 0).mean() == pytest.approx(0.2, abs=0.015)
    assert len(chain.regions(0.95)["x0"]) == 2


def test_modes_are_found_without_bounds():
    chain = dram(lambda x: np.logaddexp(normal(x - 8), normal(x + 8)), [8, 8], vectorized=True)
    assert (chain.pooled[:, 0] < 0).mean() == pytest.approx(0.5, abs=0.02)


def test_inputs_of_very_different_sizes():
    centre, sd = np.array([1e6, 1e-3, 0]), np.array([1e3, 1e-8, 1e5])
    for search in (0, None):
        chain = dram(lambda x: normal((x - centre) / sd), centre, 3000, vectorized=True, search=search)
        np.testing.assert_allclose(chain.sd, sd, rtol=0.05)


def test_a_run_continues_from_the_last_posterior_in_few_calls():
    factor = np.random.default_rng(1).normal(size=(10, 10))
    calls = []

    def moved(points):
        calls.append(len(points))
        return 1.2 * normal(points @ factor - 0.5)

    before = dram(lambda x: normal(x @ factor), np.zeros(10), 200, chains=64, vectorized=True)
    after = dram(moved, before.last, 200, warm_up=80, covariance=before.covariance, vectorized=True)
    np.testing.assert_allclose((after.pooled @ factor).mean(axis=0), 0.5, atol=0.08)
    assert len(calls) < 250
    assert sum(calls) == after.evaluations


@pytest.mark.parametrize("bad", [-np.inf, np.nan, np.inf])
def test_values_that_are_not_finite_are_rejected_and_the_chain_goes_on(bad):
    chain = dram(lambda x: np.where(x[:, 0] > 0, normal(x), bad), [1.0], 5000, vectorized=True)
    assert chain.samples.min() > 0
    assert chain.mean[0] == pytest.approx(np.sqrt(2 / np.pi), abs=0.03)


def test_a_density_that_is_undefined_in_places_raises_no_warning():
    chain = dram(lambda x: 2 * np.log(x[:, 0]) - x[:, 0], [1.0], 5000, vectorized=True)
    assert chain.mean[0] == pytest.approx(3, abs=0.1)


def test_a_density_may_change_its_argument():
    def density(points):
        points -= 3
        return normal(points)

    assert dram(density, [0.0], 2000, vectorized=True).mean[0] == pytest.approx(3, abs=0.1)


def test_an_error_in_a_compiled_density_reaches_the_caller():
    @numba.njit
    def density(x):
        if x[0] > 2:
            raise ArithmeticError("too far")
        return -0.5 * x[0] ** 2

    with pytest.raises(ArithmeticError, match="too far"):
        dram(density, [0.0], covariance=[[1.0]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": None}, "nowhere to begin"),
        ({"start": [np.nan, 0]}, "start must be finite"),
        ({"start": []}, "start must be finite"),
        ({"start": np.zeros(51)}, "limit is 50"),
        ({"start": np.zeros((3, 2)), "chains": 4}, "3 rows for 4 chains"),
        ({"start": None, "bounds": [(0, 1), (0, None)]}, "dimension 1 has no prior"),
        ({"draws": 0}, "draws is 0"),
        ({"draws": 2.5}, "whole number"),
        ({"draws": 10**10}, "over the limit"),
        ({"bounds": [(1, 2), (1, 2)]}, "outside the bounds"),
        ({"bounds": [(1, -1), (-1, 1)]}, "low must be below high"),
        ({"bounds": [(0, 1)]}, "2 pairs"),
        ({"priors": [stats.norm()]}, "1 entries for 2"),
        ({"priors": stats.norm()}, "must be a list"),
        ({"priors": [stats.poisson(1), None]}, "not a continuous"),
        ({"priors": [stats.norm(0, -1), None]}, "invalid parameters"),
        ({"priors": [stats.uniform(5, 1), None], "bounds": [(0, 1), (0, 1)]}, "no weight"),
        ({"covariance": [[1, 2], [2, 1]]}, "positive definite"),
        ({"covariance": [1, 1]}, "2 by 2"),
        ({"names": ["a", "a"]}, "different names"),
        ({"log_density": lambda x: x}, "one number"),
        ({"log_density": lambda x: 0.0, "vectorized": True}, "one for each row"),
        ({"log_density": lambda x: np.nan}, "not finite at the start"),
        ({"log_density": lambda x: np.nan, "start": None, "bounds": [(0, 1)]}, "not finite at any"),
    ],
)
def test_bad_input_is_refused_plainly(options, message):
    with pytest.raises(ValueError, match=message):
        dram(**{"log_density": normal, "start": [0, 0], "draws": 10} | options)
