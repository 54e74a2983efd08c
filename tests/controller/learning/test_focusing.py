import numpy as np

from hybridlab.controller.learning.focusing import focused_point
from tests.studies import build, two_masses

OBSERVED = {"observations": {"elongation": {"value": 0.03, "sd": 0.001}}}
STUDY = build(two_masses(**OBSERVED))
TESTED, NOWHERE = STUDY.inputs.draw(20, 1), np.empty((0, 2))


class Slope:
    """Meets the observation at k1 = 300 kN/m, and is least sure at the highest k2."""

    def __init__(self, largest_sd=0.001):
        self.largest_sd = largest_sd

    def predict(self, points, _):
        return 1e-7 * points[:, :1], self.largest_sd * points[:, 1:] / 1.5e6


def focus(study=STUDY, predictor=None, tested=TESTED, avoided=NOWHERE):
    return focused_point(study, predictor or Slope(), tested, avoided, np.random.default_rng(1))


def test_it_goes_where_the_posterior_lies_and_the_surrogate_is_unsure():
    k1, k2 = focus()
    assert abs(k1 - 3e5) < 1e4 and k2 > 1.4e6


def test_it_keeps_away_from_a_stopped_test():
    first = focus()
    second = focus(tested=TESTED[:19], avoided=first[None])
    assert np.linalg.norm(np.subtract(*STUDY.inputs.to_unit([first, second]))) > 0.05


def test_it_leaves_other_tests_and_other_methods_to_the_sampler():
    assert focus(tested=TESTED[:15]) is None and focus(predictor=Slope(1e-4)) is None
    assert focus(build(two_masses())) is None
    assert focus(build(two_masses(**OBSERVED, campaign={"surrogate": "kriging"}))) is None
