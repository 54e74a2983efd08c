from dataclasses import replace

import numpy as np
import pytest

from hybridlab.controller.campaign import Campaign, predict, run_on
from hybridlab.controller.examples import EXAMPLES, example_study
from hybridlab.controller.sampling import sobol_design
from hybridlab.controller.simulation import emulate, sweep
from hybridlab.controller.study import load_study
from hybridlab.controller.twin import update_twins
from tests.controller.campaign.test_stations import STUDY, Bench
from tests.twins import BOUC_WEN, emulated_tests, study_with

POINTS = sobol_design(STUDY.inputs, 512, 7)


def run(folder, study, change=lambda result: result):
    with Campaign(folder, study) as campaign:
        while test := campaign.ask():
            campaign.tell(test.number, change(emulate(study, test.parameters)))
        return campaign.status()


def error(folder, study, response="elongation"):
    truth = sweep(study, POINTS)[response]
    return np.sqrt(np.mean((predict(folder, POINTS)[response] - truth) ** 2)) / np.ptp(truth)


def test_a_twin_of_another_family_beats_three_times_the_tests(tmp_path):
    twinned, plain = study_with(tests=8), study_with(False, tests=24)
    status, _ = run(tmp_path / "twin", twinned), run(tmp_path / "plain", plain)
    assert error(tmp_path / "twin", twinned) < error(tmp_path / "plain", plain)
    assert status["surrogates"]["elongation"][0]["twin"] and not status["warnings"]
    found, truth = predict(tmp_path / "twin", POINTS), sweep(twinned, POINTS)["elongation"]
    assert np.mean(np.abs(found["elongation"] - truth) < 1.645 * found["elongation_sd"]) > 0.7


def test_the_data_drop_a_twin_that_explains_nothing(tmp_path):
    def unrelated(result):
        return replace(result, responses=result.responses | {"sway": 1e-9 * result.parameters["k1"]})

    status = run(tmp_path, study_with(tests=10), unrelated)
    assert status["surrogates"]["elongation"][0]["twin"] and not status["surrogates"]["sway"][0]["twin"]
    assert predict(tmp_path, POINTS)["sway"] == pytest.approx(1e-9 * POINTS[:, 0], rel=0.01)


def test_a_resumed_campaign_is_the_same_and_an_own_family_is_declared(tmp_path):
    study = study_with("auto", tests=6)
    whole = run(tmp_path / "whole", study)
    for tests in range(1, 7):
        resumed = run(tmp_path / "resumed", study.with_tests(tests))
    assert all(resumed[key] == whole[key] for key in ("twins", "accuracy", "surrogates"))
    assert [test["prediction"] for test in resumed["tests"]] == [
        test["prediction"] for test in whole["tests"]
    ]
    assert "own family" in whole["warnings"][0]


def test_without_histories_there_is_a_plain_surrogate(tmp_path):
    status = run(tmp_path, study_with(tests=4), lambda result: replace(result, history=None))
    assert not status["twins"] and not status["warnings"] and not status["surrogates"]["sway"][0]["twin"]


def test_a_twin_that_cannot_be_emulated_costs_no_surrogate(tmp_path):
    status = run(tmp_path, study_with({"law": "elastic", "k": 1e11}, tests=4))
    assert "diverge" in status["warnings"][-1] and not status["surrogates"]["sway"][0]["twin"]


class Cracking(Bench):
    async def run(self, request):
        result = await super().run(request)
        force = result.history.force * (0.6 if request.number >= 7 else 1.0)
        return replace(result, history=replace(result.history, force=force))


async def test_a_surprise_pauses_a_physical_campaign_before_its_next_test(tmp_path):
    study, bench = study_with(BOUC_WEN, tests=9), Cracking()
    with Campaign(tmp_path, study) as campaign:
        outcome = await run_on(campaign, [bench])
        assert bench.ran[-1].number == 7 and "paused" in outcome.interruptions[0]
        assert bench.ran[-1].twin["link"][0]["name"] == "bouc-wen"
        assert "Test 7 surprised the twin" in campaign.status()["warnings"][0]
        campaign.withdraw(7, "a bolt had slipped")
        assert (await run_on(campaign, [Bench()])).clean and not campaign.status()["warnings"]


def test_a_target_stops_a_campaign_honestly_and_validation_is_kept_apart(tmp_path):
    study = study_with(tests=40, target_error=0.02, validation=3)
    status = run(tmp_path, study)
    held_out = [test["number"] for test in status["tests"] if test["purpose"] == "validation"]
    assert 10 <= len(status["learnt_from"]) < 30 and held_out == [
        test["number"] for test in status["tests"][-3:]
    ]
    assert not set(held_out) & {*status["learnt_from"], *status["twins"]["link"]["tests"]}
    assert all(error(tmp_path, study, response) < 0.02 for response in study.responses)


def test_repeated_points_do_not_meet_a_target(tmp_path):
    study = study_with(False, tests=30, target_error=0.02)
    run(tmp_path, study.with_tests(5))
    with Campaign(tmp_path, study) as campaign:
        for _ in range(8):
            test = campaign.repeat(1, "to see the scatter")
            campaign.tell(test.number, emulate(study, test.parameters))
        assert campaign.ask().purpose == "adaptive"


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_example_has_a_twin_that_differs_from_its_emulator(name):
    study = load_study(example_study(name))
    (twin,) = update_twins(study, emulated_tests(study, 2), {}, 1).values()
    assert not twin["own_family"] and 0.003 < twin["error"] < 0.03
