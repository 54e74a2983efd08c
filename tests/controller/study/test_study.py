import functools
import json
import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad

from hybridlab.controller.study import load_study, study_from_json
from hybridlab.controller.study.distributions import Distribution
from hybridlab.substructures.errors import InputError
from tests.studies import build, two_masses, write


def changed(key, value):
    table = two_masses()
    *path, last = (int(part) if part.isdigit() else part for part in key.split("."))
    functools.reduce(operator.getitem, path, table)[last] = value
    return table


PER_MILLIMETRE = {"distribution": "uniform", "low": "1 kN*s/mm", "high": "2 kN*s/mm"}
BAD = [
    ("structure.dampng", {}, "structure.dampng: unknown key; did you mean 'damping'"),
    ("structure.masses.0", "8 kN", r"structure.masses\[1\]: .*kN"),
    ("structure.masses.0", "8 ton", "ambiguous|ton"),
    ("structure.masses.1", -9000, r"masses\[2\]: must not be negative"),
    ("structure.masses.1", 0, "node 2 carries a specimen"),
    ("structure.masses.1", "$k1", "different dimensions|parameters.k1"),
    ("structure.springs.0.stiffness", "$k11", r"springs\[1\].stiffness: '\$k11' is not under .* 'k1'"),
    ("structure.springs.0.stiffness", 4e5, "parameters.k1: nothing uses it"),
    ("structure.springs.0.between", [0, 3], "no node 3"),
    ("structure.masses", ["8 t", "9 t", "1 t"], "nothing holds node 3"),
    ("structure.mass", ["8 t", "9 t"], "structure.mass: is a matrix; .* masses"),
    ("structure.influence", [], "structure.influence: is zero at every node"),
    ("structure.load", [0, 0], "structure.load: is zero at every node"),
    ("structure.damping_matrix", [[0, 0], [0, -1]], "node 2 has negative damping"),
    ("specimens.link", {"deformations": [{"0": 1.0}], "stiffness": 1}, "each channel names nodes"),
    ("specimens.link.stiffness", [[1, 5], [5, 1]], "negative in some direction"),
    ("specimens.link.twin", {"law": "mine:Law"}, "made of built-in laws"),
    ("structure.damping.ratio", 5, "five percent"),
    ("campaign.target_error", 3, "campaign.target_error: must be below 1; write five percent"),
    ("parameters.k1.low", "700 kN/m", r"parameters.k1: low \(700000\) must be below high"),
    ("parameters.k1.low", "2 m", "parameters.k1.low"),
    (
        "parameters.k1",
        {"distribution": "normal", "mean": 4e5, "sd": 2e5},
        "must not be negative.*low and high",
    ),
    ("parameters.k1", {"distribution": "normal", "mean": 4e5}, "takes mean and sd"),
    ("motion", {"file": "absent.AT2"}, "motion.file: there is no file .*absent.AT2"),
    ("specimens.link.emulator.law", "boucwen", "did you mean 'bouc-wen'"),
    ("specimens.link.emulator.beta", -550, "specimens.link.emulator: beta must not be negative"),
    ("specimens.link.emulator.gap", 0.1, "no such parameter"),
    ("specimens.link.emulator", {"law": "damper", "c": "2 kN*s/mm", "exponent": 0.3}, "force at 1 m/s"),
    ("specimens.link.emulator", {"law": "damper", "C": "2 kN*s/mm", "Exponent": 0.3}, "force at 1 m/s"),
    ("specimens.link.twin", {"law": "damper", "c": PER_MILLIMETRE, "exponent": 0.3}, "force at 1 m/s"),
    ("specimens.link.twin", {"law": "bouc-wen", "kk": 1}, r"specimens.link.twin\[1\].kk: unknown key"),
    ("specimens.link.emulator.k", 1e11, "would be unstable; take .* s or less"),
    ("specimens.link.damping", 1e7, "would be unstable"),
    ("integration.dt", 1e-9, "more than 20,000,000 steps"),
    ("responses.sway.of", "link", "needs a node number"),
    ("responses.elongation.of", "lnk", "did you mean 'link'"),
    ("responses.K1", {"peak": "displacement", "of": 1}, "share the column"),
    ("observations", {"swy": {"value": 1, "sd": 1}}, "did you mean 'sway'"),
    ("observations", {"sway": {"value": "1 kN", "sd": 1}}, "observations.sway.value"),
]


@pytest.mark.parametrize(("key", "value", "message"), BAD)
def test_a_fault_is_named_with_its_file_and_key(tmp_path, key, value, message):
    with pytest.raises(InputError, match=message) as caught:
        load_study(write(tmp_path / "study.toml", changed(key, value)))
    assert "study.toml: " in str(caught.value) and "\n" not in str(caught.value)


@pytest.mark.parametrize(("low", "high"), [(1, 4), (0.01, 1.2)])
def test_an_uncertain_damping_ratio_stays_below_one(low, high):
    table = changed("structure.damping.ratio", "$zeta")
    table["parameters"]["zeta"] = {"distribution": "uniform", "low": f"{low} %", "high": f"{high} %"}
    build(table)
    table["parameters"]["zeta"] |= {"low": low, "high": high}
    with pytest.raises(InputError, match=r'structure.damping.ratio: reaches .* "5 %"'):
        build(table)


def test_central_difference_is_refused_past_its_limit():
    table = changed("specimens.link.stiffness", 2e9)
    build(table)
    with pytest.raises(InputError, match=r'unstable.*use method = "kr-alpha"'):
        build(table | {"integration": {"dt": 0.004, "method": "central-difference"}})


def test_letter_case_and_a_byte_order_mark_change_nothing(tmp_path):
    path = write(tmp_path / "study.toml", two_masses())
    text = path.read_text()
    for word in ("structure", "between", "uniform", "bouc-wen", "deformation", "modal", "low"):
        text = text.replace(word, word.title())
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert load_study(path).to_json() == build(two_masses()).to_json()


def test_a_study_survives_json_and_then_names_no_file():
    stated = build(two_masses(observations={"sway": {"value": "5 cm", "sd": "1 mm"}})).to_json()
    assert study_from_json(json.loads(json.dumps(stated))).to_json() == stated
    with pytest.raises(InputError, match="may not name a file"):
        study_from_json(stated | {"motion": {"file": __file__}})


JUNK = st.recursive(
    st.one_of(
        st.booleans(), st.integers(-3, 3), st.floats(), st.sampled_from(["", "$k1", "1 m", "auto", "$"])
    ),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["k", "law", "of", "low"]), inner)
    ),
    max_leaves=4,
)


@given(
    st.sampled_from([key for key, _, _ in BAD] + ["structure", "specimens", "parameters", "responses"]), JUNK
)
def test_any_value_anywhere_is_taken_or_plainly_refused(key, value):
    try:
        assert build(changed(key, value)).steps > 1
    except InputError as error:
        assert str(error).startswith("the study: ")


@pytest.mark.parametrize("kind", ["normal", "lognormal"])
def test_mean_and_sd_are_those_of_the_variable(kind):
    marginal = Distribution(distribution=kind, mean=200.0, sd=30.0).marginal
    assert (marginal.mean(), marginal.std()) == pytest.approx((200, 30))


@pytest.mark.parametrize("kind", ["normal", "lognormal"])
def test_truncation_rescales_the_density_between_its_ends(kind):
    whole = Distribution(distribution=kind, mean=200.0, sd=30.0).marginal
    cut = Distribution(distribution=kind, mean=200.0, sd=30.0, low=180.0, high=260.0).marginal
    assert cut.support() == pytest.approx((180, 260))
    assert cut.pdf(210) == pytest.approx(whole.pdf(210) / quad(whole.pdf, 180, 260)[0])
    np.testing.assert_allclose(cut.cdf(cut.ppf([0.1, 0.7])), [0.1, 0.7])


def test_an_uncertain_power_law_damper_needs_an_unambiguous_unit_too():
    table = two_masses()
    table["specimens"]["link"]["emulator"] = {"law": "damper", "c": "$c", "exponent": 0.3}
    table["parameters"]["c"] = PER_MILLIMETRE
    with pytest.raises(InputError, match=r"parameters.c: .*force at 1 m/s"):
        build(table)
