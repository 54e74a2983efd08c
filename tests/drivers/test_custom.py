"""A lab's own driver or law, and the checks on them."""

import itertools
import sys
import threading

import numpy as np
import pytest

from hybridlab.drivers import Arming, DriverError, Fault, Limits, LinkError, Ramp, Refused, Tripped
from hybridlab.drivers.conformance import NotConforming, check_driver, check_law
from hybridlab.drivers.custom import as_driver, load_driver
from hybridlab.drivers.emulator import EmulatorDriver
from hybridlab.drivers.simple import SimpleDevice
from tests.brokers import until
from tests.drivers.rigs import spring, step

RAMP = Ramp(speed=0.1, timeout=0.05)


class Jack(SimpleDevice):
    period, timeout = 0.002, 30.0

    def __init__(self, stiffness=1e5):
        self.stiffness, self.position, self.moves = stiffness, 0.01, []

    def move(self, displacement):
        self.moves.append(displacement[0])
        self.position = displacement[0]

    def read(self):
        return self.position, self.stiffness * self.position


@pytest.fixture
async def armed():
    drivers = []

    async def arm(device, limits=None):
        drivers.append(driver := as_driver(device))
        await driver.connect()
        await driver.arm(Arming(1, "lockstep", 0.01, (limits or Limits(),), RAMP, watchdog=30))
        return driver

    yield arm
    for driver in drivers:
        await driver.close()


async def test_two_methods_make_a_conforming_driver():
    await check_driver(Jack(), Limits(), 0.001, RAMP)


async def test_it_is_ramped_and_limited_and_never_moved_unasked(armed):
    jack = Jack()
    driver = await armed(jack, Limits(force=1090))
    assert jack.moves == []
    with pytest.raises(Tripped, match=Fault.FORCE.meaning):
        await step(driver, 0.02)
    assert jack.moves == pytest.approx([0.0102, 0.0104, 0.0106, 0.0108, 0.011])


async def test_an_operator_may_move_the_actuator_between_tests(armed):
    jack = Jack()
    driver = await armed(jack)
    await driver.stop()
    jack.position = -0.03
    await driver.arm(Arming(2, "lockstep", 0.01, (Limits(),), RAMP, watchdog=30))
    await step(driver, -0.0296)
    assert jack.moves == pytest.approx([-0.0298, -0.0296])


async def test_its_interlocks_and_errors_reach_the_host(armed):
    jack = Jack()
    driver = await armed(jack)
    jack.guard_open = lambda: True
    with pytest.raises(Tripped, match="guard is open"):
        await step(driver, 0.02)
    jack.read = lambda: 1 / 0
    with pytest.raises(DriverError, match="class Jack failed: ZeroDivisionError"):
        while True:
            await driver.status()


async def test_a_method_that_hangs_meets_a_deadline():
    jack, release = Jack(), threading.Event()
    jack.timeout, jack.open = 0.1, release.wait
    with pytest.raises(LinkError, match="has not returned"):
        await as_driver(jack).connect()
    release.set()


class Unarmable(EmulatorDriver):
    async def stop(self):
        pass


class Forgetful(EmulatorDriver):
    async def receive(self, measured, extras):
        return False


def jack_with(**methods):
    jack = Jack()
    vars(jack).update(methods)
    return jack


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Jack(stiffness=-1e5), "check its sign"),
        (lambda: jack_with(move=lambda displacement: None), "did not settle"),
        (lambda: jack_with(read=lambda: (0.0,)), "gave 1 numbers"),
        (lambda: SimpleDevice(), "write read"),
        (lambda: Unarmable(spring()), "armed after stop"),
        (lambda: Forgetful(spring()), "must fill"),
    ],
)
async def test_the_check_finds_broken_drivers(make, message):
    with pytest.raises(NotConforming, match=message):
        await check_driver(make(), Limits(), 0.001, RAMP)


async def test_a_driver_is_loaded_from_beside_the_rig_file(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "bay_two.py").write_text("from tests.drivers.test_custom import Jack\nclass Other: ...")
    driver = load_driver("bay_two:Jack", {"stiffness": 200.0}, tmp_path)
    assert (await driver.connect()).identity == "Jack"
    assert (await driver.status()).force == (2.0,)
    await driver.close()
    for name, options, message in [
        ("bay_three:Jack", {}, "cannot import"),
        ("bay_two:Jill", {}, "cannot import"),
        ("bay_two:Jack", {"colour": 1}, r"colour.*check its options"),
        ("bay_two:Other", {}, "add the methods connect, arm"),
    ]:
        with pytest.raises(Refused, match=message):
            load_driver(name, options, tmp_path)


class Slider:
    def __init__(self):
        self.slip = 0.0

    def force(self, displacement, velocity):
        self.slip = min(max(self.slip, displacement - 0.01), displacement + 0.01)
        return 1e5 * (displacement - self.slip) + 50 * velocity


class Formula:
    def __init__(self, force):
        self.force = force


class Creeping(Slider):
    def force(self, displacement, velocity):
        self.slip += 1e-5
        return 1e5 * displacement + 1e3 * self.slip


def test_sound_laws_pass():
    law = Slider()
    check_law(law, 0.05)
    assert law.slip == 0
    check_law(Formula(lambda x, v: 500 + 1e5 * x), 0.05)


@pytest.mark.parametrize(
    ("law", "message"),
    [
        (Formula(lambda x, v: -x), "check its sign"),
        (Formula(lambda x, v: x - v), "check its sign"),
        (Formula(lambda x, v: [x, x]), "one finite number"),
        (Formula(lambda x, v: x if abs(x) < 1 else np.inf), "one finite number"),
        (Formula(lambda x, v, count=itertools.count(): x + next(count)), "copies"),  # noqa: B008
        (Formula(lambda x: x), "TypeError"),
        (Creeping(), "zero length"),
    ],
)
def test_the_check_finds_broken_laws(law, message):
    with pytest.raises(NotConforming, match=message):
        check_law(law, 0.05)


def test_the_check_finds_a_law_that_never_returns():
    release = threading.Event()
    with pytest.raises(NotConforming, match="return at once"):
        check_law(Formula(lambda x, v: release.wait() if np.isnan(x) else x), 0.05, timeout=0.2)
    release.set()


async def test_the_setpoint_follows_an_actuator_that_sags_without_pressure(armed):
    jack = Jack()
    driver = await armed(jack)
    await driver.stop()
    jack.pressure_low = lambda: True
    jack.read = lambda: (-0.01, 0.0)
    await until(lambda: jack.moves)
    assert jack.moves == pytest.approx([-0.009])
