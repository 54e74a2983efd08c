import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hybridlab.emulators.laws import Law, LawSet, PythonLaws
from hybridlab.emulators.vector_math import exp, power

BOUC_WEN = {"alpha": 0.1, "k": 2.8, "n": 2.0, "gamma": 1.0, "beta": 3.0}
PATH = [0.1, 0.2, 0.4, 0.8, 0.6, 0.2, -0.2, -0.6, 0.0]
SC_VD = {"k1": 1e8, "k2": 5e6, "preload": 1e5, "unloading": 1 / 3, "gap": 5e-4, "c": 2e5}


def forces(name, parameters, path, velocity=None):
    return LawSet([Law(name, parameters)]).follow(path, velocity)[:, 0, 0]


def refine(path, pieces):
    return np.interp(np.arange(1, len(path) * pieces + 1) / pieces, np.arange(len(path) + 1), [0, *path])


def opensees_forces(ops, material, path):
    ops.wipe()
    ops.uniaxialMaterial(material[0], 1, *material[1:])
    ops.testUniaxialMaterial(1)
    return np.array([(ops.setStrain(float(u)), ops.getStress())[1] for u in path])


@given(st.floats(1e-30, 1e30), st.floats(0.1, 8))
def test_power_and_exp_match_the_standard_library(base, exponent):
    assert power(-base, exponent) == pytest.approx(base**exponent, rel=1e-11, abs=0)
    assert exp(-40 * exponent) == pytest.approx(math.exp(-40 * exponent), rel=1e-11, abs=0)


@pytest.mark.parametrize("pieces", [1, 3, 10, 1000])
def test_bouc_wen_gives_the_check_values_at_any_step(pieces):
    expected = [0.276693, 0.534736, 0.948686, 1.385302, 0.708955, -0.404482, -1.099847, -1.381152, 0.429050]
    found = forces("bouc-wen", BOUC_WEN, refine(PATH, pieces))[pieces - 1 :: pieces]
    np.testing.assert_allclose(found, expected, rtol=1e-3)


def test_a_yield_point_and_shape_give_the_same_law_as_beta_and_gamma():
    by_yield = {"alpha": 0.1, "k": 2.8, "n": 2.0, "yield_force": 1.4, "shape": 0.75}
    np.testing.assert_allclose(forces("bouc-wen", by_yield, PATH), forces("bouc-wen", BOUC_WEN, PATH))


def test_degradation_matches_finely_stepped_opensees(ops):
    found = forces("bouc-wen", BOUC_WEN | {"delta_a": 0.02, "delta_nu": 0.05, "delta_eta": 0.1}, PATH)
    material = ("BoucWen", 0.1, 2.8, 2.0, 1.0, 3.0, 1.0, 0.02, 0.05, 0.1)
    np.testing.assert_allclose(
        found, opensees_forces(ops, material, refine(PATH, 2000))[1999::2000], atol=1e-3
    )


def test_pinching_matches_finely_stepped_opensees(ops):
    path = [0.8, -0.8, 0.1, 1.0, 0.0, -0.3, -1.0, 0.2]
    pinched = BOUC_WEN | {"pinching": 0.8, "pinching_rate": 2.0, "pinching_level": 0.1}
    pinched |= {"pinching_width": 0.1, "pinching_widening": 0.02, "pinching_floor": 0.5}
    material = ("BWBN", 0.1, 2.8, 2.0, 1.0, 3.0, 1.0, 0.1, 0.8, 2.0, 0.1, 0.02, 0.5, 1e-10, 100)
    expected = opensees_forces(ops, material, refine(path, 2000))[1999::2000]
    np.testing.assert_allclose(forces("bouc-wen", pinched, path), expected, atol=5e-3)
    assert np.abs(forces("bouc-wen", BOUC_WEN, path) - expected).max() > 0.1


def test_sc_vd_gives_the_check_values():
    path = np.array([0.3, 1, 2, 10, 9.5, 5, 0.7, -4, -3.5, 0]) * 1e-3
    expected = np.array([0, 50, 102.5, 142.5, 92.5, 39.167, 20, -112.5, -62.5, 0]) * 1e3
    np.testing.assert_allclose(forces("sc-vd", SC_VD, path), expected, atol=0.5)
    np.testing.assert_allclose(forces("sc-vd", SC_VD, path, np.full(10, -0.1)), expected - 2e4, atol=0.5)


def test_bilinear_matches_opensees(ops):
    found = forces("bilinear", {"k": 2.8, "alpha": 0.1, "yield_force": 0.7}, PATH)
    np.testing.assert_allclose(found, opensees_forces(ops, ("Steel01", 0.7, 2.8, 0.1), PATH), atol=1e-12)


def test_a_loose_slider_crosses_its_play_unloaded_and_is_stronger_forwards():
    slider = {"k": 10.0, "yield_force": 2.0, "gap": 0.1, "asymmetry": 0.5}
    path = [0.1, 0.2, 1.0, 0.8, 0.6, 0.45, -1.0]
    assert forces("bilinear", slider, path) == pytest.approx([0, 1, 3, 1, 0, -0.5, -1], abs=1e-12)


@pytest.mark.parametrize(("hardening", "strength"), [(0.5, 4.0), (-0.5, 1.0)])
def test_a_slider_hardens_or_softens_with_its_largest_ductility(hardening, strength):
    slider = {"k": 10.0, "yield_force": 2.0, "hardening": hardening}
    assert forces("bilinear", slider, [0.2, 0.8, -0.3]) == pytest.approx([2.0, strength, -strength])


def test_peak_oriented_matches_opensees(ops):
    path = refine([3.0, -2.0, 4.0, -5.0, 6.0], 200)
    backbone = [1.0, 1.0, 1.0 + 1e-9, 50.0, 1.0 + 2e-9, 100.0]
    material = ["Hysteretic", *backbone, *(-each for each in backbone), 1.0, 1.0, 0.0, 0.0, 0.0]
    ours = forces("peak-oriented", {"k": 1.0, "yield_force": 1.0}, path)
    assert ours == pytest.approx(opensees_forces(ops, material, path), abs=1e-6)


def test_iwan_sliders_yield_in_turn():
    law = {"stiffnesses": [2.0, 1.0], "yield_displacements": [0.1, 0.5], "k": 0.5}
    np.testing.assert_allclose(forces("iwan", law, [0.05, 0.3, 1.0, 0.9]), [0.175, 0.65, 1.2, 0.85])


def test_damper_follows_its_power_law():
    found = forces("damper", {"c": 3.0, "exponent": 0.5}, [0, 0, 0], [4.0, 0.0, -0.25])
    np.testing.assert_allclose(found, [6.0, 0.0, -1.5])


def test_huge_zero_and_nan_steps_return():
    found = forces("bouc-wen", BOUC_WEN, [50.0, 50.0, 1e12, math.nan])
    np.testing.assert_allclose(found[:2], 0.1 * 2.8 * 50 + 0.9 * 2.8 * 0.5, rtol=1e-6)
    assert math.isfinite(found[2]) and math.isnan(found[3])


@given(st.floats(0, 5), st.floats(0, 50), st.floats(0, 5), st.floats(0, 1), st.floats(0.5, 6))
def test_an_exhausted_specimen_stays_finite_and_no_stronger(delta_a, delta_nu, delta_eta, pinching, n):
    law = {"k": 1.0, "yield_displacement": 1.0, "n": n, "pinching": pinching, "pinching_rate": 1.0}
    law |= {"delta_a": delta_a, "delta_nu": delta_nu, "delta_eta": delta_eta}
    assert np.abs(forces("bouc-wen", law, 5 * np.sin(0.3 * np.arange(1000)))).max() <= 1.001


@given(st.lists(st.floats(0.01, 2), min_size=2, max_size=20))
def test_a_lane_does_not_depend_on_its_neighbours(yields):
    law = {"k": 1.0, "n": 1.5}
    together = LawSet([Law("bouc-wen", law | {"yield_displacement": np.array(yields)})], lanes=len(yields))
    alone = forces("bouc-wen", law | {"yield_displacement": yields[0]}, PATH)
    np.testing.assert_allclose(together.follow(PATH)[:, 0, 0], alone, atol=1e-13)


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"beta": -3.0}, "without bound"), ({"gamma": -4.0}, "never yields"), ({"yield_force": 1.0}, "or else")],
)
def test_bouc_wen_parameters_that_cannot_work_are_refused(change, cause):
    with pytest.raises(ValueError, match=cause):
        LawSet([Law("bouc-wen", BOUC_WEN | change)])


def test_laws_act_along_their_directions():
    laws = [Law("elastic", {"k": 2.0}, along=[1, 0]), Law("elastic", {"k": 3.0}, along=[1, -1])]
    specimen = LawSet(laws, channels=2)
    np.testing.assert_allclose(specimen.stiffness[0], [[5, -3], [-3, 3]])
    np.testing.assert_allclose(specimen.force([1.0, 2.0]), [-1, 3])


def test_a_python_law_adds_to_built_in_ones_and_can_be_rolled_back():
    class Ratchet:
        farthest = 0.0

        def force(self, displacement, velocity):
            self.farthest = max(self.farthest, displacement)
            return self.farthest

    specimen = PythonLaws([(Ratchet(), None)], LawSet([Law("elastic", {"k": 10.0})]))
    assert specimen.force([1.0])[0] == 11
    saved = specimen.snapshot()
    specimen.force([5.0])
    specimen.restore(saved)
    assert specimen.force([0.0])[0] == 1
    specimen.reset()
    assert specimen.force([0.0])[0] == 0
