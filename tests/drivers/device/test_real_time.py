"""The device's clock, and missed deadlines. Every test runs on both device ends."""

import numpy as np
import pytest

from hybridlab.drivers import Fault, Limits, Tripped
from hybridlab.drivers.wire.messages import HEADER, READING
from tests.drivers.simulated import DT, swing

TICK = 0.001
PEAK_ACCELERATION = 2.0
BRAKING = 0.2 / 0.02


def acceleration(rig):
    return np.abs(np.diff(rig.path, 2)).max() / TICK**2


async def run(rig, steps):
    """Which steps missed their deadlines, and the largest error."""
    missed, worst = [], 0.0
    for step in steps:
        if await rig.step(*swing(step)):
            missed.append(step)
        worst = max(worst, abs(rig.measured[0, 0] - swing(step)[0]))
    return missed, worst


async def test_each_reading_belongs_to_the_instant_of_its_target(simulate):
    rig = simulate()
    await rig.arm("real-time")
    missed, worst = await run(rig, range(1, 101))
    assert (missed, rig.now) == ([], pytest.approx(100 * DT))
    assert worst < 5e-9
    assert rig.path == pytest.approx(swing(np.arange(1, 401) / 4)[0], abs=1e-7)


async def test_a_target_that_comes_within_its_step_is_met_on_time(simulate):
    rig = simulate()
    await rig.arm("real-time")
    for step in range(1, 50):
        assert await run(rig, [step]) == ([], pytest.approx(0, abs=5e-9))
        rig.wait(3 * TICK)
    assert acceleration(rig) < 1.2 * PEAK_ACCELERATION


async def test_displacements_alone_are_joined_by_straight_lines(simulate):
    rig = simulate()
    await rig.arm("real-time")
    for step in range(1, 6):
        await rig.step(0.001 * step)
    assert rig.path == pytest.approx(0.00025 * np.arange(1, 21), abs=1e-8)


async def test_a_step_that_the_tick_does_not_divide(simulate):
    rig = simulate()
    await rig.arm("real-time", dt=1 / 256)
    for _ in range(64):
        await rig.step(0.0)
    assert rig.now == pytest.approx(0.25)


async def test_a_short_gap_is_bridged_and_counted_and_the_clock_does_not_slip(simulate):
    rig = simulate()
    await rig.arm("real-time")
    await run(rig, range(1, 41))
    rig.wait(5 * DT)
    missed, worst = await run(rig, range(41, 81))
    assert (missed, rig.now) == ([41, 42, 43, 44, 45], pytest.approx(80 * DT))
    third_order = 0.02 * (10 * 5 * DT) ** 3 / 6
    assert worst == pytest.approx(third_order, rel=0.05)
    assert np.abs(np.diff(rig.path)).max() < 0.205 * TICK
    assert (await run(rig, [81]))[1] < 5e-9


async def test_a_long_gap_slows_and_holds_without_a_jump(simulate):
    rig = simulate()
    await rig.arm("real-time")
    await run(rig, range(1, 41))
    rig.wait(0.06)
    rig.assert_still()
    assert acceleration(rig) < 1.05 * BRAKING
    with pytest.raises(Tripped, match="late for longer"):
        await run(rig, range(41, 60))
    assert (await rig.driver.status()).step == 47


@pytest.mark.parametrize("way_out", ["stop", "hold", "close"])
async def test_stopping_at_speed_brakes(simulate, way_out):
    rig = simulate()
    await rig.arm("real-time")
    await run(rig, range(1, 41))
    await getattr(rig.driver, way_out)()
    rig.assert_still()
    assert acceleration(rig) < 1.05 * BRAKING
    assert rig.path[-1] - swing(40)[0] == pytest.approx(0.2 * 0.019 / 2, rel=0.01)


@pytest.mark.parametrize("host_dies", [False, True])
async def test_braking_begins_in_time_to_keep_within_the_stroke(simulate, host_dies):
    rig = simulate()
    await rig.arm("real-time", bridge=0.5, limits=(Limits(stroke=0.05),))
    with pytest.raises(Tripped, match="stroke"):
        for step in range(1, 100):
            await rig.step(0.8 * DT * step, 0.8)
            rig.wait(0.3 * host_dies)
    rig.wait(0.05)
    assert 0.048 < rig.path.max() <= 0.05


@pytest.mark.parametrize("target", [(0.005, 0.0), (0.001, 1.1)])
async def test_a_target_that_is_too_fast_is_not_followed(simulate, target):
    rig = simulate()
    await rig.arm("real-time")
    with pytest.raises(Tripped) as caught:
        await rig.step(*target)
    rig.wait(0.05)
    assert (caught.value.fault, set(rig.path)) == (Fault.VELOCITY, {0.0})


async def test_a_wild_acceleration_cannot_exceed_the_velocity_limit(simulate):
    rig = simulate()
    await rig.arm("real-time")
    await rig.send(0.0, 0.0, 1e30)
    rig.wait(0.1)
    assert np.abs(np.diff(rig.path)).max() <= 1.0001 * TICK


async def test_a_test_starts_from_where_the_actuator_is(simulate):
    rig = simulate(position=0.05)
    await rig.arm("real-time")
    await rig.step(0.0501)
    assert rig.path == pytest.approx([0.050025, 0.05005, 0.050075, 0.0501])


async def test_a_lost_reading_is_interpolated_and_counted(simulate):
    rig = simulate()
    await rig.arm("real-time")
    rig.drop = lambda message: HEADER.unpack_from(message)[::2] == (READING, 20)
    missed, worst = await run(rig, range(1, 41))
    assert missed == [20, 21]
    assert worst < 0.5 * PEAK_ACCELERATION * DT**2


async def test_a_bad_link_costs_deadlines_but_not_the_test(simulate):
    rig = simulate()
    await rig.arm("real-time")
    vars(rig.faults).update(corrupt=0.02, split=0.2, repeat=0.2, lose=0.02)
    missed, worst = await run(rig, range(1, 401))
    assert 10 < len(missed) < 100
    assert worst < 2e-4
    assert np.abs(np.diff(rig.path)).max() < 0.22 * TICK


async def test_a_device_that_overruns_says_so(simulate):
    rig = simulate()
    await rig.arm("real-time", dt=TICK)
    await rig.send(0.0)
    rig.tick(overrun=True)
    assert await rig.receive() is True


async def test_a_lagging_actuator_does_not_run_on_to_its_command_after_the_force_limit(simulate):
    rig = simulate()
    rig.hardware.lag = 0.96
    await rig.arm("real-time", limits=(Limits(force=1500),))
    with pytest.raises(Tripped, match=Fault.FORCE.meaning):
        await run(rig, range(1, 100))
    rig.wait(0.3)
    assert rig.path.max() > 0.018 and rig.hardware.position[0] < 0.0153
