import numpy as np
import pytest
from scipy.io import mmwrite, savemat
from scipy.signal import lsim
from scipy.sparse import coo_array

from hybridlab.controller.simulation import Stepper, emulate, replay, sweep
from hybridlab.controller.study import build_specimen, load_study
from hybridlab.substructures.errors import InputError
from tests.studies import SHAKING, build, two_masses, write

DAMPING = {"ratio": 0.05}


def responses(table):
    study = build(table)
    return emulate(study, study.point()).responses


def test_a_linear_structure_matches_its_exact_solution():
    mass = np.diag([2.0, 1.0])
    damping = np.array([[1.5, -0.1], [-0.1, 0.1]])
    stiffness = np.array([[400.0, -100], [-100, 100]])
    matrices = {"mass": mass.tolist(), "stiffness": stiffness.tolist(), "damping_matrix": damping.tolist()}
    peaks = {"top": {"peak": "displacement", "of": 2}, "felt": {"peak": "acceleration", "of": 2}}
    found = responses(
        two_masses(structure=matrices, specimens={}, parameters={}, responses=peaks, integration={})
    )
    inner = -np.linalg.solve(mass, np.hstack([stiffness, damping]))
    system = (
        np.vstack([np.eye(4)[2:], inner]),
        [[0], [0], [-1], [-1]],
        np.vstack([[0, 1, 0, 0], inner[1]]),
        np.zeros((2, 1)),
    )
    time = np.arange(0, 4, 0.001)
    _, exact, _ = lsim(system, np.interp(time, np.arange(301) * 0.01, [*SHAKING, 0]), time)
    np.testing.assert_allclose(list(found.values()), np.abs(exact).max(axis=0), rtol=3e-4)


def test_matrices_from_files_scaled_by_parameters_equal_springs(tmp_path):
    np.savetxt(tmp_path / "mass.csv", np.diag([8.0, 9.0]), delimiter=",")
    mmwrite(tmp_path / "first.mtx", coo_array(np.diag([1.0, 0.0])))
    savemat(tmp_path / "second.mat", {"K": np.diag([0.0, 1.0]), "other": np.eye(2)})
    stiffness = [
        {"file": "first.mtx", "scale": "$a"},
        {"file": "second.mat", "variable": "K", "units": "kN/m", "scale": 1000},
    ]
    structure = {"mass": {"file": "mass.csv", "units": "t"}, "stiffness": stiffness, "damping": DAMPING}
    table = two_masses(
        structure=structure, parameters={"a": {"distribution": "uniform", "low": 2e5, "high": 6e5}}
    )
    study = load_study(write(tmp_path / "study.toml", table))
    assert emulate(study, study.point()).responses == pytest.approx(responses(two_masses()), rel=1e-9)


def test_a_massless_node_is_condensed():
    table = two_masses()
    table["structure"]["masses"].append(0)
    table["structure"]["springs"][1:] = [
        {"between": [0, 3], "stiffness": 2e6},
        {"between": [3, 2], "stiffness": 2e6},
    ]
    del table["parameters"]["k2"]
    table["responses"] |= {
        "joint": {"peak": "displacement", "of": 3},
        "end": {"peak": "displacement", "of": 2},
    }
    found = responses(table)
    assert found["sway"] == pytest.approx(responses(two_masses())["sway"], rel=1e-9)
    assert found["joint"] == pytest.approx(found["end"] / 2)


def test_a_nonlinear_spring_acts_like_the_same_law_as_a_specimen():
    table = two_masses()
    table["structure"]["springs"].append(
        {"between": [1, 2], "law": table.pop("specimens")["link"]["emulator"]}
    )
    table["responses"]["elongation"] = {"peak": "deformation", "between": [1, 2]}
    assert responses(table) == pytest.approx(responses(two_masses()), rel=1e-9)


def test_a_specimen_with_two_channels_acts_like_its_parts():
    table = two_masses()
    law = table["specimens"]["link"]["emulator"] | {"along": [-1, 1]}
    frame = {"deformations": [{"1": 1}, {"2": 1}], "stiffness": [[5e5, -5e5], [-5e5, 5e5]], "emulator": law}
    table |= {
        "specimens": {"frame": frame},
        "responses": {"sway": {"peak": "deformation", "of": "frame", "channel": 1}},
    }
    assert responses(table)["sway"] == pytest.approx(responses(two_masses())["sway"], rel=1e-9)


def test_the_residual_is_where_the_structure_comes_to_rest():
    table = {
        "structure": {"masses": [1.0], "damping": {"ratio": 0.02}},
        "specimens": {
            "fuse": {
                "between": [0, 1],
                "stiffness": 100,
                "emulator": {"law": "bilinear", "k": 100, "yield_force": 2},
            }
        },
        "motion": {"acceleration": SHAKING.tolist(), "dt": 0.01},
        "responses": {"set": {"residual": "displacement", "of": 1}},
    }
    result = emulate(build(table), {})
    plastic = result.history.displacement[-1, 0] - result.history.force[-1, 0] / 100
    assert abs(result.history.force[-300:]).max() > 0.2
    assert result.responses["set"] == pytest.approx(abs(plastic), abs=1e-4)


def test_stepping_by_hand_replaying_and_sweeping_agree_to_round_off():
    table = two_masses()
    table["structure"]["springs"][0]["law"] = {"law": "damper", "c": 9e3, "exponent": 0.6}
    study = build(table)
    points = study.inputs.draw(70, 1)
    point = dict(zip(study.parameters, points[66], strict=True))
    stepper, forces = Stepper(study, point), []
    specimen = build_specimen(study.specimens["link"].emulator, point)
    for _ in range(stepper.steps):
        stepper.force[:] = specimen.force(*stepper.target[:2])
        forces.append(stepper.force[0])
        stepper.advance()
    whole = emulate(study, point)
    np.testing.assert_allclose(forces, whole.history.force[:, 0], atol=1e-6)
    assert replay(study, point, whole.history) == pytest.approx(whole.responses, rel=1e-11)
    assert {name: each[66] for name, each in sweep(study, points).items()} == pytest.approx(
        whole.responses, rel=1e-11
    )


def test_a_users_law_beside_the_study_gives_the_built_in_answer(tmp_path):
    (tmp_path / "my_spring.py").write_text(
        "class Spring:\n def __init__(self, k): self.k = k\n def force(self, u, v): return self.k * u\n"
    )
    own, built_in = two_masses(), two_masses()
    own["specimens"]["link"]["emulator"] = {"law": "my_spring:Spring", "options": {"k": 4e5}}
    built_in["specimens"]["link"]["emulator"] = {"law": "elastic", "k": 4e5}
    found = sweep(load_study(write(tmp_path / "study.toml", own)), {"k1": [4e5, 3e5]})
    assert found["sway"][0] == pytest.approx(responses(built_in)["sway"], rel=1e-10)
    with pytest.raises(InputError, match="may not name code"):
        build(own)


@pytest.mark.parametrize(
    "scaling", [{"pga": "0.3 g"}, {"scale": 2.0}, {"sa": {"value": "1 g", "period": 0.5}}]
)
def test_a_motion_is_scaled_as_asked(scaling):
    oscillator = {
        "masses": [1.0],
        "springs": [{"between": [0, 1], "stiffness": (4 * np.pi) ** 2}],
        "damping": DAMPING,
    }
    table = two_masses(
        structure=oscillator, specimens={}, parameters={}, responses={"sd": {"peak": "displacement", "of": 1}}
    )
    table["motion"] |= scaling
    peak = np.abs(Stepper(build(table), {}).ground).max()
    found = {
        "pga": peak / 9.80665 / 0.3,
        "scale": peak / 2 / np.abs(SHAKING).max(),
        "sa": responses(table)["sd"] * (4 * np.pi) ** 2 / 9.80665,
    }
    assert found[next(iter(scaling))] == pytest.approx(1, rel=3e-3)


def test_the_shape_of_a_synthetic_motion_may_be_uncertain():
    table = two_masses(motion={"synthetic": {"arias": 1, "duration": 2, "t_mid": 2, "frequency": "$f"}})
    table["parameters"]["f"] = {"distribution": "uniform", "low": "2 Hz", "high": "5 Hz"}
    study = build(table)
    swept = sweep(study, {"f": [2.0, 4.5]})["sway"]
    assert swept[1] == pytest.approx(emulate(study, study.point(f=4.5)).responses["sway"], rel=1e-10)
    assert swept[0] != pytest.approx(swept[1], rel=0.05)
