import asyncio
import sqlite3

import numpy as np
import pytest

from hybridlab.controller.campaign import Campaign, predict, read_status, run_campaign, run_test
from hybridlab.controller.learning import Learner
from hybridlab.controller.simulation import emulate, replay_signals, sweep
from hybridlab.controller.store import Folder
from hybridlab.substructures.errors import InputError
from tests.studies import build, two_masses


def outcomes(folder):
    return [(test["parameters"], test["responses"]) for test in read_status(folder)["tests"]]


def test_a_campaign_learns_the_response_and_its_statistics(tmp_path):
    table = two_masses(campaign={"tests": 30, "validation": 4})
    table["responses"]["sway"]["limit"] = "150 mm"
    study = build(table)
    assert run_campaign(study, tmp_path).clean
    points = study.inputs.draw(4000, 5)
    truth, status = sweep(study, points)["sway"], read_status(tmp_path)
    assert np.std(predict(tmp_path, points)["sway"] - truth) < 0.1 * truth.std()
    assert [test["purpose"] for test in status["tests"]] == 5 * ["starter"] + 21 * ["adaptive"] + 4 * [
        "validation"
    ]
    assert status["learnt_from"] == list(range(1, 27)) and status["validation"]["sway"]["error"] < 0.03
    estimates = status["estimates"]["sway"]
    assert estimates["mean"]["value"] == pytest.approx(truth.mean(), rel=0.02)
    assert estimates["quantiles"]["0.05"]["value"] == pytest.approx(np.quantile(truth, 0.05), rel=0.03)
    assert 0.05 < (truth > 0.15).mean() == pytest.approx(estimates["exceedance"]["value"], abs=0.03)


def test_a_campaign_in_two_sittings_is_the_same_campaign(tmp_path):
    study = build(two_masses())
    run_campaign(study, tmp_path / "whole")
    run_campaign(study, tmp_path / "parts", tests=6)
    run_campaign(study, tmp_path / "parts")
    run_campaign(study, tmp_path / "other", seed=2, tests=1)
    assert outcomes(tmp_path / "whole") == outcomes(tmp_path / "parts")
    assert outcomes(tmp_path / "other")[0] != outcomes(tmp_path / "whole")[0]


def test_other_physics_another_seed_and_a_second_writer_are_refused(tmp_path):
    run_campaign(build(two_masses()), tmp_path, tests=1)
    heavier = two_masses()
    heavier["structure"]["masses"][0] = "8.1 t"
    with pytest.raises(InputError, match=r"physics has changed.*structure.masses"):
        run_campaign(build(heavier), tmp_path)
    with pytest.raises(InputError, match="seed 1"):
        run_campaign(build(two_masses()), tmp_path, seed=9)
    with Campaign(tmp_path) as campaign:
        with pytest.raises(InputError, match="in use by another"):
            run_campaign(build(two_masses()), tmp_path)
        with pytest.raises(InputError, match="emulated campaign and takes no physical"):
            campaign.require_kind(physical=True)
    assert len(outcomes(tmp_path)) == 1


def test_a_new_response_is_computed_from_the_stored_histories(tmp_path):
    table = two_masses(campaign={"tests": 4})
    run_campaign(build(table), tmp_path)
    table["responses"] = {
        "felt": {"peak": "acceleration", "of": 2},
        "sway": {"peak": "displacement", "of": 2},
    }
    assert not run_campaign(build(table), tmp_path).finished
    for parameters, responses in outcomes(tmp_path):
        assert responses == pytest.approx(emulate(build(table), parameters).responses, rel=1e-9)
    assert list(predict(tmp_path, {"k1": [3e5]})) == ["felt", "felt_sd", "sway", "sway_sd"]


def test_a_failure_in_learning_loses_no_test(tmp_path, monkeypatch):
    monkeypatch.setattr(Learner, "learn", lambda *_: 1 / 0)
    run_campaign(build(two_masses()), tmp_path, tests=7)
    status = read_status(tmp_path)
    assert len(status["tests"]) == 7 and "ZeroDivisionError" in status["warnings"][0]
    monkeypatch.undo()
    run_campaign(build(two_masses()), tmp_path, tests=7)
    assert len(read_status(tmp_path)["learnt_from"]) == 7


def test_a_history_that_the_ledger_missed_is_taken_in(tmp_path):
    run_campaign(build(two_masses()), tmp_path, tests=1)
    before = outcomes(tmp_path)
    database = sqlite3.connect(tmp_path / "campaign.sqlite")
    with database:
        database.execute("DELETE FROM events WHERE kind = 'completed'")
    database.close()
    assert not outcomes(tmp_path)
    Campaign(tmp_path).close()
    assert outcomes(tmp_path) == before


def test_an_operator_can_withdraw_repeat_skip_and_annotate(tmp_path):
    study = build(two_masses(campaign={"tests": 6}))
    run_campaign(study, tmp_path)
    with Campaign(tmp_path, tests=7) as campaign:
        skipped = campaign.ask()
        campaign.skip(skipped.number, "too close to the wall")
        campaign.withdraw(2, "loose bolt")
        campaign.repeat(2, "bolt tightened")
        campaign.annotate(1, "squeaked")
    run_campaign(study, tmp_path, tests=7)
    tests = Folder(tmp_path).tests
    assert read_status(tmp_path)["learnt_from"] == [1, 3, 4, 5, 6, 8, 9]
    assert tests[8].parameters == tests[2].parameters and tests[2].history is not None
    assert tests[9].parameters != pytest.approx(skipped.parameters, rel=0.01) and tests[1].notes == [
        "squeaked"
    ]


@pytest.mark.parametrize("whole_curve", [False, True])
def test_observations_lead_back_to_the_parameters_that_made_them(tmp_path, whole_curve):
    study, truth = build(two_masses()), {"k1": 3.2e5, "k2": 1.2e6}
    result = emulate(study, truth)
    observations = {name: {"value": value, "sd": 3e-4} for name, value in result.responses.items()}
    if whole_curve:
        curve = replay_signals(study, truth, result.history)["elongation"][::10]
        noisy = curve + np.random.default_rng(1).normal(0, 5e-4, len(curve))
        observations = {
            "elongation": {"times": (0.04 * np.arange(len(curve))).tolist(), "values": noisy.tolist()}
        }
    run_campaign(study, tmp_path, tests=30)
    assert not run_campaign(build(two_masses(observations=observations)), tmp_path, tests=30).finished
    posterior = read_status(tmp_path)["posterior"]
    for name, value in truth.items():
        assert abs(posterior[name]["mean"] - value) < 3 * posterior[name]["sd"]
    assert posterior["k1"]["sd"] < (0.03 if whole_curve else 0.25) * truth["k1"]
    assert read_status(tmp_path)["warnings"] == []


def test_an_observation_that_nothing_reproduces_is_not_trusted(tmp_path):
    run_campaign(build(two_masses(observations={"sway": {"value": 38, "sd": "1 mm"}})), tmp_path)
    assert "misses the observed sway" in read_status(tmp_path)["warnings"][0]
    with pytest.raises(InputError, match=r"observations\.sway\.value: .*negative"):
        build(two_masses(observations={"sway": {"value": "-38 mm", "sd": "1 mm"}}))


def test_no_estimate_or_prediction_of_a_magnitude_is_negative(tmp_path):
    study = build(two_masses(responses={"left": {"residual": "deformation", "of": "link"}}))
    run_campaign(study, tmp_path)
    assert read_status(tmp_path)["estimates"]["left"]["quantiles"]["0.05"]["low"] == 0
    assert predict(tmp_path, study.inputs.draw(2000, 1))["left"].min() == 0


def test_columns_are_read_by_name_in_any_case_order_or_unit():
    class Frame:
        def keys(self):
            return ["k2", "k1"]

        def __getitem__(self, name):
            return {"k2": [1e6], "k1": [3e5]}[name]

    study = build(two_masses())
    expected = emulate(study, {"k1": 3e5}).responses["sway"]
    for points in ({"K1": [3e5]}, {"k1": ["300 kN/m"]}, {"k1": 300_000}, Frame(), [["300 kN/m", 1e6]]):
        assert sweep(study, points)["sway"] == pytest.approx([expected], rel=1e-9)
    for points, cause in [({"k1": [1], "K1": [2]}, "twice"), ({"k1": ["3 kg"]}, "k1"), ({"k3": [1]}, "k3")]:
        with pytest.raises(InputError, match=cause):
            sweep(study, points)


async def test_a_test_runs_from_inside_a_notebooks_loop():
    assert asyncio.get_running_loop().is_running()
    study = build(two_masses())
    result, folder = run_test(study, {"k1": "300 kN/m"})
    assert folder is None
    assert result.responses == pytest.approx(emulate(study, study.point(k1=3e5)).responses, rel=1e-11)


def test_a_posterior_beyond_the_tested_range_is_not_trusted(tmp_path):
    table = two_masses(parameters={"scale": {"distribution": "normal", "mean": 1, "sd": 0.1}})
    table["structure"]["springs"] = [{"between": [0, node], "stiffness": 4e5 * node} for node in (1, 2)]
    table["motion"] = table["motion"] | {"scale": "$scale"}
    sway = emulate(build(table), {"scale": 1.6}).responses["sway"]
    run_campaign(build(table | {"observations": {"sway": {"value": sway, "sd": 1e-3}}}), tmp_path)
    assert any("where no test gave a result" in each for each in read_status(tmp_path)["warnings"])
