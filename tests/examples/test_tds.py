"""The desorption example: its solver against independent answers, and the study at a small size."""

import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid

from benchmarks.tds_accuracy import worst_peak_error
from examples.tds import solver
from examples.tds.__main__ import main
from examples.tds.study import TWO_TRAPS, infer_traps


def diffusivity(kelvin):
    return np.exp(-2.75 * 293 / kelvin)


def test_the_peaks_are_those_of_a_finer_scheme():
    assert worst_peak_error() < 0.01


def test_without_traps_the_flux_is_the_fourier_series():
    kelvin = np.linspace(293, 400, 2001)
    spread = cumulative_trapezoid(diffusivity(kelvin), kelvin / 29.3, initial=0)
    series = np.exp(-np.outer(spread, (np.pi * np.arange(1, 40, 2)) ** 2)).sum(axis=1)
    exact = 4e-6 * diffusivity(kelvin) * series
    late = kelvin >= 320
    np.testing.assert_allclose(solver.spectra([-10, -10, -30, -30], kelvin[late])[0], exact[late], rtol=0.01)


def test_all_the_trapped_hydrogen_leaves_through_the_two_faces():
    kelvin = np.linspace(*solver.KELVIN_RANGE, 2000)
    flux = solver.spectra([-25, -30, -3, -2.5], kelvin)[0]
    assert 2 * np.trapezoid(flux, kelvin / 29.3) == pytest.approx(10**-3 + 10**-2.5, rel=0.005)


def test_traps_that_can_swap_give_two_equal_modes():
    def coarse(traps, kelvin):
        return solver.spectra(traps, kelvin, cells=10, steps=80)

    draws = infer_traps(coarse, 0.0, TWO_TRAPS, seed=1, effort="quick").samples
    assert (draws[..., 0] < draws[..., 1]).mean() == pytest.approx(0.5, abs=0.1)
    assert np.median(draws[..., :2].min(axis=2)) == pytest.approx(-35, abs=1)


def test_the_example_ends_in_pictures(tmp_path, capsys, monkeypatch):
    # So much noise leaves a broad posterior, on which a quick run converges.
    monkeypatch.setattr("examples.tds.__main__.EXPERIMENTS", [TWO_TRAPS._replace(stated_noise=1e-2)])
    main(["--points", "600", "--effort", "quick", "--out", str(tmp_path / "tds.html")])
    assert "80% region" in capsys.readouterr().out
    page = (tmp_path / "tds.html").read_text(encoding="utf-8")
    assert "Points that it has not seen" in page
    assert "90% band" in page
