import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

from hybridlab.controller.report.cells import cells_in_plane
from hybridlab.controller.report.thinning import rows_to_draw


@given(st.integers(1, 20_000), st.integers(1, 4), st.integers(50, 3000), st.integers(0, 99))
def test_thinning_is_bounded_and_keeps_the_ends_and_peaks(steps, count, most, seed):
    rng = np.random.default_rng(seed)
    signals = rng.standard_normal((steps, count)).cumsum(axis=0) * rng.integers(0, 2, count)
    rows = rows_to_draw(signals, most)
    assert len(rows) <= most + 2 * count and (np.diff(rows) > 0).all()
    assert (rows[0], rows[-1]) == (0, steps - 1)
    assert (np.ptp(signals[rows], axis=0) == np.ptp(signals, axis=0)).all()


def test_a_thinned_earthquake_keeps_its_shape():
    time = np.linspace(0, 40, 160_000)
    signal = time * np.exp(-time / 4) * (np.sin(9 * time) + 0.4 * np.sin(23 * time))
    signal[120_000] = 1.0
    rows = rows_to_draw(signal[:, None], 1500)
    assert 120_000 in rows
    error = np.abs(np.interp(time, time[rows], signal[rows]) - signal)[:110_000]
    assert error.max() < 0.03 * np.ptp(signal)


def test_thinning_survives_a_failed_sensor():
    signals = np.sin(np.arange(5000.0))[:, None]
    signals[-2:] = [[np.inf], [np.nan]]
    assert 100 < len(rows_to_draw(signals, 300)) <= 302


@given(st.integers(1, 60), st.integers(2, 8), st.integers(0, 99), st.booleans())
def test_cells_tile_the_plane_and_belong_to_their_nearest_point(count, dimensions, seed, on_a_grid):
    rng = np.random.default_rng(seed)
    points, through = rng.uniform(-0.1, 1.1, (count, dimensions)), rng.random(dimensions)
    # A grid has repeated points, and corners that four cells share.
    points = np.round(3 * points) / 3 if on_a_grid else points
    cells, areas = cells_in_plane(points, (0, dimensions - 1), through), []
    for row, corners in cells.items():
        (x, y), centre = corners.T, through.copy()
        areas.append((x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2)
        centre[[0, -1]] = corners.mean(axis=0)
        assert np.linalg.norm(points[row] - centre) == pytest.approx(KDTree(points).query(centre)[0])
    assert sum(areas) == pytest.approx(1.0)
