import time

import numpy as np
import pytest

from hybridlab.drivers import Arming, Fault, Limits, TrialDriver, Tripped
from hybridlab.drivers.conformance import check_driver
from hybridlab.drivers.emulator import EmulatorDriver
from hybridlab.emulators.actuator import LagActuator
from hybridlab.emulators.laws import Law, LawSet, PythonLaws
from hybridlab.emulators.sensor import Sensor
from tests.drivers.rigs import spring, step

YIELDING = [Law("bilinear", {"k": 1e5, "yield_displacement": 0.01}), Law("damper", {"c": 100.0})]


class Cubic:
    def force(self, displacement, velocity):
        return displacement**3 + velocity


def arming(clock="lockstep", **terms):
    return Arming(1, clock, 0.01, (Limits(),), **terms)


@pytest.mark.parametrize("actuator", [None, LagActuator(lag=0.01)])
async def test_it_conforms(actuator):
    await check_driver(EmulatorDriver(spring(), actuator), Limits(), 0.001)


@pytest.mark.parametrize("clock", ["lockstep", "real-time"])
async def test_the_specimen_remembers_until_it_is_renewed(clock):
    driver = EmulatorDriver(LawSet(YIELDING))
    await driver.arm(arming(clock))
    assert await step(driver, 0.03, 1.0) == pytest.approx([0.03, 1100])
    await driver.stop()
    assert (await driver.arm(arming(clock, fresh_specimen=False))).displacement == (0.03,)
    assert await step(driver, 0.02) == pytest.approx([0.02, 0], abs=1e-9)
    await driver.stop()
    assert (await driver.arm(arming(clock))).displacement == (0.0,)
    assert await step(driver, 0.005) == pytest.approx([0.005, 500])


async def test_a_trial_leaves_no_trace():
    driver, measured = EmulatorDriver(LawSet(YIELDING)), np.zeros((2, 1))
    assert isinstance(driver, TrialDriver)
    await driver.arm(arming())
    await driver.trial(np.array([[0.05], [0], [0]]), measured)
    assert measured[:, 0] == pytest.approx([0.05, 1000])
    assert await step(driver, 0.005) == pytest.approx([0.005, 500])


async def test_a_python_law_can_be_mounted():
    driver = EmulatorDriver(spring())
    driver.mount(PythonLaws([(Cubic(), None)], LawSet([])))
    await driver.arm(arming())
    assert await step(driver, 2.0, 0.5) == pytest.approx([2.0, 8.5])


async def test_channels_may_be_views_of_larger_arrays():
    laws = [Law("elastic", {"k": 1.0}, [1, 0]), Law("elastic", {"k": 10.0}, [0, 1])]
    driver, measured = EmulatorDriver(LawSet(laws, channels=2)), np.zeros((2, 3))
    await driver.arm(arming())
    await driver.send(np.arange(9.0).reshape(3, 3)[:, 1:])
    await driver.receive(measured[:, 1:], np.zeros(0))
    assert measured.tolist() == [[0, 1, 2], [0, 1, 20]]


@pytest.mark.parametrize(("clock", "true"), [("lockstep", 0.0052), ("real-time", 0.0039)])
async def test_only_real_time_feels_the_delay_and_both_the_sensors(clock, true):
    sensors = Sensor(resolution=0.001), Sensor()
    driver = EmulatorDriver(spring(), LagActuator(delay=0.01), sensors, log_true=True)
    assert (await driver.connect()).extras == ("true_displacement",)
    await driver.arm(arming(clock))
    measured, extras = np.zeros((2, 1)), np.zeros(1)
    for number in range(1, 5):
        await driver.send(np.array([[0.0013 * number], [0], [0]]))
        assert await driver.receive(measured, extras) is False
    assert (extras[0], *measured[:, 0]) == pytest.approx((true, round(true, 3), 1e5 * true))


async def test_a_paced_clock_counts_short_stalls_and_trips_on_long_ones(monkeypatch):
    now = iter(np.arange(0, 10, 0.001))
    monkeypatch.setattr(time, "perf_counter", lambda: next(now))
    driver, target, outputs = EmulatorDriver(spring(), paced=True), np.zeros((3, 1)), (np.zeros((2, 1)), [])
    await driver.arm(arming("real-time"))
    missed = []
    with pytest.raises(Tripped, match=Fault.LATE.meaning):
        for stall in (0, 0, 22, 0, 0, 0, 50):
            for _ in range(stall):
                next(now)
            await driver.send(target)
            missed.append(bool(await driver.receive(*outputs)))
    assert missed == [False, False, True, True, False, False]
