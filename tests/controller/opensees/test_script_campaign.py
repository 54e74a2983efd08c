import json
import re

import numpy as np
import pytest

from hybridlab.controller.campaign import read_status
from hybridlab.controller.campaign.opening import stored_study
from hybridlab.controller.simulation import emulate, sweep
from hybridlab.controller.store import Folder
from hybridlab.controller.study import load_study, study_from_json
from hybridlab.substructures.errors import InputError
from tests.opensees_models import BRACE, oscillator, oscillator_table

MASS = {"mass": {"distribution": "uniform", "low": "6 t", "high": "12 t"}}


def test_a_campaign_runs_on_a_script_and_keeps_it(ops, cli, tmp_path):
    runs, out, points = tmp_path / "runs", tmp_path / "out", tmp_path / "points.csv"
    parts = {
        "before": f"open({str(runs)!r}, 'a').write('x')",
        "after": "return {'sway': sway, 'mass': test.parameters['mass']}",
    }
    table = oscillator_table() | {"parameters": MASS, "campaign": {"tests": 6}}
    table["specimens"]["brace"]["twin"] = "auto"
    study = oscillator(tmp_path, table, **parts)
    tests = cli("run", study, "--out", out, "--json").json["tests"]
    assert [test["status"] for test in tests] == ["completed"] * 6
    assert all(test["responses"]["sway"] == pytest.approx(test["responses"]["stroke"]) for test in tests)
    assert not any("failed" in warning for warning in read_status(out)["warnings"])

    table["responses"]["mass_as_given"] = {"returned": "ratio"}
    assert (
        "has no history that it can be computed from"
        in cli("run", oscillator(tmp_path, table, **parts), "--out", out).err
    )
    del table["responses"]["mass_as_given"]
    table["responses"]["force"] = {"peak": "force", "of": "brace"}
    assert (
        cli("run", oscillator(tmp_path, table, **parts), "--out", out, "--json").json["tests"][0][
            "responses"
        ]["force"]
        > 5e3
    )
    changed = cli("run", oscillator(tmp_path, table, before="pass"), "--out", out, "--tests", 7)
    assert changed.status == 2 and "physics has changed" in changed.err and "model.py" in changed.err

    (tmp_path / "model.py").unlink()
    points.write_text("mass [t]\n9\n")
    for command in (["status"], ["report"], ["export"], ["predict", points], ["next"]):
        assert cli(command[0], out, *command[1:]).status == 0
    kept = stored_study(Folder(out))
    assert "genericClient" in kept.opensees.sources["model.py"]
    with pytest.raises(InputError, match="stored copy, which is never run"):
        emulate(kept, kept.medians)
    assert runs.read_text() == "x" * 6
    first = Folder(out).tests[1]
    assert first.history.extras["returned.mass"] == pytest.approx(first.parameters["mass"] / 1e6)


def test_a_sweep_equals_single_tests_and_survives_a_point_without_a_result(ops, cli, tmp_path, caplog):
    study = oscillator(tmp_path, {"parameters": MASS}, during="if test.parameters['mass'] > 0.011: break")
    swept = sweep(load_study(study), {"mass": [7e3, 12e3]})
    assert "ended after 0 of 159 steps" in caplog.text and np.isnan(swept["sway"][1])
    single = cli("test", study, "--set", "mass=7 t", "--json").json["responses"]
    assert single == pytest.approx({name: values[0] for name, values in swept.items()}, rel=1e-12)


def test_a_check_predicts_with_the_script(ops, cli, tmp_path):
    study = oscillator(tmp_path)
    predicted = cli("check", study, "--json").json["demands"][0]["predicted"]
    assert predicted == pytest.approx(cli("test", study, "--json").json["responses"]["stroke"])


def test_a_study_that_is_sent_as_data_may_hold_no_script(tmp_path):
    sent = json.loads(json.dumps(load_study(oscillator(tmp_path)).to_json()))
    assert study_from_json(sent, trusted=True).to_json() == sent
    with pytest.raises(InputError, match="data only"):
        study_from_json(sent)


@pytest.mark.parametrize(
    ("written", "unit", "in_kip_and_inches"),
    [
        ("36 ksi", "Pa", 36.0),
        ("2 kip*s^2/in", "kg", 2.0),
        ("1 ft", "m", 12.0),
        ("3 kip/ft", "N/m", 0.25),
        ("10 kip*ft", "N*m", 120.0),
        ("20 in^4", "m^4", 20.0),
        ("5 %", "", 0.05),
        ("180 deg", "rad", np.pi),
        ("3 rad/sec", "rad/s", 3.0),
        ("2 kHz", "Hz", 2000.0),
        (7.5, "", 7.5),
    ],
)
def test_a_parameter_reaches_the_script_in_its_units(tmp_path, written, unit, in_kip_and_inches):
    table = oscillator_table(units={"length": "in", "force": "kip"})
    table["parameters"] = {"x": {"distribution": "lognormal", "median": written, "log_sd": 0.1}}
    study = load_study(oscillator(tmp_path, table))
    assert study.units["x"] == unit
    assert study.medians["x"] / study.opensees.units.size(unit) == pytest.approx(in_kip_and_inches)


def uniform(low, high, **more):
    return {"parameters": {"x": {"distribution": "uniform", "low": low, "high": high, **more}}}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"opensees": {"script": "model.py"}}, "opensees.units: this key is required"),
        (oscillator_table(units={"length": "kN", "force": "m"}), "opensees.units.length: .*wrong dimension"),
        (oscillator_table(script="absent.py"), "opensees.script: there is no file"),
        (oscillator_table(script="model.tcl"), "serve a Tcl model"),
        (oscillator_table(files=["../model.py"]), "opensees.files: .* in or below"),
        (oscillator_table(duration="3 s"), "opensees.duration: .*no .motion."),
        ({"structure": {"masses": [1.0]}}, "give one of .structure. and .opensees."),
        ({"integration": {"method": "alpha-os"}}, "picks its own integrator"),
        (
            {"responses": {"top": {"peak": "displacement", "of": 1}}},
            "responses.top: .*have the script return it",
        ),
        ({"specimens": {}}, "specimens: name a specimen"),
        ({"specimens": {"brace": {"between": [1, 3], "dofs": 2, "stiffness": 1, "emulator": BRACE}}}, "dofs"),
        (uniform("1 lb", "2 lb"), 'parameters.x: .*several meanings; add unit = "N" or unit = "kg"'),
        (uniform(30, "50 ksi"), "parameters.x: write a unit with every one"),
        (uniform(30, 50, unit="ksi"), "parameters.x: .*one of the SI units"),
    ],
)
def test_a_study_that_does_not_fit_its_model_is_refused(tmp_path, changes, message):
    with pytest.raises(InputError) as refusal:
        load_study(oscillator(tmp_path, changes))
    assert re.search(message, str(refusal.value)), refusal.value
