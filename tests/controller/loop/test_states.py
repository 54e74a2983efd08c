"""The run states, and pausing."""

import asyncio
import os
import signal
from itertools import product

import numpy as np
import pytest

from hybridlab.controller.loop import Connection, Movement, State, Stopped, perform
from hybridlab.controller.loop.recording import Memory
from hybridlab.controller.loop.states import Event, IllegalTransition, after
from hybridlab.controller.rig import Rig
from hybridlab.controller.simulation import emulate
from tests.controller.loop.bays import gentle
from tests.studies import build

TABLE = """
         connect  arm    step     pause   resume   finish  stop     close
closed   ready    -      -        -       -        -       -        closed
ready    ready    armed  -        -       -        -       -        closed
armed    -        -      running  -       -        ready   stopped  closed
running  -        -      running  paused  -        ready   stopped  closed
paused   -        -      -        -       running  -       stopped  closed
stopped  -        -      -        -       -        -       -        closed
"""
MOVEMENT = Movement(0.004, 10)


def test_the_table_of_states():
    events, *rows = (line.split() for line in TABLE.strip("\n").splitlines())
    expected = {state: dict(zip(events, cells, strict=True)) for state, *cells in rows}
    for state, event in product(State, Event):
        if expected[state][event] == "-":
            with pytest.raises(IllegalTransition):
                after(state, event)
        else:
            assert after(state, event) == expected[state][event]


async def connected(rig, study):
    connection = Connection(rig)
    await connection.connect(rig.mount(study, study.point()))
    return connection


def step(connection, displacement):
    return connection.exchange(np.array([[displacement], [0.0], [0.0]]), np.zeros(1))


async def test_no_step_is_sent_outside_an_arming(bay):
    made = bay()
    connection = made.station.connection = await connected(made.rig, made.study)
    with pytest.raises(IllegalTransition):
        await step(connection, 0.001)
    async with connection.armed(MOVEMENT, Memory(connection.describe(MOVEMENT))):
        await step(connection, 0.0)
        assert connection.state is State.RUNNING
    with pytest.raises(IllegalTransition):
        await step(connection, 0.001)
    made.link.wait(0.1)
    assert connection.state is State.READY and made.never_moved


@pytest.mark.parametrize(
    ("clock", "target", "reason"),
    [
        ("lockstep", 0.1001, "stroke limit of 100 mm"),
        ("lockstep", np.nan, "not a finite number"),
        ("real-time", np.inf, "not a finite number"),
        ("real-time", 0.0041, "velocity limit of 1 m/s"),
    ],
)
async def test_a_bad_target_is_never_sent_even_by_a_model_that_ignores_the_stop(bay, clock, target, reason):
    made = bay(clock)
    connection = made.station.connection = await connected(made.rig, made.study)

    async def stubborn(connection):
        with pytest.raises(Stopped, match=reason):
            await step(connection, target)
        with pytest.raises(IllegalTransition):
            await step(connection, 0.001)

    recording = await perform(connection, MOVEMENT, stubborn)
    made.link.wait(0.1)
    assert recording.notes["reason"] and connection.state is State.STOPPED and made.never_moved


async def test_a_trial_step_tells_the_force_and_leaves_no_trace(bay):
    study = build(gentle())
    rig = Rig.model_validate({"specimens": {"link": {"driver": "emulator", "angle": 0.5, "count": 2}}})
    target, tried, taken = np.array([[0.02], [0.0], [0.0]]), np.ones(1), np.ones(1)

    async def drive(connection):
        for size in (3.0, 1.0):
            await connection.trial(size * target, tried)
        await connection.exchange(target, taken)

    assert len(await perform(await connected(rig, study), MOVEMENT, drive)) == 1
    assert tried == pytest.approx(taken) and taken > 1000
    made = bay()
    made.station.connection = await connected(made.rig, study)
    assert "takes no trial steps" in (await perform(made.station.connection, MOVEMENT, drive)).notes["reason"]


async def until_paused(made):
    while made.station.connection.state is not State.PAUSED:
        await asyncio.sleep(0.001)


@pytest.mark.parametrize("by_key", [False, True])
async def test_a_lockstep_test_goes_on_from_its_last_acknowledged_step(bay, by_key):
    made = bay(terminal=True, probe=False, unload=False)
    await made.prepare()
    press = lambda: os.kill(os.getpid(), signal.SIGTSTP)  # noqa: E731
    made.at_step(345, press if by_key else made.station.pause)
    running = asyncio.create_task(made.run())
    await until_paused(made)
    steps = made.station.connection.step
    while len(made.journal()) < steps:
        await asyncio.sleep(0.05)
    assert 345 <= steps == made.station.connection.step < 900
    assert made.truth(-1)[1, -1] == pytest.approx(made.journal()["position"][-1, 0])
    (press if by_key else made.station.resume)()
    expected = emulate(made.study, made.study.point()).history.force
    assert (await running).history.force == pytest.approx(expected, abs=1e-5 * np.abs(expected).max())


@pytest.mark.parametrize(("event", "reason"), [("stop", "by the operator"), ("guard", "guard is open")])
async def test_a_paused_test_can_be_stopped_or_trip(bay, event, reason):
    made = bay(terminal=True)
    await made.prepare()
    made.at_step(345, made.station.pause)
    running = asyncio.create_task(made.run())
    await until_paused(made)
    steps = made.station.connection.step
    made.station.stop() if event == "stop" else made.faults.switch_on("guard-open")
    result = await running
    assert reason in result.reason and result.timing["steps"] == steps


async def test_a_slow_ramp_is_not_waited_for_after_a_stop(bay):
    made = bay(terminal=True, ramps=True, probe=False, rig={"ramp": {"speed": 1e-12}})
    await made.prepare()
    made.at_step(3, made.station.stop)
    assert "by the operator" in (await made.run()).reason


def test_a_real_time_test_cannot_pause(bay):
    with pytest.raises(ValueError, match="cannot pause"):
        bay("real-time").station.pause()
