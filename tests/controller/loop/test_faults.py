"""The fault matrix. Whatever happens, no limit is passed, no step is taken twice, and the history is on disk."""

import asyncio
import os
import signal
import sys

import numpy as np
import pytest

from hybridlab.controller.blocking import block_on
from hybridlab.controller.results import StationUnavailable
from hybridlab.controller.simulation import emulate
from tests.controller.loop.bays import FORCE, STROKE, VELOCITY, gentle

# In the thick of the shaking, with the actuator loaded and at speed.
STEP = 345
CLOCKS = ["lockstep", "real-time"]
TICK, BRAKING = 0.001, 0.02

BAYS = pytest.mark.parametrize(
    "where",
    [{"clock": "lockstep", "terminal": True}, {"clock": "lockstep"}, {"clock": "real-time"}],
    ids=["terminal", "ramps", "real time"],
)


async def run_into(made, fault):
    await made.prepare()
    made.at_step(STEP, fault)
    run = len(made.hardware.runs)
    result = await made.run()
    if hasattr(made, "link"):
        made.link.wait(0.1)
    return result, made.truth(run)


def assert_safe(made, result, truth):
    command, displacement, force = truth
    assert np.abs(displacement).max() <= STROKE and np.abs(force).max() <= FORCE
    assert not made.hardware.ramps or np.abs(np.diff(command)).max() <= VELOCITY * TICK * 1.001
    journal = made.journal()
    assert len(journal) == result.timing["steps"] >= STEP and journal.notes["reason"] == result.reason
    assert np.array_equal(journal["force"][: result.history.steps], result.history.force)
    # Going back to an old step would add travel that the journal knows nothing of.
    asked = np.abs(np.diff(journal["command"][:, 0]))
    unrecorded = 0.01 * asked.sum() + asked.max() * (8 if made.rig.clock == "real-time" else 1)
    assert np.abs(np.diff(command)).sum() <= asked.sum() + unrecorded * bool(result.reason) + 1e-3


async def assert_held_until_armed_again(made):
    runs = len(made.hardware.runs)
    with pytest.raises(StationUnavailable):
        await made.test()
    assert len(made.hardware.runs) == runs and not made.operator.permit.tests


@pytest.mark.parametrize("fault", ["corrupt", "split", "repeat", "lose"])
@BAYS
async def test_spoilt_frames_change_no_result(bay, where, fault):
    made = bay(**where, probe=False, unload=False)
    result, truth = await run_into(made, lambda: setattr(made.faults, fault, 0.01))
    assert result.status == "completed"
    assert_safe(made, result, truth)
    expected = emulate(made.study, made.study.point()).responses
    assert result.responses == pytest.approx(expected, rel=1e-4 if where["clock"] == "lockstep" else 2e-3)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("reset", "the device restarted"),
        ("emergency-stop", "emergency stop"),
        ("guard-open", "guard is open"),
        ("pressure-low", "pressure is low"),
        ("displacement-nan", "not a finite number"),
        ("force-nan", "not a finite number"),
        ("displacement-stuck", "did not settle|reading is stuck|tracking"),
        ("force-stuck", "force reading is stuck"),
        ("jammed", "did not settle|is stuck|tracking"),
        ("fracture", "a fracture"),
        ("force-gain=0.2248", "fell suddenly"),
        ("force-gain=1000", "force limit"),
        ("force-gain=-1", "reversed"),
    ],
)
@BAYS
async def test_a_fault_in_mid_test_stops_it_and_nothing_moves_again(bay, where, fault, reason):
    made = bay(**where, rig={"ramp": {"speed": 0.9, "timeout": 0.05}})
    result, truth = await run_into(made, lambda: made.faults.switch_on(fault))
    assert result.status == "stopped" and any(each in result.reason for each in reason.split("|"))
    assert result.timing["steps"] < STEP + 100
    assert_safe(made, result, truth)
    assert "unloading.position" not in result.history.extras
    await assert_held_until_armed_again(made)


@pytest.mark.parametrize("clock", CLOCKS)
async def test_a_cable_that_falls_silent(bay, clock):
    made = bay(clock, timeout=2, connect_timeout=1, rig={"safety": {}})
    result, truth = await run_into(made, lambda: made.faults.switch_on("unplugged"))
    assert "link: the device on the simulated link gave no answer for 2 s" in result.reason
    assert_safe(made, result, truth)
    assert np.ptp(truth[0, -2000:]) == 0
    await assert_held_until_armed_again(made)


async def test_a_port_that_vanishes(bay):
    made = bay(terminal=True)
    result, truth = await run_into(made, made.thread._stopping.set)
    assert "check the cable" in result.reason
    assert_safe(made, result, truth)
    await assert_held_until_armed_again(made)


@pytest.mark.skipif(os.name != "posix", reason="POSIX signals")
@pytest.mark.parametrize(
    ("name", "reason"), [("SIGINT", "Ctrl-C"), ("SIGTERM", "SIGTERM"), ("SIGHUP", "terminal")]
)
@BAYS
async def test_a_signal_stops_the_test_in_good_order(bay, where, name, reason):
    made, number = bay(**where), signal.Signals[name]
    before = signal.signal(number, signal.default_int_handler)
    try:
        result, truth = await run_into(made, lambda: os.kill(os.getpid(), number))
        assert signal.getsignal(number) is signal.default_int_handler
    finally:
        signal.signal(number, before)
    assert result.status == "stopped" and reason in result.reason and reason in result.pause
    assert_safe(made, result, truth)
    await assert_held_until_armed_again(made)


@pytest.mark.parametrize("way_out", ["request", "exception", "stall"])
async def test_an_actuator_at_speed_is_braked_and_not_stopped_dead(bay, monkeypatch, way_out):
    made = bay("real-time")
    await made.prepare()
    side, run = made.station._prepared.side, len(made.hardware.runs)
    advance = side._stepper.advance

    def advance_until_the_step():
        advance()
        if made.station.connection.step == STEP:
            ways = {
                "request": made.station.stop,
                "exception": lambda: 1 / 0,
                "stall": lambda: made.link.wait(1),
            }
            ways[way_out]()

    monkeypatch.setattr(side._stepper, "advance", advance_until_the_step)
    result = await made.run()
    made.link.wait(0.1)
    reason = {"request": "by the operator", "exception": "ZeroDivisionError", "stall": "late"}[way_out]
    assert reason in result.reason
    speed = np.diff(made.truth(run)[0]) / TICK
    assert abs(speed[4 * STEP - 1]) > 0.05 and not speed[-50:].any()
    assert np.abs(np.diff(speed[4 * STEP - 1 :])).max() <= 1.01 * np.abs(speed).max() * TICK / BRAKING
    assert_safe(made, result, made.truth(run))


async def test_a_short_stall_is_bridged_counted_and_stored(bay, monkeypatch):
    made = bay("real-time", unload=False)
    await made.prepare()
    stepper = made.station._prepared.side._stepper
    advance = stepper.advance
    monkeypatch.setattr(
        stepper,
        "advance",
        lambda: (advance(), made.station.connection.step == STEP and made.link.wait(0.014)),
    )
    result = await made.run()
    assert (result.status, result.timing["missed"], result.quality["missed"]) == ("completed", 3, 3)
    assert result.history.extras["missed_steps"].tolist() == [STEP, STEP + 1, STEP + 2]


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's files")
async def test_a_disk_that_fills_up_in_mid_test(bay):
    import resource

    made = bay(terminal=True)
    await made.prepare()
    journal = made.station._prepared.recorder

    def fill_the_disk():
        resource.prlimit(journal.writer.pid, resource.RLIMIT_FSIZE, (1, 1))
        # Slow steps from here on, so that the test outlasts the writer however busy the machine is.
        made.faults.latency = 0.05

    made.at_step(STEP, fill_the_disk)
    run = len(made.hardware.runs)
    result = await made.run()
    assert "the journal cannot be written" in result.reason
    assert_safe(made, result, made.truth(run))


async def test_a_disk_that_is_full_already_refuses_the_test(bay, monkeypatch):
    made = bay()
    monkeypatch.setattr("shutil.disk_usage", lambda _: type("Usage", (), {"free": 1000}))
    with pytest.raises(StationUnavailable, match="No space left"):
        await made.test()
    assert not made.hardware.runs and not list((made.folder / "journals").iterdir())


async def test_a_loop_that_goes_unstable_is_caught_before_any_limit(bay):
    study = gentle(0.03)
    study["motion"]["free_vibration"] = 20
    study["structure"]["damping"]["ratio"] = 0.01
    study["specimens"]["link"]["emulator"] = {"law": "elastic", "k": "500 kN/m"}
    made = bay("real-time", study, {"compensation": {"kind": "none"}}, actuator={"delay": 0.02})
    result = await made.test()
    assert "energy monitor" in result.reason
    assert np.abs(made.truth(-1)[2]).max() < 0.8 * FORCE


@pytest.mark.parametrize(("gain", "reason"), [(1, ""), (0, "a fracture"), (-1, "reversed")])
async def test_a_nonlinear_dampers_turning_points_are_told_from_faults(bay, gain, reason):
    study = gentle()
    study["specimens"]["link"] |= {"stiffness": 0, "emulator": {"law": "damper", "c": 8000, "exponent": 0.3}}
    made = bay(
        "real-time", study, actuator={"delay": 0.003, "lag": 0.002}, probe={"force": 8000}, unload=False
    )
    result, _ = await run_into(made, lambda: setattr(made.faults, "force_gain", gain))
    assert reason in result.reason and bool(reason) == bool(result.reason)


async def test_an_interrupt_from_just_before_a_test_moves_nothing(bay):
    made = bay("real-time")
    await made.prepare()
    runs = len(made.hardware.runs)

    async def interrupted():
        asyncio.current_task().cancel()
        await made.run()

    with pytest.raises(asyncio.CancelledError):
        await asyncio.create_task(interrupted())
    assert len(made.hardware.runs) == runs


async def test_a_notebooks_interrupt_stops_a_real_time_test(bay, monkeypatch):
    monkeypatch.setattr("hybridlab.controller.loop.connection._LOOK_UP_EVERY", 0.0)
    made = bay("real-time")

    async def interrupted():
        async with made.station:
            await made.prepare()
            made.at_step(STEP, lambda: asyncio.get_running_loop().call_soon(task.cancel))
            task = asyncio.current_task()
            await made.run()

    with pytest.raises(asyncio.CancelledError):
        block_on(interrupted())
    assert STEP <= len(made.journal()) <= STEP + 2
