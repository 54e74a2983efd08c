import numpy as np
import pytest
from numpy.testing import assert_array_equal

from hybridlab.controller.sampling import METHODS, learn, refine
from hybridlab.controller.surrogate import MultiElementPCK
from tests.surfaces import SQUARE, UNSEEN, smooth, stepped


@pytest.mark.parametrize("method", METHODS)
def test_each_sampler_learns_a_function_within_its_budget(method):
    learnt = learn(smooth, SQUARE, 30, method=method)
    assert learnt.evaluations == 30
    assert learnt.model.score(UNSEEN, smooth(UNSEEN)) > 0.999


def test_cvv_dep_beats_a_fixed_design_on_a_local_feature():
    def bump(points):
        x, y = 8 * np.transpose(points) - 2
        return x * np.exp(-(x**2) - y**2)

    adaptive, fixed = (
        np.median(
            [
                learn(bump, SQUARE, 35, method=method, seed=seed).model.validate(UNSEEN, bump(UNSEEN)).rmse
                for seed in range(3)
            ]
        )
        for method in ("cvv-dep", "sobol")
    )
    assert adaptive < 0.3 * fixed


def test_the_same_seed_gives_the_same_points_whatever_the_budget():
    assert_array_equal(learn(smooth, SQUARE, 15, seed=3).X[:10], learn(smooth, SQUARE, 10, seed=3).X)


def test_the_loop_stops_at_a_goal_that_every_output_really_meets():
    def both(points):
        return np.stack([1e6 * np.sum(points, axis=-1), smooth(points)], axis=-1)

    learnt = learn(both, SQUARE, 100, goal=0.01)
    assert learnt.evaluations < 50
    assert learnt.model.validate(UNSEEN, both(UNSEEN)).nrmse.max() < 0.01


def test_where_the_function_fails_is_avoided():
    learnt = learn(lambda point: smooth(point) if point[0] < 0.6 else np.nan, SQUARE, 40)
    assert 0 < len(learnt.failed) <= 10
    assert learnt.evaluations == 40


def test_a_function_that_always_fails_costs_no_more_than_the_budget():
    calls = []
    with pytest.raises(ValueError, match="fewer than 2 of 8 points"):
        learn(lambda point: calls.append(point) or np.nan, SQUARE, 8)
    assert len(calls) == 8


def test_the_loop_takes_up_elements_by_itself():
    learnt = learn(stepped, SQUARE, 120, starters=118)
    assert isinstance(learnt.model, MultiElementPCK)


def test_refinement_keeps_its_points_and_ends_at_the_goal():
    evaluated = []
    learnt = refine(
        lambda points: evaluated.append(points) or stepped(points),
        SQUARE,
        2000,
        goal=1e-3,
        points_per_element=50,
    )
    assert_array_equal(np.vstack(evaluated), learnt.X)
    assert learnt.evaluations == 50 * len(learnt.model.boxes_) < 500
    assert learnt.error < 1e-3
    assert learnt.model.validate(UNSEEN, stepped(UNSEEN)).nrmse < 1e-3


def test_refinement_spends_its_budget_at_the_kink():
    learnt = refine(lambda points: np.abs(points[:, 1] - 0.3), SQUARE, 330, points_per_element=40)
    assert 290 < learnt.evaluations <= 330
    assert (np.abs(learnt.X[:, 1] - 0.3) < 0.1).mean() > 0.5


def test_refinement_refuses_a_function_that_fails():
    with pytest.raises(ValueError, match="finite row for each of the 20"):
        refine(lambda points: np.full(len(points), np.nan), SQUARE, 100, points_per_element=20)
