"""Ramps, and the rule that no step is taken twice. Every test runs on both device ends."""

import numpy as np
import pytest

from hybridlab.drivers import Fault, Limits, LinkError, Ramp, Tripped
from hybridlab.drivers.wire.messages import HEADER, HOLD, READING, STATUS, TARGET, target_layout
from tests.drivers.simulated import STIFFNESS


def target(rig, step, displacement):
    return target_layout(1).pack(TARGET, rig.arming.test_id, step, displacement, 0.0, 0.0)


async def test_channels_ramp_together_in_a_straight_line(simulate):
    rig = simulate(channels=2, extras=("temperature",))
    await rig.arm()
    assert await rig.step([0.01, -0.005]) is False
    assert rig.measured == pytest.approx(np.outer([1, STIFFNESS], [0.01, -0.005]))
    assert rig.extras == [21.5]
    expected = np.outer(np.arange(1, 101) / 100, [0.01, -0.005])
    assert np.array(rig.hardware.commands) == pytest.approx(expected, abs=1e-8)


async def test_the_velocity_limit_bounds_the_ramp(simulate):
    rig = simulate()
    await rig.arm(ramp=Ramp(speed=np.inf), limits=(Limits(velocity=0.25),))
    await rig.step(0.01)
    assert np.diff(rig.path) == pytest.approx(0.25e-3, rel=1e-4)


async def test_a_slow_actuator_is_awaited_and_then_left_to_settle(simulate):
    errors = []
    for settle in (0.0, 0.05):
        rig = simulate()
        rig.hardware.lag = 0.9
        await rig.arm(ramp=Ramp(speed=0.1, tolerance=1e-4, settle=settle))
        await rig.step(0.005)
        errors.append(0.005 - rig.measured[0, 0])
    assert 0.9e-4 < errors[0] <= 1e-4
    assert errors[1] == pytest.approx(errors[0] * 0.9**50, rel=0.01)


@pytest.mark.parametrize(("average", "error"), [(0.0, 50.0), (0.02, 0.0)])
async def test_the_force_is_averaged(simulate, average, error):
    rig = simulate()
    rig.hardware.ripple = 50.0
    await rig.arm(ramp=Ramp(speed=0.1, average=average))
    await rig.step(0.001)
    assert abs(rig.measured[1, 0] - 100.0) == pytest.approx(error, abs=1e-3)


async def test_a_ramp_may_outlast_the_watchdog_and_the_time_out(simulate):
    rig = simulate()
    await rig.arm(ramp=Ramp(speed=0.001), watchdog=0.1)
    await rig.step(0.003)
    assert rig.now == pytest.approx(3.0, abs=0.01)


@pytest.mark.parametrize(
    ("displacement", "switches", "terms", "fault", "furthest"),
    [
        (0.11, {}, {}, Fault.STROKE, 0.0),
        (0.11, {}, {"limits": (Limits(stroke=1.0),)}, Fault.STROKE, 0.0),
        (-0.03, {}, {"limits": (Limits(stroke=0.02),)}, Fault.STROKE, 0.0),
        (np.nan, {}, {}, Fault.NOT_FINITE, 0.0),
        (1e300, {}, {}, Fault.NOT_FINITE, 0.0),
        (0.05, {}, {"limits": (Limits(force=1005.0),)}, Fault.FORCE, 0.0101),
        (0.05, {"jammed": True}, {"limits": (Limits(tracking=0.00205),)}, Fault.TRACKING, 0.0021),
        (0.001, {"jammed": True}, {"ramp": Ramp(timeout=0.1)}, Fault.NOT_SETTLED, 0.001),
        (0.05, {"force_nan": True}, {}, Fault.NOT_FINITE, 0.0001),
        (0.05, {"displacement_nan": True}, {}, Fault.NOT_FINITE, 0.0001),
    ],
)
async def test_limits_trip_and_hold(simulate, displacement, switches, terms, fault, furthest):
    rig = simulate(channels=2)
    await rig.arm(**terms | {"limits": terms.get("limits", (Limits(),)) * 2})
    rig.tick()
    vars(rig.faults).update(switches)
    with pytest.raises(Tripped) as caught:
        await rig.step([displacement, 0.0])
    assert (caught.value.fault, caught.value.channel) == (fault, 0)
    rig.assert_still()
    assert np.abs(rig.path).max() == pytest.approx(furthest, abs=1e-7)


async def test_a_repeated_step_gets_the_stored_answer_and_an_old_one_is_ignored(simulate):
    rig = simulate()
    await rig.arm()
    for step in range(1, 8):
        await rig.step(0.001 * step)
    rig.faults.force_gain = 2.0
    first, second, old = (rig.inject(target(rig, step, 0.05)) for step in (7, 7, 6))
    rig.assert_still()
    assert first == second
    assert (first[0][0], old[0][0]) == (READING, STATUS)
    assert np.frombuffer(first[0][-8:], "<f4") == pytest.approx([0.007, 700.0])


async def test_a_step_that_skips_ahead_trips(simulate):
    rig = simulate()
    await rig.arm()
    await rig.step(0.001)
    rig.inject(target(rig, 3, 0.05))
    rig.assert_still()
    assert (await rig.driver.status()).fault == Fault.SEQUENCE


async def test_a_hold_interrupts_a_ramp_and_only_the_host_resumes_it(simulate):
    rig = simulate()
    await rig.arm()
    await rig.driver.hold()
    await rig.send(0.01)
    stale_resume, repeated_target = rig.written[-2:]
    rig.wait(0.04)
    await rig.driver.hold()
    for frame in (stale_resume, repeated_target):
        await rig.write(frame)
    rig.inject(HEADER.pack(HOLD, rig.arming.test_id + 1, 999) + b"\x00")
    rig.assert_still()
    assert rig.path[-1] == pytest.approx(0.004)
    await rig.receive()
    assert rig.measured[0] == pytest.approx([0.01])


@pytest.mark.parametrize(
    "link",
    [{"corrupt": 0.2}, {"split": 1.0}, {"repeat": 1.0}, {"lose": 0.2}, {"latency": 0.4}, "all"],
    ids=str,
)
async def test_a_bad_link_changes_nothing_but_the_time(simulate, link):
    targets = np.random.default_rng(1).uniform(-0.001, 0.001, 12 if link == {"latency": 0.4} else 60)
    paths = []
    for switches in (
        {},
        dict.fromkeys(["corrupt", "split", "repeat", "lose"], 0.15) if link == "all" else link,
    ):
        rig = simulate(**switches)
        await rig.arm()
        for displacement in targets:
            await rig.step(displacement)
            assert rig.measured[:, 0] == pytest.approx([displacement, STIFFNESS * displacement], rel=1e-6)
        await rig.driver.stop()
        paths.append(rig.path[np.diff(rig.path, prepend=0.0) != 0])
    assert np.array_equal(*paths)


async def test_a_silent_cable_ends_in_an_error_and_a_held_actuator(simulate):
    rig = simulate()
    await rig.arm(watchdog=0.2, ramp=Ramp(speed=0.01))
    await rig.send(0.05)
    rig.faults.unplugged = True
    with pytest.raises(LinkError, match="no answer for 2 s"):
        await rig.receive()
    assert rig.path[-1] == pytest.approx(0.002, abs=2e-5)
    with pytest.raises(LinkError):
        await rig.driver.stop()
    rig.faults.unplugged = False
    await rig.driver.stop()
    rig.assert_still()


async def test_a_lagging_actuator_halts_where_it_is_at_the_force_limit(simulate):
    rig = simulate()
    rig.hardware.lag = 0.98
    await rig.arm(limits=(Limits(force=0.002 * STIFFNESS),))
    with pytest.raises(Tripped, match=Fault.FORCE.meaning):
        await rig.step(0.01)
    rig.wait(1.0)
    assert rig.hardware.position[0] == pytest.approx(0.002, abs=1e-4)
