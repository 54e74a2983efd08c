"""Who may move the actuator, and when. Every test runs on both device ends."""

from dataclasses import astuple

import numpy as np
import pytest

from hybridlab.drivers import Fault, Limits, LinkError, Ramp, Refused, Tripped
from hybridlab.drivers.wire import WireDriver
from hybridlab.drivers.wire.messages import HEADER, PRESSURE_LOW, STOP
from tests.drivers.simulated import LIMITS, STIFFNESS, swing

INTERLOCKS = ["emergency_stop", "guard_open", "pressure_low"]


async def test_the_handshake_describes_the_device(simulate):
    rig = simulate(channels=2, extras=("temperature", "Dehnung µm"))
    info = await rig.driver.connect()
    assert (info.identity, info.calibration, info.units, info.emulated) == ("bay 2", "cal-7", "m,N", False)
    assert info.extras == ("temperature", "Dehnung µm")
    assert [astuple(each) for each in info.limits] == [pytest.approx(astuple(LIMITS))] * 2


async def test_arming_says_where_the_actuator_is_and_moves_nothing(simulate):
    rig = simulate(position=0.03125)
    rig.wait(0.01)
    status = await rig.arm()
    rig.assert_still()
    assert status.armed
    assert (status.displacement, status.force) == ((0.03125,), (0.03125 * STIFFNESS,))
    assert set(rig.path) == {0.03125}


@pytest.mark.parametrize("switch", INTERLOCKS)
async def test_an_interlock_forbids_arming_and_is_remembered(simulate, switch):
    rig = simulate(**{switch: True})
    fault = Fault[switch.upper()]
    with pytest.raises(Refused, match=fault.meaning):
        await rig.arm()
    rig.tick()
    assert (await rig.driver.status()).interlock == fault
    setattr(rig.faults, switch, False)
    rig.tick()
    status = await rig.driver.status()
    assert (status.interlock, status.fault) == (Fault.NONE, fault)
    assert (await rig.rearm()).fault == Fault.NONE


@pytest.mark.parametrize("clock", ["lockstep", "real-time"])
@pytest.mark.parametrize("switch", INTERLOCKS)
async def test_an_interlock_halts_at_once_and_clearing_it_moves_nothing(simulate, switch, clock):
    rig = simulate()
    await rig.arm(clock)
    for step in range(1, 30):
        await rig.step(*swing(step))
    await rig.send(*swing(30))
    rig.tick()
    setattr(rig.faults, switch, True)
    rig.assert_still(0.01)
    with pytest.raises(Tripped, match=Fault[switch.upper()].meaning):
        await rig.receive()
    setattr(rig.faults, switch, False)
    await rig.write(rig.written[-1])
    rig.assert_still()
    assert not (await rig.driver.status()).armed


async def test_the_command_follows_an_actuator_that_sags_without_pressure(simulate):
    rig = simulate(position=0.02, pressure_low=True)
    rig.hardware.position = [-0.03125]
    rig.wait(0.01)
    rig.faults.pressure_low = False
    rig.assert_still()
    assert rig.hardware.position == pytest.approx([-0.03125 + 0.001])


@pytest.mark.parametrize(("offset", "furthest"), [(1e-4, 0.0201), (2e-3, 0.102)])
async def test_an_actuator_with_some_pressure_left_does_not_chase_its_offset(simulate, offset, furthest):
    rig = simulate(position=0.02)
    rig.hardware.offset, rig.hardware.stuck_switches = offset, PRESSURE_LOW
    rig.wait(0.5)
    assert rig.hardware.position == pytest.approx([furthest])


@pytest.mark.parametrize("clock", ["lockstep", "real-time"])
async def test_a_servos_offset_does_not_move_it_at_each_arming(simulate, clock):
    rig = simulate(position=0.02)
    rig.hardware.offset = 2e-4
    rig.wait(0.01)
    await rig.driver.connect()
    for _ in range(3):
        here = (await rig.rearm(clock)).displacement[0]
        await rig.step(here)
        await rig.driver.stop()
    assert rig.path == pytest.approx(0.02, abs=1e-8)


async def test_nothing_is_commanded_until_the_position_is_known(simulate):
    rig = simulate(position=0.03125, displacement_nan=True)
    with pytest.raises(Refused, match="not a finite number"):
        await rig.arm()
    rig.wait(0.01)
    assert not rig.hardware.commands
    rig.faults.displacement_nan = False
    rig.wait(0.01)
    assert set(rig.path) == {0.03125}


@pytest.mark.parametrize(
    "terms",
    [
        {"dt": 0.0},
        {"dt": np.nan},
        {"clock": "real-time", "dt": 1e-6},
        {"watchdog": np.inf},
        {"watchdog": 0.0},
        {"bridge": -1.0},
        {"ramp": Ramp(speed=0.0)},
        {"ramp": Ramp(tolerance=np.nan)},
        {"ramp": Ramp(settle=1e300)},
        {"limits": (Limits(stroke=np.nan),)},
        {"limits": (Limits(force=-1.0),)},
        {"limits": (Limits(), Limits())},
    ],
    ids=str,
)
async def test_unworkable_terms_are_refused(simulate, terms):
    with pytest.raises(Refused, match="cannot work with"):
        await simulate().arm(**terms)


async def test_an_actuator_already_past_a_limit_is_not_armed(simulate):
    with pytest.raises(Refused, match="stroke limit was reached on channel 1"):
        await simulate(position=0.05).arm(limits=(Limits(stroke=0.04),))


async def test_a_second_host_can_neither_arm_nor_stop(simulate):
    rig = simulate()
    await rig.arm()
    other = WireDriver(rig)
    await other.connect()
    with pytest.raises(Refused, match="armed for another test"):
        await other.arm(type(rig.arming)(**vars(rig.arming) | {"test_id": 5}))
    await other.close()
    rig.inject(HEADER.pack(STOP, 5, 99))
    await rig.step(0.001)


@pytest.mark.parametrize("restart", [False, True])
async def test_replaying_a_whole_test_moves_nothing(simulate, restart):
    rig = simulate()
    await rig.arm()
    for target in (0.02, 0.0):
        await rig.step(target)
    recording = list(rig.written)
    await rig.driver.stop()
    await rig.rearm()
    await rig.driver.stop()
    rig.faults.reset = restart
    rig.wait(0.005)
    for frame in recording:
        await rig.write(frame)
        rig.assert_still(0.005)


async def test_a_test_id_is_good_for_one_arming(simulate):
    rig = simulate()
    await rig.arm(test_id=7)
    await rig.driver.stop()
    with pytest.raises(Refused):
        await rig.rearm(test_id=7)


async def test_a_dead_host_is_disarmed_by_the_watchdog(simulate):
    rig = simulate()
    await rig.arm(watchdog=0.2, ramp=Ramp(speed=0.01))
    await rig.send(0.05)
    rig.wait(0.21)
    rig.assert_still()
    assert rig.path[-1] == pytest.approx(0.002, abs=2e-5)
    with pytest.raises(Tripped, match="watchdog"):
        await rig.driver.heartbeat()


async def test_heartbeats_carry_a_pause(simulate):
    rig = simulate()
    await rig.arm(watchdog=0.2)
    await rig.driver.hold()
    for _ in range(5):
        rig.wait(0.15)
        await rig.driver.heartbeat()
    await rig.step(0.001)


@pytest.mark.parametrize("clock", ["lockstep", "real-time"])
async def test_a_restart_stops_the_test(simulate, clock):
    rig = simulate()
    rig.faults.at(20, reset=True)
    await rig.arm(clock)
    with pytest.raises(Tripped, match="restarted"):
        for step in range(1, 30):
            await rig.step(*swing(step))
    rig.assert_still()
    assert rig.path[-1] == pytest.approx(swing(20)[0])
    await rig.driver.stop()
    with pytest.raises(Tripped, match="restarted"):
        await rig.rearm()
    assert (await rig.arm()).armed


async def test_a_board_that_is_deaf_while_it_boots(simulate):
    rig = simulate(boot_time=2.0)
    await rig.arm()
    await rig.step(0.001)
    rig.faults.reset, rig.faults.boot_time = True, 3.0
    with pytest.raises(LinkError, match=r"emulator starting.*may have restarted"):
        await rig.step(0.002)
    assert rig.path.max() == pytest.approx(0.001)


async def test_another_version_is_refused_naming_both(simulate):
    with pytest.raises(Refused, match=r"version 2 of the wire protocol.*version 1"):
        await simulate(version=2).driver.connect()


@pytest.mark.parametrize("link", [{"latency": 0.016}, {"baud": 115_200}])
async def test_a_slow_link_is_refused_for_real_time_only(simulate, link):
    rig = simulate(**link)
    with pytest.raises(Refused, match=r"round trip .* takes .* ms.*only 1 ms; use a faster link"):
        await rig.arm("real-time", dt=0.001)
    assert not (await rig.driver.status()).armed
    await rig.rearm()
    await rig.step(0.001)
