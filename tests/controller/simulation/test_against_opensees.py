import numpy as np
import pytest

from hybridlab.controller.simulation import emulate, replay_signals
from tests.studies import SHAKING, build

STOREYS, MASS, STIFFNESS = 10, 2e4, 3e7
YIELDING = {"law": "bilinear", "k": 2e7, "yield_force": 6e4, "alpha": 0.05}
AT = (1, 4, 7)


def building(method="kr-alpha", dt=0.001, **structure):
    specimen = {"stiffness": 2e7, "emulator": YIELDING}
    return {
        "structure": {"building": {"storeys": STOREYS, "mass": MASS, "stiffness": STIFFNESS}} | structure,
        "specimens": {f"brace{at}": specimen | {"between": [at - 1, at]} for at in AT},
        "motion": {"acceleration": SHAKING.tolist(), "dt": 0.01, "free_vibration": 2},
        "integration": {"dt": dt, "method": method, "spectral_radius": 0.6},
        "responses": {
            "roof": {"peak": "displacement", "of": STOREYS},
            "drift": {"peak": "drift", "of": 4, "height": "3 m"},
            "shaking": {"peak": "acceleration", "of": STOREYS},
            "force": {"peak": "force", "of": "brace1"},
            "energy": {"dissipated": "energy", "of": "brace1"},
        },
    }


def opensees(ops, integrator, dt, steps, algorithm=("Linear",), damped=False):
    ops.wipe()
    ops.model("basic", "-ndm", 1, "-ndf", 1)
    ops.node(0, 0.0)
    ops.fix(0, 1)
    ops.uniaxialMaterial("Elastic", 1, STIFFNESS)
    ops.uniaxialMaterial("Steel01", 2, 6e4, 2e7, 0.05)
    for node in range(1, STOREYS + 1):
        ops.node(node, 0.0, "-mass", MASS)
        for material in (1, 2) if node in AT else (1,):
            ops.element(
                "zeroLength",
                100 * material + node,
                node - 1,
                node,
                "-mat",
                material,
                "-dir",
                1,
                "-doRayleigh",
                1,
            )
    if damped:
        first, _, third = np.sqrt(ops.eigen(3))
        ops.rayleigh(0.06 * first * third / (first + third), 0.0, 0.06 / (first + third), 0.0)
    ops.timeSeries("Path", 1, "-dt", 0.01, "-values", *SHAKING, 0.0)
    ops.pattern("UniformExcitation", 1, 1, "-accel", 1)
    ops.wipeAnalysis()
    ops.system("FullGeneral")
    ops.numberer("Plain")
    ops.constraints("Plain")
    ops.test("NormDispIncr", 1e-12, 50)
    ops.algorithm(*algorithm)
    ops.integrator(*integrator)
    ops.analysis("Transient")
    rows = [np.zeros(5)]
    for _ in range(steps - 1):
        assert ops.analyze(1, dt) == 0
        drift = (ops.nodeDisp(4, 1) - ops.nodeDisp(3, 1)) / 3
        shaking = ops.nodeAccel(STOREYS, 1) + ops.getLoadFactor(1)
        rows.append([ops.nodeDisp(STOREYS, 1), drift, shaking, ops.eleForce(201, 2), ops.nodeDisp(1, 1)])
    return np.transpose(rows)


RAYLEIGH = {"kind": "rayleigh", "ratio": 0.03, "modes": [1, 3]}


@pytest.fixture(scope="module")
def converged(ops):
    *signals, stretch = opensees(ops, ("Newmark", 0.5, 0.25), 0.0005, 10000, ("Newton",), damped=True)
    peaks = dict(zip(("roof", "drift", "shaking", "force"), np.abs(signals).max(axis=1), strict=True))
    assert peaks["force"] > 6e4
    return peaks | {"energy": np.trapezoid(signals[3], stretch)}


@pytest.mark.parametrize("method", ["kr-alpha", "mkr-alpha", "chen-ricles", "alpha-os", "central-difference"])
def test_ten_storeys_with_three_specimens_match_implicit_opensees(converged, method):
    assert emulate(build(building(method, damping=RAYLEIGH)), {}).responses == pytest.approx(
        converged, rel=0.005
    )


def test_a_few_modes_with_static_corrections_keep_the_answer(converged):
    found = emulate(build(building(damping=RAYLEIGH, modes=3)), {}).responses
    for name in ("roof", "drift", "force", "energy"):
        assert found[name] == pytest.approx(converged[name], rel=0.01)


def test_kr_alpha_is_opensees_to_round_off_at_a_coarse_step(ops):
    study = build(building("kr-alpha", 0.01))
    roof = replay_signals(study, {}, emulate(study, {}).history)["roof"]
    np.testing.assert_allclose(
        roof, opensees(ops, ("KRAlphaExplicit_TP", 0.6), 0.01, study.steps)[0], atol=1e-10
    )


def test_alpha_os_is_opensees_to_round_off_at_a_coarse_step(ops):
    study = build(building("alpha-os", 0.01))
    history = emulate(study, {}).history
    expected = opensees(ops, ("AlphaOS_TP", 0.75), 0.01, study.steps, ("Linear", "-initial"))[3]
    np.testing.assert_allclose(history.force[:, 0], expected, atol=1e-3)
