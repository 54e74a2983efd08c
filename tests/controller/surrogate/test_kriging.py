import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from hybridlab.controller.surrogate import MAX_POINTS, PCK, Kriging, MultiElementPCK, SparsePCE, Surrogate
from tests.surfaces import UNSEEN, design, smooth, stepped

X = design(40)
Y = smooth(X)
KINDS = [Kriging, PCK, MultiElementPCK]


def noise(count, seed=0):
    return np.random.default_rng(seed).normal(size=count)


@pytest.mark.parametrize("kernel", ["auto", "gaussian", "matern52", "matern32", "exponential"])
def test_without_a_nugget_the_data_are_interpolated(kernel):
    mean, sd = Kriging(kernel, nugget=0).fit(X, Y).predict(X, return_std=True)
    assert_allclose(mean, Y, atol=1e-5)
    assert sd.max() < 1e-4


def test_the_data_choose_the_kernel():
    assert Kriging().fit(X, Y).describe()[0]["kernel"] == "gaussian"
    creased = np.abs(X[:, 0] - 0.4) + np.abs(X[:, 1] - 0.6)
    assert Kriging().fit(X, creased).describe()[0]["kernel"].startswith("matern")


def test_a_slanting_crease_is_followed():
    def crease(points):
        return np.abs(points[:, 0] - points[:, 1]) + 0.2 * points[:, 0]

    turned, aligned = (Kriging(kernel).fit(X, crease(X)) for kernel in ("auto", "matern32"))
    assert turned.validate(UNSEEN, crease(UNSEEN)).rmse < 0.5 * aligned.validate(UNSEEN, crease(UNSEEN)).rmse


def test_the_data_choose_the_trend():
    def polynomial(points):
        return points[:, 0] ** 6 - points[:, 0] * points[:, 1]

    model = PCK().fit(X, polynomial(X))
    assert model.describe()[0]["terms"] > 1
    assert model.predict([2.0, 3.0]) == pytest.approx([58.0])
    assert PCK().fit(X, noise(40)).describe()[0]["terms"] == 1
    assert PCK(polynomial="never").fit(X, polynomial(X)).describe()[0]["terms"] == 1


def test_a_useful_column_is_kept_and_useless_ones_are_dropped():
    def columns(points):
        return np.column_stack([np.cos(50 * points[:, 1]), stepped(points), np.ones(len(points))])

    def truth(points):
        return 1.1 * stepped(points) + 0.1 * np.sin(2 * points[:, 1])

    model = PCK().fit(X[:15], truth(X[:15]), trend=columns(X[:15]))
    assert model.describe()[0]["trend_columns"] == [1]
    assert_allclose(model.predict(UNSEEN, trend=columns(UNSEEN)), truth(UNSEEN), atol=2e-3)
    with pytest.raises(ValueError, match="pass them at these points"):
        model.predict(UNSEEN)


def test_noise_is_estimated_and_smoothed_away():
    points = design(200)
    model = Kriging().fit(points, smooth(points) + 0.1 * noise(200))
    assert model.noise_sd_ == pytest.approx(np.full(200, 0.1), rel=0.15)
    assert model.validate(UNSEEN, smooth(UNSEEN)).rmse < 0.04


def test_a_point_with_much_noise_counts_for_little():
    sd = np.where(np.arange(40) % 5 == 0, 1.0, 1e-3)
    values = Y + sd * noise(40)
    told, untold = Kriging().fit(X, values, noise=sd), Kriging().fit(X, values)
    assert_allclose(told.noise_sd_, sd, rtol=1e-3)
    assert told.validate(UNSEEN, smooth(UNSEEN)).rmse < 0.1 * untold.validate(UNSEEN, smooth(UNSEEN)).rmse


def test_intervals_hold_about_their_share_of_the_truth():
    def kinked(points):
        return np.maximum(smooth(points), 0.3 * points[:, 1])

    held = []
    for seed in range(20):
        points = design(30 + 2 * seed, seed=seed)
        mean, sd = PCK().fit(points, kinked(points)).predict(UNSEEN, return_std=True)
        held.append(np.abs(mean - kinked(UNSEEN)) < stats.norm.ppf(0.95) * sd)
    assert 0.85 < np.mean(held) < 0.95


@pytest.mark.parametrize("kind", [*KINDS, SparsePCE])
def test_several_outputs_are_the_fits_of_each(kind):
    both = kind().fit(X, np.column_stack([Y, stepped(X)]))
    assert_allclose(both.predict(UNSEEN)[:, 1], kind().fit(X, stepped(X)).predict(UNSEEN), atol=1e-6)
    assert both.loo_errors_.shape == (40, 2)
    assert both.moments(256).mean.shape == (2,)
    assert both.sobol_indices(256).total.shape == (2, 2)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("apart", [0.0, 1e-9])
def test_repeated_points_give_a_fit_with_the_noise_estimated(kind, apart):
    model = kind().fit(np.vstack([X, X + apart]), np.tile(Y, 2) + 0.05 * noise(80))
    assert model.noise_sd_.mean() == pytest.approx(0.05, rel=0.25)
    assert model.score(UNSEEN, smooth(UNSEEN)) > 0.99


def test_a_repeated_point_does_not_break_interpolation():
    model = Kriging(nugget=0).fit(np.vstack([X, X[:1]]), np.append(Y, Y[0] + 0.01))
    assert model.predict(X[0]) == pytest.approx([Y[0] + 0.005], abs=0.005)
    assert model.score(UNSEEN, smooth(UNSEEN)) > 0.9


@pytest.mark.parametrize("kind", [*KINDS, SparsePCE])
@pytest.mark.parametrize("size", [1e-12, 1e9])
def test_the_fit_is_the_same_at_any_scale(kind, size):
    def stretched(points):
        return points * [1e6, 1e-3] + [5e6, -1.0]

    values = np.abs(Y)
    scaled = kind().fit(stretched(X), size * (values + 7)).predict(stretched(UNSEEN))
    assert_allclose(scaled / size - 7, kind().fit(X, values).predict(UNSEEN), atol=1e-6)


@pytest.mark.parametrize("count", [60, 100, 200])
@pytest.mark.parametrize("waves", [0.2, 1.0, 5.0])
def test_length_scales_never_stay_at_their_start(count, waves):
    def wave(points):
        return np.sin(2 * np.pi * waves * points[:, 0]) + 0.1 * points[:, 1]

    unseen = design(300, 3, seed=99)
    for seed in range(4):
        points = design(count, 3, seed)
        model = Kriging("gaussian").fit(points, wave(points))
        assert model.score(unseen, wave(unseen)) > 0.999
        assert np.argsort(model.describe()[0]["length_scales"]).tolist() == [0, 1, 2]


@given(st.integers(2, 12), st.integers(1, 4), st.integers(1, 5), st.integers(0, 1000))
def test_any_small_coarse_data_give_finite_answers(count, inputs, levels, seed):
    """Few levels make repeated points, constant inputs and constant values."""
    table = np.random.default_rng(seed).integers(levels, size=(count, inputs + 1))
    model = PCK().fit(table[:, :-1], table[:, -1])
    mean, sd = model.predict(table[:, :-1] + 0.3, return_std=True)
    assert np.isfinite([mean, sd, model.loo_errors_]).all()
    assert np.isfinite(SparsePCE().fit(table[:, :-1], table[:, -1]).predict(table[:, :-1])).all()


def test_the_thorough_search_is_repeatable():
    first, second = (Kriging(search="thorough", seed=3).fit(X[:15], Y[:15]) for _ in range(2))
    assert_array_equal(first.predict(UNSEEN), second.predict(UNSEEN))


def test_the_thorough_search_predicts_better_where_the_likeliest_scales_are_too_long():
    def bump(points):
        x, y = 8 * points.T - 2
        return x * np.exp(-(x**2) - y**2)

    points = design(200)
    fast, thorough = (
        np.std(Kriging(search=search).fit(points, bump(points)).predict(UNSEEN) - bump(UNSEEN))
        for search in ("fast", "thorough")
    )
    assert thorough < fast / 2


@pytest.mark.parametrize("kind", [Kriging, PCK])
def test_too_many_points_are_refused_before_any_matrix_is_made(kind):
    points = np.random.default_rng(0).random((300_000, 2))
    with pytest.raises(ValueError, match=f"limit is {MAX_POINTS:,}.*MultiElementPCK"):
        kind().fit(points, smooth(points))


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (lambda: Kriging("rbf"), "kernel is 'rbf'; choose from"),
        (lambda: Kriging(nugget=-1), "nugget"),
        (lambda: PCK(degree=0), "degree"),
        (lambda: Kriging().predict(X), "not been fitted"),
        (lambda: Kriging().fit(X[:1], Y[:1]), "at least 2 points"),
        (lambda: Kriging().fit(X, Y[:-1]), "one row for each of the 40"),
        (
            lambda: Kriging().fit(X, np.where(np.arange(40) == 7, np.nan, Y)),
            "y holds NaN or infinity in row 7",
        ),
        (lambda: Kriging().fit(X, 1e200 * Y), "overflows"),
        (lambda: Kriging().fit([["a"], ["b"]], [1, 2]), "array of numbers"),
        (lambda: Kriging().fit(X, Y, noise=-1), "negative"),
        (lambda: Kriging().fit(X, Y, noise=[1, 2]), "noise has shape"),
        (lambda: Kriging().fit(X, Y).predict(np.ones((4, 3))), r"must be \(points, 2\)"),
        (lambda: PCK([stats.norm()]).fit(X, Y), "1 distributions were given for 2"),
        (lambda: PCK([stats.norm(), "normal"]).fit(X, Y), "input 1 is 'normal'"),
        (lambda: PCK([stats.norm(), stats.norm(0, -1)]).fit(X, Y), "invalid parameters"),
    ],
)
def test_bad_input_is_refused_with_its_cause(action, cause):
    with pytest.raises(ValueError, match=cause):
        action()


@pytest.mark.parametrize(
    "model",
    [
        Kriging(),
        PCK([stats.norm(0.5, 0.1), (0, 1)]),
        MultiElementPCK(partition=[[0.5], 1]),
        SparsePCE([stats.lognorm(0.5), (0, 1)]),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_saved_model_loads_without_pickle_and_answers_alike(model, tmp_path):
    model.fit(X, np.column_stack([Y, stepped(X)])).save(tmp_path / "model")
    with np.load(tmp_path / "model", allow_pickle=False) as archive:
        assert all(archive[name].dtype.kind in "iuf" for name in archive)
    loaded = Surrogate.load(tmp_path / "model")
    assert type(loaded) is type(model)
    assert_array_equal(loaded.predict(UNSEEN), model.predict(UNSEEN))
    assert_allclose(loaded.loo_errors_, model.loo_errors_)
    assert_array_equal(loaded.moments(256), model.moments(256))
    if isinstance(model, Kriging):
        assert_allclose(loaded.predict(UNSEEN, True)[1], model.predict(UNSEEN, True)[1], atol=1e-7)


def test_other_files_are_refused(tmp_path):
    path = tmp_path / "model.npz"
    Kriging().fit(X, Y).save(path)
    with pytest.raises(ValueError, match="is a Kriging, not a SparsePCE"):
        SparsePCE.load(path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(ValueError, match="not a whole NumPy archive"):
        Surrogate.load(path)
    np.savez(path, header=np.array([{}], object))
    with pytest.raises(ValueError, match="allow_pickle=False"):
        Surrogate.load(path)
    np.savez(path, X=X)
    with pytest.raises(ValueError, match="not a saved surrogate"):
        Surrogate.load(path)


@pytest.mark.parametrize("kind", [PCK, MultiElementPCK])
@pytest.mark.parametrize("first", [stats.lognorm(0.6), stats.norm()], ids=["lognormal", "normal"])
def test_the_tails_beyond_the_data_do_not_swamp_the_moments(kind, first):
    points = np.column_stack([first.ppf(design(100)[:, 0]), design(100)[:, 1]])
    found = kind([first, (0, 1)]).fit(points, np.tanh(points[:, 0]) + 0.3 * points[:, 1]).moments()
    mean = first.expect(np.tanh)
    assert found.mean == pytest.approx(mean + 0.15, abs=0.005)
    assert found.variance == pytest.approx(
        first.expect(lambda x: (np.tanh(x) - mean) ** 2) + 0.0075, rel=0.05
    )


def test_an_input_that_never_varied_explains_nothing(tmp_path):
    Kriging().fit(np.column_stack([X, np.ones(len(X))]), X[:, 0] ** 2 + X[:, 1]).save(tmp_path / "model")
    model = Surrogate.load(tmp_path / "model")
    assert model.moments().mean == pytest.approx(5 / 6, rel=0.02) and model.sobol_indices().total[2] == 0


def test_polynomial_chaos_refuses_a_discrete_input():
    with pytest.raises(ValueError, match="no discrete distribution"):
        SparsePCE([stats.poisson(4), (0, 1)])
