import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from hybridlab.controller.sampling import METHODS, Inputs, next_point
from tests.surfaces import SQUARE, design

X = design(12)
ERRORS = np.where(np.arange(12) == 4, -1.0, 0.5)


def correlation(first, second):
    return np.exp(-20 * cdist(first, second, "sqeuclidean"))


def kriging_sd(points):
    inverse, cross = np.linalg.inv(correlation(X, X)), correlation(points, X)
    return np.sqrt(
        1 - np.vecdot(cross @ inverse, cross) + (1 - cross @ inverse.sum(axis=1)) ** 2 / inverse.sum()
    )


def entropy(point):
    """As the paper defines it, with the determinant."""
    matrix = correlation(*[np.vstack([X, point])] * 2)
    return np.linalg.det(matrix) * np.linalg.inv(matrix).sum()


def owner(point):
    return cdist([point], X).argmin()


@pytest.mark.parametrize(("method", "weights"), [("cv-v", (1, 0)), ("cvv-ep", (0, 1)), ("cvv-dep", (1, 1))])
@pytest.mark.parametrize("worst", range(0, 12, 3))
def test_the_published_steps_give_the_same_point(method, weights, worst):
    candidates = Inputs(SQUARE).draw(2000, 7)
    cell = candidates[cdist(candidates, X).argmin(axis=1) == worst]
    scores = np.array([cdist(cell, X[[worst]])[:, 0], [entropy(point) for point in cell]])
    expected = cell[np.argmax(weights @ (scores / scores.max(axis=1, keepdims=True)))]
    errors = np.where(np.arange(12) == worst, -1.0, 0.5)
    assert_array_equal(next_point(method, SQUARE, X, errors, kriging_sd, 7), expected)


def test_the_worst_of_several_responses_picks_the_cell():
    errors = np.column_stack([ERRORS, 2.0 * (np.arange(12) == 9)])
    assert owner(next_point("cv-v", SQUARE, X, errors)) == 9


@pytest.mark.parametrize("method", METHODS)
def test_the_point_depends_on_the_seed_and_not_on_the_units(method):
    size = np.array([1e6, 1e-3])
    plain = next_point(method, SQUARE, X, ERRORS, kriging_sd, 1)
    scaled = next_point(method, [(0, 1e6), (0, 1e-3)], X * size, ERRORS, lambda at: kriging_sd(at / size), 1)
    assert_allclose(scaled / size, plain)
    assert_array_equal(next_point(method, SQUARE, X, ERRORS, kriging_sd, 1), plain)
    assert (next_point(method, SQUARE, X, ERRORS, kriging_sd, 2, design_seed=2) != plain).all()


@pytest.mark.parametrize("method", METHODS[:4])
@pytest.mark.parametrize("state", ["pending", "stopped"])
def test_pending_and_stopped_points_are_kept_clear_of(method, state):
    taken = []
    for seed in range(5):
        point = next_point(method, SQUARE, X, ERRORS, kriging_sd, seed, **{state: taken})
        assert all(np.linalg.norm(point - other) > 0.05 for other in taken)
        taken.append(point)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("random", SQUARE, X), "choose from cvv-dep"),
        (("cv-v", SQUARE, X, ERRORS[1:]), "each of the 12 points"),
        (("cvv-dep", SQUARE, X, ERRORS), "needs spread_at"),
    ],
)
def test_bad_input_is_refused_with_its_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        next_point(*arguments)
