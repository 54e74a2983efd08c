"""Whatever a script does, the test stops in good order and says why."""

import os
import re
import sys

import numpy as np
import pytest

from hybridlab.controller.store import Folder
from tests.opensees_models import Controller, oscillator, oscillator_table
from tests.studies import write

pytestmark = pytest.mark.usefixtures("ops")

NEWTON = {"algorithm": "Newton", "integrator": ("Newmark", 0.5, 0.25)}
STOPS = [
    ({"during": "1 / (step - 50)"}, r'model.py failed.*File "model.py", line \d+.*ZeroDivisionError', 51),
    ({"during": "if step == 50: __import__('ctypes').string_at(0)"}, "model.py crashed.*model.py", 51),
    ({"during": "if step == 50: break"}, "ended after 50 of 159 steps", 51),
    ({"during": "if step == 50: raise SystemExit"}, r"called exit\(\)", 51),
    ({"steps": "test.steps + 1"}, "goes on past the study's 159 steps", 160),
    ({"dt": "0.02"}, "a step of 0.02 s, but integration.dt is 0.01 s", None),
    ({"ground": "[0.0, 100.0]"}, "never used test.ground", 160),
    ({"after": "return {'swing': 1.0}"}, "must return the response 'sway', but returned 'swing'", 160),
    ({"after": "return {'sway': 'far'}"}, "no number or list of numbers", 160),
    ({"after": "return {'sway': {2: 0.03}}"}, "no number or list of numbers", 160),
    ({"after": "return {'sway': float('nan')}"}, "not a finite number", 160),
]


@pytest.mark.parametrize(("parts", "reason", "steps"), STOPS)
def test_a_fault_during_the_analysis_stops_the_test(cli, tmp_path, parts, reason, steps):
    ran = cli("test", oscillator(tmp_path, **parts), "--json")
    assert (ran.status, ran.json["status"]) == (3, "stopped")
    assert re.search(reason, ran.json["reason"], re.DOTALL), ran.json["reason"]
    assert "child.py" not in ran.json["reason"] and "sway" not in ran.json["responses"]
    assert steps in (None, ran.json["timing"]["steps"])


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"before": "ops.node("}, "SyntaxError"),
        ({"before": "import helpers"}, "No module named 'helpers'"),
        ({"before": "test.ground; return"}, r"made no genericClient element on test.ports\['brace'\]"),
    ],
)
def test_a_fault_while_the_model_is_built_is_bad_input(cli, tmp_path, parts, message):
    (tmp_path / "helpers.py").write_text("# Not listed under opensees.files, so no campaign would keep it.")
    ran = cli("test", oscillator(tmp_path, **parts))
    assert ran.status == 2 and re.search(message, ran.err), ran.err


def test_an_element_with_other_degrees_of_freedom_is_refused(cli, tmp_path):
    table = oscillator_table()
    table["specimens"]["brace"]["between"] = [1, 2]
    ran = cli("check", oscillator(tmp_path, table))
    assert ran.status == 2 and "its element has 1 degree(s) of freedom, not 2" in ran.err


def test_a_script_that_never_connects_is_ended(cli, tmp_path):
    ran = cli("test", oscillator(tmp_path, oscillator_table(start_timeout=0.3), before="while True: pass"))
    assert ran.status == 2 and "model.py hangs: opensees.start_timeout" in ran.err


@pytest.mark.parametrize(
    ("fault", "timeout", "reason"),
    [("__import__('time').sleep(600)", 1.5, "model.py hangs.*after 60 steps"), ("1 / 0", 30, "ZeroDivision")],
)
def test_a_physical_rig_holds_and_the_test_is_kept(cli, tmp_path, fault, timeout, reason):
    mark = tmp_path / "pid"
    # The first run is the prediction, which must pass for the rig to be armed.
    before = f"""
        import os, pathlib
        mark = pathlib.Path({str(mark)!r})
        again = mark.exists()
        mark.write_text(str(os.getpid()))
    """
    during = f"if again and step == 60: {fault}"
    study = oscillator(tmp_path, oscillator_table(timeout=timeout), before=before, during=during)
    with Controller(0.5) as controller:
        ran = cli("test", study, "--rig", controller.rig(tmp_path), "--arm", "--out", tmp_path / "out")
    assert ran.status == 3 and re.search(reason, ran.out, re.DOTALL), ran
    history = Folder(tmp_path / "out").tests[1].history
    assert history.steps == 61
    assert controller.position == pytest.approx(1e3 * history.target[-1]) and abs(controller.position) > 1
    if sys.platform != "win32":
        assert 'File "model.py", line' in ran.out
        with pytest.raises(ProcessLookupError):
            os.kill(int(mark.read_text()), 0)


def test_iterations_that_reverse_are_refused_before_anything_moves(cli, tmp_path):
    table = oscillator_table()
    table["specimens"]["brace"]["stiffness"] = "5 kN/m"
    study = oscillator(tmp_path, table, **NEWTON)
    assert cli("test", study).status == 0, "an emulator can take trials"
    with Controller(0.5) as controller:
        ran = cli("test", study, "--rig", controller.rig(tmp_path), "--arm", "--out", tmp_path / "out")
    assert ran.status == 2 and "an iteration would reverse 'brace'" in ran.err
    assert not controller.targets


def test_real_time_takes_one_movement_a_step(cli, tmp_path):
    brace = {"driver": "emulator", "sensors": {}}
    rig = write(tmp_path / "rig.toml", {"clock": "real-time", "specimens": {"brace": brace}})
    assert cli("test", oscillator(tmp_path), "--rig", rig, "--json").json["timing"]["steps"] == 160
    ran = cli("test", oscillator(tmp_path, **NEWTON), "--rig", rig)
    assert ran.status == 3 and "a real-time step is one movement" in ran.out


def test_the_rigs_limits_stop_the_model(cli, tmp_path):
    brace = {"driver": "emulator", "limits": {"stroke": "15 mm"}}
    rig = write(tmp_path / "rig.toml", {"specimens": {"brace": brace}})
    ran = cli("test", oscillator(tmp_path), "--rig", rig, "--out", tmp_path / "out")
    assert ran.status == 3 and "stroke limit" in ran.out
    assert 0.01 < np.abs(Folder(tmp_path / "out").tests[1].history.displacement).max() <= 0.015
