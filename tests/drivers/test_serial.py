"""The serial driver against the emulated device, on real pseudo-terminals."""

import asyncio
import errno
import os
import subprocess
import sys
from contextlib import asynccontextmanager

import numpy as np
import pytest
import serial

from hybridlab.drivers import Arming, Fault, Limits, LinkError, Ramp, Refused, Tripped, new_test_id
from hybridlab.drivers.device import Faults
from hybridlab.drivers.serial import (
    DEFAULT_BAUD,
    PortableSerial,
    PseudoTerminal,
    SerialDriver,
    serial_transport,
)
from hybridlab.drivers.wire import WireDriver
from hybridlab.emulators.actuator import LagActuator
from hybridlab.emulators.laws import Law, LawSet
from tests.drivers.rigs import serial_rig, step

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs pseudo-terminals")

LAWS = [Law("bouc-wen", {"k": 1e5, "yield_displacement": 0.005}), Law("damper", {"c": 2e3})]


@asynccontextmanager
async def driver_on(port, transport=serial_transport):
    driver = WireDriver(transport(port), connect_timeout=30, timeout=30)
    try:
        yield driver
    finally:
        await driver.close()


async def arm(driver, clock="lockstep", dt=0.02, **terms):
    await driver.connect()
    return await driver.arm(Arming(new_test_id(), clock, dt, (Limits(),), **{"watchdog": 30} | terms))


async def until_disarmed(driver):
    while (status := await driver.status()).armed:
        await asyncio.sleep(0.02)
    return status


@pytest.mark.parametrize("transport", [serial_transport, PortableSerial])
@pytest.mark.parametrize("share", [0.0, 0.02])
async def test_each_test_gets_the_forces_of_a_fresh_law(tmp_path, transport, share):
    phase = np.linspace(0, 12, 60)
    path = 0.02 * np.sin(phase), 0.2 * np.cos(phase)
    expected = LawSet(LAWS).follow(*path).ravel()
    faults = Faults(corrupt=share, split=share, repeat=share, lose=share)
    with serial_rig(tmp_path, LawSet(LAWS), faults) as rig:
        for _ in range(2):
            async with driver_on(rig.port, transport) as driver:
                await arm(driver)
                forces = [(await step(driver, *target))[1] for target in zip(*path, strict=True)]
            assert forces == pytest.approx(expected, abs=1e-6 * np.abs(expected).max())


async def test_a_pseudo_terminal_opens_where_it_would_refuse_the_baud_rate(tmp_path, monkeypatch):
    import fcntl
    import termios

    def as_on_macos(descriptor, request, *rest, ioctl=fcntl.ioctl):
        if request == getattr(serial.serialposix, "TCSETS2", None):
            raise OSError(errno.ENOTTY, os.strerror(errno.ENOTTY))
        return ioctl(descriptor, request, *rest)

    monkeypatch.setattr(fcntl, "ioctl", as_on_macos)
    monkeypatch.delattr(termios, f"B{DEFAULT_BAUD}", raising=False)
    monkeypatch.setattr(serial.Serial, "BAUDRATE_CONSTANTS", {})
    with serial_rig(tmp_path, LawSet(LAWS)) as rig:
        with pytest.raises((OSError, ValueError)):
            serial.Serial(str(rig.port), DEFAULT_BAUD)
        async with driver_on(rig.port) as driver:
            assert (await arm(driver)).armed


async def test_real_time_shows_the_actuators_lag(tmp_path):
    with serial_rig(tmp_path, actuator=LagActuator(delay=0.01)) as rig:
        async with driver_on(rig.port) as driver:
            await arm(driver, "real-time", bridge=20)
            for number in range(1, 11):
                measured = await step(driver, 0.01 * 0.02 * number, 0.01)
    assert measured[0] == pytest.approx(0.01 * (0.2 - 0.01), rel=1e-4)


async def test_the_driver_feeds_the_watchdog_by_itself(tmp_path):
    with serial_rig(tmp_path) as rig:
        async with driver_on(rig.port) as driver:
            await arm(driver, watchdog=1.0)
            await asyncio.sleep(1.5)
            assert await step(driver, 0.001) == pytest.approx([0.001, 100])


async def test_a_cancelled_step_can_be_stopped(tmp_path):
    with serial_rig(tmp_path, ramps=True) as rig:
        async with driver_on(rig.port) as driver:
            await arm(driver, ramp=Ramp(speed=0.001))
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(step(driver, 0.1), 0.1)
            await driver.stop()
            status = await driver.status()
    assert not (status.armed or status.moving)
    assert status.displacement[0] == pytest.approx(rig.hardware.path[-1]) and rig.hardware.path[-1] < 0.1


async def test_a_killed_host_leaves_the_actuator_held(tmp_path):
    script = (
        "import asyncio, os, sys\n"
        "from hybridlab.drivers import *\n"
        "from hybridlab.drivers.serial import SerialDriver\n"
        "import numpy as np\n"
        "async def main(driver):\n"
        "    await driver.connect()\n"
        "    await driver.arm(Arming(1, 'lockstep', 0.01, (Limits(),), watchdog=0.5))\n"
        "    await driver.send(np.array([[0.1], [0], [0]]))\n"
        "    os.kill(os.getpid(), 9)\n"
        "asyncio.run(main(SerialDriver(sys.argv[1], timeout=30)))"
    )
    with serial_rig(tmp_path, ramps=True) as rig:
        assert subprocess.run([sys.executable, "-c", script, rig.port]).returncode == -9
        async with driver_on(rig.port) as driver:
            await driver.connect()
            status = await until_disarmed(driver)
    assert (status.fault, status.moving) == (Fault.WATCHDOG, False)
    assert max(rig.hardware.path) == pytest.approx(0.5 * Ramp.speed, rel=0.01)


@pytest.mark.parametrize("transport", [serial_transport, PortableSerial])
async def test_a_pulled_cable_is_named(tmp_path, transport):
    with serial_rig(tmp_path) as rig:
        async with driver_on(rig.port, transport) as driver:
            await arm(driver)
            rig.pull_cable()
            with pytest.raises(LinkError, match=r"lost port .*check the cable"):
                await step(driver, 0.001)


async def test_hidden_latency_is_refused_with_the_remedy(tmp_path):
    with serial_rig(tmp_path, faults=Faults(latency=0.016)) as rig:
        async with driver_on(rig.port) as driver:
            with pytest.raises(Refused, match="latency timer"):
                await arm(driver, "real-time", dt=0.001)


@pytest.mark.parametrize(
    ("switch", "expected"),
    [
        ("fracture@1", [0.002, 0]),
        ("force-gain=-1@1", [0.002, -200]),
        ("force_stuck@1", [0.002, 100]),
        ("displacement-stuck@1", [0.001, 200]),
        ("jammed@1", [0.001, 100]),
        ("force-nan@1", Fault.NOT_FINITE),
        ("displacement-nan@1", Fault.NOT_FINITE),
        ("emergency-stop@1", Fault.EMERGENCY_STOP),
        ("reset@1", Fault.RESET),
    ],
)
async def test_faults_switch_on_after_their_step(tmp_path, switch, expected):
    with serial_rig(tmp_path) as rig:
        rig.faults.switch_on(switch)
        async with driver_on(rig.port) as driver:
            await arm(driver)
            assert await step(driver, 0.001) == pytest.approx([0.001, 100])
            if isinstance(expected, Fault):
                with pytest.raises(Tripped, match=expected.meaning):
                    await step(driver, 0.002)
            else:
                assert await step(driver, 0.002) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("switch", "message"),
    [("loose=0.1", "try lose"), ("lose", "lose=NUMBER"), ("lose=2", "from 0 to 1"), ("reset@x", "@STEP")],
)
def test_a_mistyped_fault_is_explained(switch, message):
    with pytest.raises(ValueError, match=message):
        Faults().switch_on(switch)


async def test_ports_that_cannot_be_opened(tmp_path):
    (tmp_path / "file").write_text("data")
    with serial_rig(tmp_path) as rig:
        async with driver_on(rig.port) as driver:
            await driver.connect()
            for port in (rig.port, tmp_path / "missing", tmp_path / "file", "loop://"):
                with pytest.raises(LinkError, match="cannot open port"):
                    await SerialDriver(str(port)).connect()


async def test_a_port_with_nothing_behind_it(tmp_path):
    terminal = PseudoTerminal(tmp_path / "port")
    await terminal.open()
    with pytest.raises(LinkError, match=r"no answer for 0\.1 s; check that it is switched on"):
        await SerialDriver(str(tmp_path / "port"), connect_timeout=0.1).connect()
    await terminal.close()


async def test_a_pseudo_terminal_replaces_nothing_but_a_dead_link(tmp_path):
    first = PseudoTerminal(tmp_path / "port")
    await first.open()
    (tmp_path / "notes").write_text("keep")
    (tmp_path / "dead").symlink_to((tmp_path / "port").readlink().with_name("99999"))
    for name in ("port", "notes"):
        with pytest.raises(LinkError, match="cannot make a pseudo-terminal"):
            await PseudoTerminal(tmp_path / name).open()
    second = PseudoTerminal(tmp_path / "dead")
    await second.open()
    await second.close()
    await first.close()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["keep"]


async def test_closing_a_port_does_not_drop_dtr(tmp_path):
    import termios

    with serial_rig(tmp_path) as rig, os.fdopen(os.open(rig.port, os.O_RDONLY | os.O_NOCTTY)) as terminal:
        settings = termios.tcgetattr(terminal)
        settings[2] |= termios.HUPCL
        termios.tcsetattr(terminal, termios.TCSANOW, settings)
        async with driver_on(rig.port) as driver:
            await driver.connect()
        assert not termios.tcgetattr(terminal)[2] & termios.HUPCL
