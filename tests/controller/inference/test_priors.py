import numpy as np
import pytest
from scipy import stats

from hybridlab.controller.inference import dram
from hybridlab.controller.inference.priors import Prior

DISTRIBUTIONS = {
    "uniform": stats.uniform(2e5, 4e5),
    "normal": stats.norm(2e5, 2e3),
    "truncated": stats.truncnorm(-1, 3, 1e-3, 1e-4),
    "lognormal": stats.lognorm(0.5, scale=1e6),
    "shifted lognormal": stats.lognorm(0.5, -2, 3),
    "log-uniform": stats.loguniform(1e-3, 1),
    "gamma": stats.gamma(3),
    "new interface": stats.Normal(mu=1, sigma=2),
}


def flat(points):
    return np.zeros(len(points))


@pytest.mark.parametrize("distribution", DISTRIBUTIONS.values(), ids=DISTRIBUTIONS)
def test_the_log_density_is_scipys_up_to_a_constant(distribution):
    prior = Prior(1, [distribution])
    x = prior.quantiles(0, np.linspace(1e-6, 1 - 1e-6, 50))
    assert np.ptp(prior.log_density(x[:, None]) - distribution.logpdf(x)) < 1e-9


def test_without_data_the_posterior_is_the_prior():
    chain = dram(flat, priors=list(DISTRIBUTIONS.values()), draws=5000, chains=32, vectorized=True)
    for column, distribution in zip(chain.pooled.T, DISTRIBUTIONS.values(), strict=True):
        assert stats.kstest(column, distribution.cdf).statistic < 0.03


def test_a_normal_prior_and_likelihood_give_the_conjugate_posterior():
    chain = dram(lambda x: -0.5 * (x[:, 0] - 4) ** 2, 0, 5000, priors=[stats.norm(0, 2)], vectorized=True)
    assert (chain.mean[0], chain.sd[0]) == pytest.approx((3.2, 0.8**0.5), abs=0.03)


def test_bounds_cut_a_prior_and_the_density_is_never_called_outside_them():
    def density(points):
        assert ((points > [1, 0]) & (points < [2, np.inf])).all()
        return -points[:, 1]

    bounds = [(1, 2), (0, None)]
    chain = dram(
        density, [1, 0], 2000, chains=16, priors=[stats.norm(), None], bounds=bounds, vectorized=True
    )
    assert chain.mean == pytest.approx([stats.truncnorm(1, 2).mean(), 1], abs=0.03)
