"""Posteriors of a model's inputs, against closed forms and grids."""

import numpy as np
import pytest
from scipy import stats

from hybridlab.controller.inference import infer_inputs
from hybridlab.controller.simulation import sweep
from hybridlab.controller.study import load_study

WIDE = stats.uniform(-10, 20)
TIMES = np.linspace(0, 1, 40)


def line(points):
    return points[:, :1] + points[:, 1:] * TIMES


def test_the_surrogates_variance_adds_to_the_noise():
    chain = infer_inputs(lambda x: (x, np.full_like(x, 0.4)), [WIDE], [2.0], 0.3, effort="quick")
    assert (chain.mean[0], chain.sd[0]) == pytest.approx((2, 0.5), abs=0.03)


def test_where_the_surrogate_is_unsure_the_likelihood_is_lower():
    def predict(x):
        return 0 * x, np.where(x > 0, np.sqrt(8), 0)

    chain = infer_inputs(predict, [WIDE], [0.0], 1.0, effort="quick")
    assert (chain.pooled > 0).mean() == pytest.approx(0.25, abs=0.04)


def test_an_unknown_noise_has_the_regressions_posterior():
    observed = 1 + 2 * TIMES + np.random.default_rng(0).normal(0, 0.05, 40)
    fit = stats.linregress(TIMES, observed)
    squares = np.sum((observed - fit.intercept - fit.slope * TIMES) ** 2)
    chain = infer_inputs(line, [WIDE, WIDE], observed, names=["a", "b"])
    assert chain.names == ("a", "b", "noise_sd")
    assert stats.kstest(chain.pooled[:, 1], stats.t(38, fit.slope, fit.stderr).cdf).statistic < 0.015
    assert stats.kstest(squares / chain.pooled[:, 2] ** 2, stats.chi2(38).cdf).statistic < 0.015


def test_each_curve_has_its_own_noise_beside_a_known_one():
    noise = np.random.default_rng(1).normal(size=(2, 40)) * [[0.01], [300]]
    chain = infer_inputs(
        lambda x: np.hstack([line(x), 1000 * line(x), x[:, :1]]),
        [WIDE, WIDE],
        np.r_[1 + noise[0], 1000 + noise[1], 1],
        [None] * 80 + [0.1],
        noise_groups=["sway"] * 40 + ["force"] * 40 + ["peak"],
        effort="quick",
    )
    assert chain.names[2:] == ("noise_sd[sway]", "noise_sd[force]")
    assert chain.mean[2:] == pytest.approx(noise.std(axis=1), rel=0.1)


def test_a_curve_without_noise_gives_its_inputs():
    chain = infer_inputs(line, [WIDE, WIDE], 1 + 2 * TIMES)
    assert chain.mean[:2] == pytest.approx([1, 2], abs=1e-4)


@pytest.mark.parametrize("seed", range(2))
def test_two_needle_thin_modes_that_lie_across_each_other_weigh_the_same(seed):
    def peaks(x):
        return sum(
            10 ** x[:, 2 + i, None] * np.exp(-(((TIMES[::2] - x[:, i, None]) / 0.12) ** 2)) for i in (0, 1)
        )

    # One peak is too low to see, and either pair of inputs can describe the other.
    observed = peaks(np.array([[0.2, 0.7, -4, 0]]))[0]
    chain = infer_inputs(peaks, [stats.uniform()] * 2 + [stats.uniform(-5, 6)] * 2, observed, 1e-3, seed=seed)
    assert (chain.pooled[:, 2] > chain.pooled[:, 3]).mean() == pytest.approx(0.5, abs=0.03)


def test_the_narrow_second_mode_of_two_masses_gets_the_grids_weight(shared_data):
    from scipy.interpolate import RectBivariateSpline

    def grid(size):
        return np.linspace(2e5, 6e5, size), np.linspace(5e5, 15e5, size)

    def rows(axes):
        return np.column_stack([each.ravel() for each in np.meshgrid(*axes, indexing="ij")])

    responses = sweep(load_study(shared_data / "cases" / "two-mass.toml"), rows(grid(30)))
    splines = [
        RectBivariateSpline(*grid(30), responses[name].reshape(30, 30))
        for name in ("elongation", "sway1", "sway2")
    ]

    def predict(points):
        return np.column_stack([spline.ev(*points.T) for spline in splines])

    observed, points = [0.0482, 0.0689, 0.0409], rows(grid(300))
    weights = stats.norm.pdf(predict(points), observed, 1e-3).prod(axis=1)
    second = weights[points[:, 0] > 4.5e5].sum() / weights.sum()
    assert second == pytest.approx(0.15, abs=0.03)
    priors = [stats.uniform(2e5, 4e5), stats.uniform(5e5, 1e6)]
    for seed in range(5):
        chain = infer_inputs(predict, priors, observed, 1e-3, effort="quick", seed=seed)
        assert (chain.pooled[:, 0] > 4.5e5).mean() == pytest.approx(second, abs=0.03)
        assert chain.mean == pytest.approx(np.average(points, axis=0, weights=weights), rel=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"observed": [np.nan] * 40}, "finite numbers"),
        ({"observed": [1, 2]}, r"must be \(points, observations\)"),
        ({"noise_sd": 0}, "must be positive"),
        ({"noise_sd": [1, 2]}, "one number, or 40"),
        ({"noise_groups": ["a"]}, "1 labels for 40"),
        ({"effort": "best"}, "choose from quick"),
    ],
)
def test_bad_input_is_refused_plainly(options, message):
    with pytest.raises(ValueError, match=message):
        infer_inputs(**{"predict": line, "distributions": [WIDE, WIDE], "observed": TIMES} | options)
