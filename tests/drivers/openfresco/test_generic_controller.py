import asyncio
import socket
from contextlib import asynccontextmanager

import numpy as np
import pytest

from hybridlab.drivers import Arming, Fault, Limits, LinkError, Ramp, Refused, Tripped
from hybridlab.drivers.conformance import check_driver
from hybridlab.drivers.openfresco.driver import OpenFrescoDriver
from hybridlab.drivers.openfresco.link import Peer
from tests.opensees_models import Controller

LIMITS = Limits(stroke=0.1, velocity=1.0, force=1e4, tracking=0.01)
INCREMENT = 1e-3


def driver_of(controller, **peer):
    return OpenFrescoDriver(
        Peer("127.0.0.1", controller.port, length=1e-3, force=1e3, **peer), period=INCREMENT
    )


@asynccontextmanager
async def armed(controller, **peer):
    driver = driver_of(controller, **peer)
    try:
        channels = (await driver.connect()).channels
        await driver.arm(Arming(1, "lockstep", 0.01, (LIMITS,) * channels, Ramp(speed=1.0)))
        yield driver
    finally:
        await driver.close()


async def step(driver, *displacement):
    measured = np.empty((2, len(displacement)))
    await driver.send(np.outer([1, 0, 0], displacement))
    await driver.receive(measured, np.empty(0))
    return measured


async def test_it_conforms():
    with Controller(0.5, position=3.0) as controller:
        await check_driver(driver_of(controller), LIMITS, 0.002, Ramp(speed=1.0))


async def test_the_messages_are_openfrescos_and_moves_are_ramped_from_where_the_actuator_stands():
    with Controller(0.5, position=3.0) as controller:
        async with armed(
            controller, channels=2, measures=("displacement", "velocity", "force", "time")
        ) as driver:
            assert set(controller.commands) == {6}, "nothing may move before the first step"
            measured = await step(driver, 0.007, 0.001)
    assert controller.header == (2, 0, 0, 0, 0, 2, 2, 0, 2, 1, 256)
    assert controller.commands[2:] == [3, 6] * 4 + [99]
    assert np.array(controller.targets) == pytest.approx(np.array([[4, 2.5], [5, 2], [6, 1.5], [7, 1]]))
    assert measured == pytest.approx(np.array([[0.007, 0.001], [3500, 500]]))


@pytest.mark.parametrize(
    ("target", "fault", "furthest"),
    [(0.09, Fault.FORCE, 21), (0.11, Fault.STROKE, 0), (np.nan, Fault.NOT_FINITE, 0)],
)
async def test_a_limit_ends_the_ramp_and_disarms(target, fault, furthest):
    with Controller(0.49) as controller:
        async with armed(controller) as driver:
            with pytest.raises(Tripped) as trip:
                await step(driver, target)
            assert trip.value.fault == (await driver.status()).fault == fault
            with pytest.raises(Tripped, match="not armed"):
                await step(driver, 0.0)
    assert controller.position == pytest.approx(furthest)


async def test_a_stop_ends_a_ramp_and_leaves_no_stale_reply():
    with Controller(0.1) as controller:
        async with armed(controller) as driver:
            controller.answers.clear()
            await driver.send(np.array([[0.05], [0], [0]]))
            while not controller.targets:
                await asyncio.sleep(0.001)
            await driver.stop()
            controller.answers.set()
            await driver.status()
            controller.position = np.array([2.0])
            assert (await driver.status()).displacement == (0.002,)
    assert len(controller.targets) == 1


async def test_a_silent_or_lost_or_absent_controller_is_named():
    with Controller(0.1) as controller:
        controller.answers.clear()
        with pytest.raises(LinkError, match=r"did not answer within 0\.1 s"):
            await driver_of(controller, timeout=0.1).connect()
    with Controller(0.1) as controller:
        async with armed(controller) as driver:
            with pytest.raises(Refused, match="lockstep"):
                await driver.arm(Arming(2, "real-time", 0.01, (LIMITS,)))
            controller.hang_up()
            with pytest.raises(LinkError, match="closed the connection"):
                await step(driver, 0.001)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(LinkError, match="start it first"):
            await OpenFrescoDriver(Peer(*unheard.getsockname(), connect_timeout=0.1)).connect()


async def test_a_lagging_actuator_is_told_to_stay_where_it_reached_a_limit():
    with Controller(2.0, lag=0.8) as controller:
        async with armed(controller) as driver:
            with pytest.raises(Tripped, match=Fault.FORCE.meaning):
                await step(driver, 0.05)
    assert controller.targets[-2] > 8 and controller.targets[-1] == pytest.approx(controller.position)
    assert 5 < controller.position < 6
