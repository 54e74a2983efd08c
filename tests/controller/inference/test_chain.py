"""Chains that cannot be trusted say so, and give no summary."""

import json

import numpy as np
import pytest
from scipy import signal, stats

from hybridlab.controller.inference import Chain, NotConvergedError, dram, highest_density_region


def normal(x):
    return -0.5 * (x**2).sum(axis=-1)


def chain_of(samples):
    return Chain(samples[:, :, None], -(samples**2) / 2, ("a",), np.eye(1), {}, samples.size)


def assert_refused(chain, reason):
    assert not chain.converged
    for summarise in (
        lambda: chain.mean,
        lambda: chain.sd,
        lambda: chain.pooled,
        lambda: chain.quantiles(0.5),
        chain.regions,
        chain.summary,
    ):
        with pytest.raises(NotConvergedError, match=reason):
            summarise()


@pytest.mark.parametrize("chains", [1, 4, 64])
def test_a_chain_still_far_from_the_mass_is_not_converged(chains):
    chain = dram(normal, [1e4, 1e4], 1000, chains=chains, warm_up=0, search=0, vectorized=True)
    assert_refused(chain, "R-hat")


@pytest.mark.parametrize("distance", [30, 1e3, 1e6, 1e9])
@pytest.mark.parametrize("search", [None, 0])
def test_a_far_start_is_either_right_or_reported(distance, search):
    chain = dram(normal, [distance] * 3, 1500, search=search, vectorized=True)
    assert not chain.converged or np.abs([*chain.mean, *(chain.sd - 1)]).max() < 0.15


def test_chains_caught_in_different_modes_are_not_converged():
    def density(x):
        return np.logaddexp(normal(x - 30), normal(x + 30))

    chain = dram(
        density, [[30], [30], [-30], [-30]], 1000, jumps=False, covariance=[[1]], warm_up=0, vectorized=True
    )
    assert_refused(chain, "R-hat")


def test_a_chain_that_cannot_move_is_not_converged():
    chain = dram(lambda x: np.where((x == 1).all(axis=1), 0, -np.inf), [1, 1], 200, vectorized=True)
    assert_refused(chain, "never moved|R-hat|effective")


def test_an_improper_density_is_not_converged():
    assert_refused(
        dram(lambda x: normal(x[:, :1]), [0, 0], 2000, vectorized=True), "R-hat|effective|improper"
    )


def test_one_frozen_chain_among_many_is_noticed():
    samples = np.random.default_rng(0).normal(size=(64, 500))
    samples[7] = 0.3
    assert_refused(chain_of(samples), "1 of 64 chains never moved")


@pytest.mark.parametrize("draws", [1, 3, 30])
def test_too_few_draws_are_not_converged(draws):
    assert_refused(dram(normal, [0], draws, vectorized=True), "not converged")


def test_the_effective_size_of_an_autoregressive_chain():
    chain = chain_of(signal.lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=(4, 20_000))))
    assert chain.ess[0] == pytest.approx(80_000 * 0.2 / 1.8, rel=0.1)
    assert chain.r_hat[0] == pytest.approx(1, abs=0.005)


@pytest.mark.parametrize(("memory", "shift", "stretch"), [(0, 0, 1), (0.9, 0, 1), (0.5, 1, 1), (0.5, 0, 3)])
def test_the_diagnostics_are_arvizs(memory, shift, stretch):
    from arviz_stats.base import array_stats

    samples = signal.lfilter([1], [1, -memory], np.random.default_rng(0).standard_t(3, (4, 2001))).round(1)
    samples[0] = shift + stretch * samples[0]
    chain = chain_of(samples)
    assert chain.r_hat[0] == pytest.approx(array_stats.rhat(samples), rel=1e-4)
    assert chain.ess[0] == pytest.approx(array_stats.ess(samples), rel=0.02)


def test_a_summary_is_plain_numbers_by_name():
    chain = dram(normal, [0, 0], 5000, chains=1, names=["k1", "k2"], vectorized=True)
    summary = json.loads(json.dumps(chain.summary()))["k2"]
    assert (summary["mean"], summary["sd"]) == pytest.approx((0, 1), abs=0.06)
    np.testing.assert_allclose(summary["region"], [[-1.645, 1.645]], atol=0.15)
    np.testing.assert_allclose(chain.log_density, normal(chain.samples))
    assert normal(chain.best) == chain.log_density.max()


def test_export_to_arviz():
    pytest.importorskip("arviz_base")
    chain = dram(normal, [0, 0], 100, names=["k1", "k2"], vectorized=True)
    tree = chain.to_arviz()
    assert tree["posterior"]["k2"].dims == ("chain", "draw")
    np.testing.assert_array_equal(tree["posterior"]["k2"], chain.samples[:, :, 1])
    np.testing.assert_array_equal(tree["sample_stats"]["lp"], chain.log_density)


@pytest.mark.parametrize(
    ("distribution", "probability", "region"),
    [(stats.norm(), 0.9, (-1.645, 1.645)), (stats.expon(), 0.8, (0, 1.609)), (stats.cauchy(), 0.5, (-1, 1))],
)
def test_the_region_of_one_mode(distribution, probability, region):
    draws = distribution.rvs(50_000, random_state=0)
    np.testing.assert_allclose(highest_density_region(draws, probability), [region], atol=0.06)


def test_the_region_of_a_narrow_and_a_wide_mode():
    rng = np.random.default_rng(0)
    draws = np.r_[rng.normal(0, 1, 40_000), rng.normal(100, 0.01, 10_000)]
    wide, narrow = highest_density_region(draws, 0.9)
    # The ends have one density: 0.8 phi(a) = 20 phi(b), with 0.8 erf(a) + 0.2 erf(b) = 0.9.
    assert wide == pytest.approx((-1.538, 1.538), abs=0.08)
    assert narrow == pytest.approx((99.970, 100.030), abs=0.008)


@pytest.mark.parametrize("size", [200, 5000, 100_000])
@pytest.mark.parametrize("distribution", [stats.uniform(), stats.norm(), stats.lognorm(1)])
def test_noise_does_not_break_a_region_into_pieces(distribution, size):
    for seed in range(5):
        draws = distribution.rvs(size, random_state=seed)
        ((low, high),) = highest_density_region(draws, 0.8)
        assert ((draws >= low) & (draws <= high)).mean() == pytest.approx(0.8, abs=0.01)


@pytest.mark.parametrize(("draws", "probability"), [(range(100), 90), (range(5), 0.9), ([np.nan] * 30, 0.9)])
def test_a_region_refuses_bad_input(draws, probability):
    with pytest.raises(ValueError, match=r"probability|20 draws"):
        highest_density_region(draws, probability)
