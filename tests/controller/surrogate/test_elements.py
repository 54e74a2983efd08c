import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from examples.drop_wave.__main__ import main
from examples.drop_wave.study import INPUTS, SAMPLES, drop_wave, nine_elements
from hybridlab.controller.sampling import mipt_design
from hybridlab.controller.surrogate import MAX_POINTS, PCK, MultiElementPCK, Partition, fit_best
from tests.browser import chromium, visiting
from tests.surfaces import SQUARE, UNSEEN, design, smooth, stepped

X = design(200)


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 1), st.floats(0.1, 0.9)), max_size=12))
def test_each_point_is_located_in_the_box_that_holds_it(cuts):
    partition = Partition.whole(np.zeros(2), np.ones(2))
    for element, axis, share in cuts:
        low, high = partition.boxes[element % len(partition), :, axis]
        partition = partition.split(element % len(partition), axis, low + share * (high - low))
    boxes = partition.boxes[partition.locate(X)]
    assert ((boxes[:, 0] <= X) & (boxes[:, 1] > X)).all()
    assert np.diff(partition.boxes, axis=1).prod(axis=2).sum() == pytest.approx(1)


def test_a_cut_at_a_jump_removes_it_though_points_may_be_borrowed():
    model = MultiElementPCK(partition=[[0.5], 2], bounds=SQUARE).fit(X, stepped(X))
    assert len(model.boxes_) == 4
    assert model.validate(UNSEEN, stepped(UNSEEN)).nrmse < 1e-4
    assert_array_equal([model.predict(point)[0] for point in UNSEEN[:20]], model.predict(UNSEEN[:20]))
    assert np.abs(model.loo_errors_).max() < 0.01


def test_each_element_takes_its_own_noise_and_trend_columns():
    def column(points):
        return np.sign(np.sin(40 * points[:, 1]))

    sd = np.where(X[:, 1] < 0.5, 0.01, 0.03)
    values = stepped(X) + column(X) + sd * np.random.default_rng(0).normal(size=len(X))
    model = MultiElementPCK(partition=[[0.5], 2]).fit(X, values, noise=sd, trend=column(X))
    assert_allclose(model.noise_sd_, sd, rtol=1e-3)
    errors = model.predict(UNSEEN, trend=column(UNSEEN)) - stepped(UNSEEN) - column(UNSEEN)
    assert errors.std() < 0.03


def test_borrowed_points_soften_the_seams():
    points, along = design(600), np.linspace(0, 1, 200)
    values, jumps = np.abs(smooth(3 * points)), []
    for overlap in (0.0, 0.1):
        model = MultiElementPCK(partition=[2, 1], bounds=SQUARE, overlap=overlap).fit(points, values)
        left, right = (model.predict(np.column_stack([np.full(200, x), along])) for x in (0.5 - 1e-9, 0.5))
        jumps.append(np.abs(left - right).mean())
    assert jumps[1] < 0.5 * jumps[0]


def test_automatic_cuts_follow_the_sobol_indices_and_stop_at_the_goal():
    values = smooth(X) + 5 * np.abs(X[:, 1] - 0.5)
    model = MultiElementPCK(bounds=SQUARE, goal=1e-4).fit(X, values)
    assert_allclose(model.boxes_, [[[0, 0], [1, 0.5]], [[0, 0.5], [1, 1]]], atol=0.01)
    assert len(MultiElementPCK(bounds=SQUARE, goal=0.1).fit(X, values).boxes_) == 1


@pytest.mark.parametrize(("axis", "position"), [(0, 0.37), (1, 0.71)])
def test_a_jump_is_found_away_from_the_middle(axis, position):
    first, second = MultiElementPCK().fit(X, smooth(X) + 0.3 * (X[:, axis] > position)).boxes_
    assert first[1, axis] == second[0, axis] == pytest.approx(position, abs=0.005)


def test_more_points_than_an_element_takes_are_split_alike_by_any_number_of_threads():
    points = design(MAX_POINTS + 500)
    one, two = (
        MultiElementPCK(kernel="matern52", polynomial="never", max_points=300, goal=1.0, workers=workers).fit(
            points, smooth(points)
        )
        for workers in (1, 2)
    )
    sizes = [element["points"] for element in two.describe()]
    assert max(sizes) <= 300
    assert sum(sizes) == len(points)
    assert two.score(UNSEEN, smooth(UNSEEN)) > 0.99999
    assert_array_equal(one.predict(UNSEEN), two.predict(UNSEEN))


@pytest.mark.parametrize(
    ("options", "points", "cause"),
    [
        ({"partition": [2]}, X, "one entry for each of the 2"),
        ({"partition": [[1.5], 1]}, X, "list of cuts between"),
        ({"partition": [30, 30]}, X, "fewer than 2 points"),
        ({"bounds": [(1, 0), (0, 1)]}, X, "rising"),
        ({"max_points": MAX_POINTS + 1}, X, "from 10 to"),
        ({}, np.ones((50_000, 2)), "too close together"),
    ],
)
def test_bad_partitions_are_refused(options, points, cause):
    with pytest.raises(ValueError, match=cause):
        MultiElementPCK(**options).fit(points, smooth(points))


def test_elements_are_taken_up_only_where_they_predict_better():
    points = X
    best, single = fit_best(points, stepped(points)), PCK().fit(points, stepped(points))
    assert isinstance(best, MultiElementPCK)
    assert best.validate(UNSEEN, stepped(UNSEEN)).naae < 0.2 * single.validate(UNSEEN, stepped(UNSEEN)).naae
    assert type(fit_best(points, smooth(points))) is PCK
    assert (
        type(fit_best(points, smooth(points) + np.random.default_rng(0).normal(0, 0.1, len(points)))) is PCK
    )


def test_nine_elements_reach_the_published_accuracy_on_drop_wave():
    unseen = INPUTS.draw(5000, rng=1)
    assert nine_elements(mipt_design(INPUTS, SAMPLES)).score(unseen, drop_wave(unseen)) > 0.993


def test_the_drop_wave_example_ends_in_pictures(tmp_path, capsys):
    main(["--samples", "200", "--out", str(tmp_path / "wave.html")])
    assert capsys.readouterr().out.splitlines()[-1] == str((tmp_path / "wave.html").resolve())
    with chromium() as browser, visiting(browser, tmp_path / "wave.html") as page:
        page.locator(".hm image").first.wait_for()
        assert "Nine elements, 200 samples" in page.content()
