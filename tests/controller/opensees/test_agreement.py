"""Through genericClient, a model must give what OpenSees gives with the specimen inside it."""

import runpy
import shutil

import numpy as np
import pytest

from hybridlab.controller.campaign import run_test
from hybridlab.controller.study import load_study
from hybridlab.controller.study.timeline import ground_motion
from tests.opensees_models import BRACE, EXAMPLES, oscillator, oscillator_table
from tests.studies import SHAKING, write

pytestmark = pytest.mark.usefixtures("ops")

FRAME = """
import openseespy.opensees as ops
from frame import add_brace, build_frame, shake

def run(test):
    build_frame(40.0, 250e3)
    add_brace(test.ports["lower"])
    both_ways = "-dof", 1, 2
    ops.element("genericClient", 11, "-node", 3, 5, *both_ways * 2, "-server", test.ports["upper"], "-noRayleigh")
    return {{"roof": shake(test.ground, test.dt, test.steps, *{scheme})}}
"""
# Any emulated sensor makes the specimens follow the model as a physical one would.
REHEARSAL = {"driver": "emulator", "sensors": {}}


def frame_study(folder, scheme):
    shutil.copy(EXAMPLES / "frame.py", folder)
    (folder / "model.py").write_text(FRAME.format(scheme=scheme))
    brace = {"law": "bilinear", "k": "12 kN/mm", "alpha": 0.05}
    table = {
        "opensees": {"script": "model.py", "files": ["frame.py"], "units": {"length": "m", "force": "kN"}},
        "specimens": {
            "lower": {
                "between": [1, 2],
                "stiffness": "12 kN/mm",
                "emulator": brace | {"yield_force": "120 kN"},
            },
            "upper": {
                "between": [1, 3],
                "dofs": 4,
                "stiffness": "12 kN/mm",
                "emulator": brace | {"yield_force": "60 kN"},
            },
        },
        "motion": {"acceleration": SHAKING[50:].tolist(), "dt": 0.01, "scale": 2, "free_vibration": 0},
        "integration": {"dt": "5 ms"},
        "responses": {"roof": {"returned": "displacement"}, "force": {"peak": "force", "of": "lower"}},
    }
    return load_study(write(folder / "study.toml", table))


def in_process(ops, study, scheme, yield_stress=250e3):
    frame = runpy.run_path(EXAMPLES / "frame.py")
    frame["build_frame"](40.0, yield_stress)
    for tag, nodes, strength in ((10, (1, 3), 120.0), (11, (3, 5), 60.0)):
        ops.uniaxialMaterial("Steel01", tag, strength, 12e3, 0.05)
        ops.element("zeroLength", tag, *nodes, "-mat", tag, "-dir", 1)
    shaking, scale = ground_motion(study, {})
    roof = frame["shake"]((scale * shaking[:, 0]).tolist(), study.dt, study.steps - 1, *scheme)
    ops.wipe()
    return np.array(roof)


@pytest.mark.parametrize(
    ("scheme", "rehearsed"),
    [
        (("Linear", ("KRAlphaExplicit", 0.5)), False),
        (("Newton", ("Newmark", 0.5, 0.25)), False),
        (("Linear", ("CentralDifference",)), False),
        (("Linear", ("KRAlphaExplicit", 0.5)), True),
        (("Linear", ("KRAlphaExplicit_TP", 0.5)), True),
        (("Linear", ("NewmarkExplicit", 0.5)), True),
        (("Linear", ("CentralDifference",)), True),
    ],
)
def test_a_nonlinear_frame_gives_opensees_own_answer(ops, tmp_path, scheme, rehearsed):
    study = frame_study(tmp_path, scheme)
    rig = write(tmp_path / "rig.toml", {"specimens": dict.fromkeys(study.specimens, REHEARSAL)})
    result, _ = run_test(study, rig=rig if rehearsed else None)
    expected = in_process(ops, study, scheme)
    peak = np.abs(expected).max()
    assert (result.status, result.history.steps) == ("completed", study.steps), result.reason
    assert np.abs(result.history.extras["returned.roof"] - expected).max() < 1e-6 * peak
    assert result.responses["roof"] == pytest.approx(peak, rel=1e-6)
    assert result.responses["force"] > 125e3, "the brace must yield"
    assert np.abs(in_process(ops, study, scheme, 1e9) - expected).max() > 0.05 * peak, "and so must the frame"


def test_units_and_responses_match_the_built_in_structure(tmp_path):
    responses = {
        "stroke": {"peak": "deformation", "of": "brace"},
        "force": {"peak": "force", "of": "brace"},
        "left": {"residual": "deformation", "of": "brace"},
        "energy": {"dissipated": "energy", "of": "brace"},
    }
    shared = {"parameters": {"mass": {"distribution": "uniform", "low": "6 t", "high": "12 t"}}}
    shared["responses"] = responses
    scripted, _ = run_test(oscillator(tmp_path, shared))
    table = oscillator_table() | shared | {"structure": {"masses": ["$mass"]}}
    table["integration"]["method"] = "central-difference"
    del table["opensees"]
    own, _ = run_test(write(tmp_path / "own.toml", table))
    assert scripted.parameters == {"mass": 9000.0}
    assert scripted.responses == pytest.approx(own.responses, rel=1e-6)


def test_a_static_load_may_come_first(tmp_path):
    preload = """
        ops.timeSeries("Linear", 2)
        ops.pattern("Plain", 2, 2)
        ops.load(1, 2.0)
        ops.algorithm("Newton")
        ops.integrator("LoadControl", 0.25)
        ops.analysis("Static")
        assert ops.analyze(4) == 0
        ops.loadConst("-time", 0.0)
        ops.wipeAnalysis()
        ops.system("FullGeneral")
        ops.recorder("Element", "-file", "forces.txt", "-ele", 1, "force")
    """
    study = load_study(oscillator(tmp_path, preload=preload))
    result, _ = run_test(study)
    assert (result.status, result.history.steps) == ("completed", study.steps + 4), result.reason
    assert result.history.force[:5, 0] == pytest.approx([0, 500, 1000, 1500, 2000])
    assert result.history.extras["file.forces.txt"] == pytest.approx(result.history.force[5:] / 1e3, rel=1e-5)


@pytest.mark.parametrize("reset", ["", "ops.setTime(0.0)"])
def test_static_steps_that_leave_the_specimen_at_rest_are_no_steps_of_the_test(tmp_path, reset):
    preload = f"""
        ops.timeSeries("Linear", 2)
        ops.pattern("Plain", 2, 2)
        ops.load(1, 1e-4)
        ops.algorithm("Newton")
        ops.integrator("LoadControl", 0.25)
        ops.analysis("Static")
        assert ops.analyze(4) == 0
        ops.loadConst()
        {reset}
        ops.wipeAnalysis()
        ops.system("FullGeneral")
    """
    rig = write(tmp_path / "rig.toml", {"clock": "real-time", "specimens": {"brace": REHEARSAL}})
    study = load_study(oscillator(tmp_path, preload=preload, integrator=("KRAlphaExplicit", 0.5)))
    result, _ = run_test(study, rig=rig)
    assert (result.status, result.history.steps) == ("completed", study.steps), result.reason


def test_iterations_that_do_not_reverse_are_followed_and_kept(tmp_path):
    rig = write(tmp_path / "rig.toml", {"specimens": {"brace": REHEARSAL}})
    table = oscillator_table()
    table["specimens"]["brace"] |= {"stiffness": "2 kN/mm", "emulator": BRACE}
    study = load_study(oscillator(tmp_path, table, algorithm="Newton", integrator=("Newmark", 0.5, 0.25)))
    (followed, _), (tried, _) = run_test(study, rig=rig), run_test(study)
    assert (followed.status, followed.history.steps) == ("completed", study.steps), followed.reason
    assert len(followed.history.extras["iterations.force"]) > 1.5 * study.steps
    assert followed.history.target == pytest.approx(tried.history.target, abs=2e-5)
