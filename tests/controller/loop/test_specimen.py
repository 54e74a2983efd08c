"""A specimen remembers: damage, residual force, rests, and tests that must not run twice."""

import time

import numpy as np
import pytest

from hybridlab.controller.results import StationUnavailable
from hybridlab.emulators.laws import Law, LawSet
from tests.controller.loop.bays import FORCE


def slider():
    return LawSet([Law("bilinear", {"k": 5e5, "yield_force": 4e3})])


async def test_travel_and_energy_add_up_over_tests_and_sittings(bay):
    made = bay(ramps=False, serial_number="B-17")
    await made.test()
    second = await made.test()
    made.new_station()
    third = await made.test(carried=second.carried)
    _, displacement, force = np.hstack([made.truth(run) for run in range(len(made.hardware.runs))])
    assert third.specimens["link"] == {
        "serial_number": "B-17",
        "emulated": False,
        "tests": 3,
        "travel": pytest.approx(np.abs(np.diff(displacement)).sum(), rel=0.01),
        "energy": pytest.approx(np.trapezoid(force, displacement), rel=0.01),
    }


async def test_replace_waits_for_the_operator_and_a_new_serial_number(bay):
    made = bay(ramps=False, after_test="replace", serial_number="B-17")
    await made.test()
    runs = len(made.hardware.runs)
    for answers in ([], ["B-17"]):
        made.operator.answers = answers
        with pytest.raises(StationUnavailable, match="has been tested; replace it"):
            await made.test()
    made.operator.answers = ["B-18"]
    with pytest.raises(StationUnavailable, match="must be replaced"):
        await made.test()
    assert len(made.hardware.runs) == runs
    made.operator.armings = 1
    wear = (await made.test()).specimens["link"]
    assert (wear["serial_number"], wear["tests"]) == ("B-18", 1)


@pytest.mark.parametrize("clock", ["lockstep", "real-time"])
async def test_a_test_begins_where_the_actuator_is(bay, clock):
    made = bay(
        clock, specimen=slider(), position=[0.018, 0.01], rig={"compensation": {"kind": "none"}}, unload=False
    )
    history = (await made.test()).history
    assert made.truth(1)[0, :10] == pytest.approx(0.01, abs=1e-5)
    assert history.extras["actuator_position"] == pytest.approx(0.01 + history.target, abs=1e-6)


async def test_a_permanent_set_counts_against_the_stroke(bay):
    made = bay(specimen=slider(), position=[0.058, 0.05])
    result = await made.test()
    assert result.out_of_range and "stroke" in result.reason and not made.hardware.runs


async def test_excess_residual_force_pauses_and_is_unloaded_only_when_asked(bay):
    made = bay(ramps=False, unload={"travel": "0.01 mm"})
    result = await made.test()
    assert result.status == "completed" and "the unloading failed" in result.pause
    made = bay(ramps=False, position=0.002)
    made.tests = 1
    made.new_station(armings=2)
    with pytest.raises(StationUnavailable, match=r"a residual force of .* is left"):
        await made.test()
    assert made.never_moved
    made.operator.answers = ["yes"]
    assert (await made.test()).status == "completed" and abs(made.truth(0)[2, -1]) < 0.02 * FORCE


async def test_without_unloading_a_residual_force_pauses_the_campaign(bay):
    result = await bay(ramps=False, unload={"enabled": False, "residual_force": "10 N"}).test()
    assert result.status == "completed" and "residual force" in result.pause


async def test_a_rest_gates_the_next_test(bay):
    made, began = bay(ramps=False, rest=0.3), time.time()
    await made.test(carried={"ended": began})
    assert made.journal().notes["began"] >= began + 0.3


async def test_a_temperature_gates_the_next_test_and_is_logged(bay):
    made = bay(
        ramps=False,
        info={"extras": ("strain", "oil")},
        temperature={"channel": "oil", "below": 30, "timeout": 0.1},
    )
    made.hardware.extras[1] = 45.0
    made.link.wait(0.01)
    with pytest.raises(StationUnavailable, match="'oil' reads 45, and must fall to 30"):
        await made.test()
    assert made.never_moved


async def test_a_specimen_that_cools_is_waited_for(bay):
    made = bay(ramps=False, info={"extras": ("strain", "oil")}, temperature={"channel": "oil", "below": 30})
    made.hardware.extras[1] = 45.0
    made.link.wait(0.01)

    def cool(_):
        made.hardware.extras[1] = 25.0
        made.link.wait(0.01)

    made.operator.heard = cool
    extras = (await made.test()).history.extras
    assert set(extras["oil"]) == {25.0} and set(extras["strain"]) == {20.0}


async def test_a_test_that_has_run_is_recovered_and_never_run_again(bay):
    made = bay(ramps=False)
    result, runs = await made.test(), len(made.hardware.runs)
    made.new_station()
    with pytest.raises(StationUnavailable, match="not run again"):
        await made.run()
    recovered = await made.station.recover(made.request)
    assert (recovered.status, recovered.responses) == ("completed", result.responses)
    assert len(made.hardware.runs) == runs


async def test_a_guard_opened_during_the_unloading_question_cancels_the_arming(bay):
    made = bay(ramps=False, position=0.002)

    async def answer_from_the_bay(question):
        for opened in (True, False):
            made.faults.guard_open = opened
            made.link.wait(0.01)
        return "yes"

    made.operator.ask = answer_from_the_bay
    with pytest.raises(StationUnavailable, match=r"cancelled.*guard"):
        await made.test()
    assert made.never_moved


async def test_a_typed_serial_number_is_not_new_again_in_the_rig_file(bay):
    made = bay(ramps=False, after_test="replace", serial_number="B-18")
    wear = {"link": {"serial_number": "B-18", "stated": "B-17", "tests": 1}}
    with pytest.raises(StationUnavailable, match="has been tested; replace it"):
        await made.test(carried={"wear": wear})
    assert made.never_moved


async def test_a_trip_after_the_last_step_is_not_wiped_out_by_the_unloading(bay):
    made = bay(ramps=False)
    await made.prepare()
    side, runs = made.station._prepared.side, len(made.hardware.runs)

    async def visit_the_bay():
        for opened in (True, False):
            made.faults.guard_open = opened
            made.link.wait(0.01)

    side.close = visit_the_bay
    result = await made.run()
    assert result.status == "completed" and "guard" in result.pause
    assert len(made.hardware.runs) == runs + 1 and not made.operator.permit.tests
