import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.spatial.distance import cdist, pdist

from hybridlab.controller.sampling import Inputs, latin_hypercube, mipt_design, sobol_design
from hybridlab.controller.sampling.designs import mipt_rows
from tests.surfaces import SQUARE, design

MIXED = Inputs([stats.norm(200e3, 20e3), stats.lognorm(0.5, scale=1e-3), (-1, 1)])


def test_tails_are_cut_and_edges_are_not():
    assert_allclose(
        MIXED.bounds, [[138_195.35, 261_804.65], [1e-3 / 4.68852, 4.68852e-3], [-1, 1]], rtol=1e-5
    )
    edged = Inputs([stats.truncnorm(-3, 2), stats.loguniform(1e-3, 1e3), (1e6, 1e6 + 1)])
    assert_allclose(edged.bounds, [[-3, 2], [1e-3, 1e3], [1e6, 1e6 + 1]], rtol=1e-12)
    points = MIXED.draw(20_000)
    assert ((MIXED.low <= points) & (points <= MIXED.high)).all()
    assert stats.kstest(points[:, 1], stats.lognorm(0.5, scale=1e-3).cdf).pvalue > 0.01


@pytest.mark.parametrize("count", [1, 5, 300])
def test_a_latin_hypercube_has_a_point_in_every_slice(count):
    slices = np.floor(count * MIXED.levels(latin_hypercube(MIXED, count)))
    assert_array_equal(np.sort(slices, axis=0).T, [np.arange(count)] * 3)


def test_a_longer_sobol_design_extends_a_shorter():
    assert_array_equal(sobol_design(MIXED, 21, 4)[:7], sobol_design(MIXED, 7, 4))


@pytest.mark.parametrize("make", [latin_hypercube, sobol_design, mipt_design])
def test_the_seed_decides_a_design(make):
    assert_array_equal(make(MIXED, 9, 1), make(MIXED, 9, 1))
    assert not np.isin(make(MIXED, 9, 1), make(MIXED, 9, 2)).any()


def test_mipt_picks_what_a_plain_search_would():
    pool, taken = design(4000, seed=1), design(5)
    for row in mipt_rows(pool, taken, 60):
        farthest = np.argsort(-cdist(pool, taken).min(axis=1))[:100]
        apart = np.abs(pool[farthest, None] - taken).min(axis=(1, 2)) > 0.5 / len(taken)
        assert row == farthest[apart.argmax()]
        taken = np.vstack([taken, pool[row]])


def test_mipt_tops_up_a_design_and_spreads_better_than_sobol():
    first = mipt_design(SQUARE, 50)
    whole = np.vstack([first, mipt_design(SQUARE, 78, 1, existing=first)])
    assert pdist(whole).min() > 2 * pdist(sobol_design(SQUARE, 128)).min()


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (lambda: Inputs([]), "no inputs"),
        (lambda: Inputs([(1, 0)]), r"input 0 is \(1, 0\)"),
        (lambda: Inputs([(0, 1), stats.norm(0, -1)]), "input 1 has no spread"),
        (lambda: sobol_design(SQUARE, -1), "count is -1"),
        (lambda: mipt_design(SQUARE, 3, existing=[[1, 2, 3]]), r"shape \(points, 2\)"),
    ],
)
def test_bad_input_is_refused_with_its_cause(action, cause):
    with pytest.raises(ValueError, match=cause):
        action()
