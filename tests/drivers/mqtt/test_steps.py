"""The MQTT driver against the emulated device, through a real broker."""

import asyncio
from contextlib import asynccontextmanager, contextmanager

import pytest

from hybridlab.drivers import Arming, DeviceInfo, Fault, Limits, LinkError, Refused, Tripped, new_test_id
from hybridlab.drivers.device import DeviceThread, Faults, emulated_device
from hybridlab.drivers.mqtt.connection import Connection
from hybridlab.drivers.mqtt.transport import MqttDriver, MqttTransport
from hybridlab.drivers.plant import Plant
from tests.brokers import KIND, BrokerProcess, publish, until
from tests.drivers.mqtt.proxy import Proxy
from tests.drivers.rigs import STIFFNESS, RecordingHardware, spring, step

TOPIC = "hybridlab/devices/bay1"
COMMANDS = f"{TOPIC}/commands"


@contextmanager
def device_at(broker, port=None):
    """Yields the places where its actuator has been."""
    hardware = RecordingHardware(Plant(spring()), Faults(), False, renews=False)
    device = emulated_device(DeviceInfo("bay 1", (Limits(),), emulated=True), hardware)
    with DeviceThread(device, MqttTransport(broker.login("bay1", port), TOPIC, device=True, timeout=60)):
        yield hardware.path


@asynccontextmanager
async def driver_at(broker, port=None, timeout=60):
    driver = MqttDriver(broker.login("controller", port), TOPIC, 60, timeout)
    try:
        await driver.connect()
        yield driver
    finally:
        await driver.close()


@pytest.fixture
def commands(monkeypatch):
    """All that any host has sent."""
    sent, send = [], Connection.send

    def recording(connection, payload):
        if connection.speaks == COMMANDS:
            sent.append(payload)
        send(connection, payload)

    monkeypatch.setattr(Connection, "send", recording)
    return sent


async def arm(driver, clock="lockstep", dt=0.01, watchdog=120):
    await driver.arm(Arming(new_test_id(), clock, dt, (Limits(),), watchdog=watchdog, bridge=watchdog))


def at(displacement):
    return pytest.approx([displacement, STIFFNESS * displacement], rel=1e-5)


async def test_real_time_where_the_round_trip_allows(broker):
    with device_at(broker):
        async with driver_at(broker) as driver:
            await arm(driver, "real-time", dt=0.25)
            for number in (1, 2, 3):
                assert await step(driver, 0.001 * number, 0.004) == at(0.001 * number)


async def test_a_retained_command_moves_nothing(lax_broker, commands):
    with device_at(lax_broker) as path:
        async with driver_at(lax_broker) as driver:
            await arm(driver)
            await step(driver, 0.02)
    assert path == pytest.approx([0, 0.02])
    await publish(lax_broker.login("controller"), COMMANDS, b"".join(commands), retain=True)
    with device_at(lax_broker) as path:
        # A device that is listening already cannot tell that a message is retained.
        await publish(lax_broker.login("controller"), COMMANDS, b"".join(commands), b"", retain=True)
        async with driver_at(lax_broker) as driver:
            assert not (await driver.status()).armed
    assert path == [0]


async def test_repeated_and_reordered_steps_advance_the_specimen_once(broker, commands):
    targets, frames = [0.001 * number for number in range(1, 9)], []
    with device_at(broker) as path:
        async with driver_at(broker) as driver:
            await arm(driver)
            for target in targets[:7]:
                await step(driver, target)
                frames.append(commands[-1])
            await publish(broker.login("controller"), COMMANDS, frames[6], frames[6], frames[5])
            assert await step(driver, targets[7]) == at(targets[7])
            await driver.stop()
            await publish(broker.login("controller"), COMMANDS, b"".join(commands), bytes(100_000))
            assert not (await driver.status()).armed
    assert path == pytest.approx([0, *targets])


async def test_a_second_controller_can_neither_move_nor_stop_the_first_ones_test(broker):
    with device_at(broker) as path:
        async with driver_at(broker) as first:
            await arm(first)
            async with driver_at(broker) as second:
                with pytest.raises(Refused, match="armed for another test"):
                    await arm(second)
                with pytest.raises(Tripped, match="not armed"):
                    await step(second, 0.05)
            assert await step(first, 0.001) == at(0.001)
    assert path == pytest.approx([0, 0.001])


async def test_a_broker_that_comes_back_refusing_logins_holds_the_test_and_is_named(broker):
    with device_at(broker) as path:
        async with driver_at(broker) as driver:
            await arm(driver)
            await step(driver, 0.001)
            broker.kill()
            await asyncio.to_thread(broker.start, ("bay1",))
            await until(lambda: "refused" in driver._transport.trouble.partition("(")[0])
            driver._timeout = 0.2
            with pytest.raises(LinkError, match="refused the login of 'controller'"):
                await step(driver, 0.002)
    assert path == pytest.approx([0, 0.001])


async def test_lockstep_goes_on_through_delay_and_cuts_where_real_time_is_refused(broker):
    with device_at(broker) as path, Proxy(broker.port) as line:
        async with driver_at(broker, line.port) as driver:
            line.delay = 0.005
            with pytest.raises(Refused, match=r"round trip .* send whole tests"):
                await arm(driver, "real-time", dt=0.001)
            await arm(driver)
            line.delay = 0.2
            assert await step(driver, 0.001) == at(0.001)
            # The target has arrived by then, and its reading is lost.
            asyncio.get_running_loop().call_later(0.3, line.cut)
            assert await step(driver, 0.002) == at(0.002)
            line.cut()
            line.delay = 0
            assert await step(driver, 0.003) == at(0.003)
    assert path == pytest.approx([0, 0.001, 0.002, 0.003]) and line.connections > 1


async def test_a_cut_that_outlasts_the_watchdog_ends_the_test(broker):
    with device_at(broker) as path, Proxy(broker.port) as line:
        async with driver_at(broker, line.port) as driver, driver_at(broker) as observer:
            await arm(driver, watchdog=0.5)
            line.delay = 1.0
            while (await observer.status()).fault != Fault.WATCHDOG:
                await asyncio.sleep(0.05)
            line.delay = 0
            with pytest.raises(Tripped, match="watchdog"):
                await step(driver, 0.001)
    assert path == [0]


@contextmanager
def stalling(broker, folder):
    """Yields a broker and a port. The embedded one always sets TCP_NODELAY, so a proxy stands in."""
    if KIND == "mosquitto":
        with BrokerProcess(folder, set_tcp_nodelay=None) as default:
            yield default, None
    else:
        with Proxy(broker.port, nagle=True) as line:
            yield broker, line.port


async def test_a_broker_that_holds_messages_back_is_detected_and_its_setting_named(broker, tmp_path, caplog):
    with stalling(broker, tmp_path) as (slow, port), device_at(slow, port) as path:
        async with driver_at(slow, port) as driver:
            with pytest.raises(Refused, match="set_tcp_nodelay true"):
                await arm(driver, "real-time", dt=0.02)
    assert "set_tcp_nodelay true" in caplog.text and path == [0]


async def test_a_device_that_is_not_there(broker):
    driver = MqttDriver(broker.login("controller"), TOPIC, 60)
    driver._connect_timeout = 0.2
    with pytest.raises(LinkError, match=r"gave no answer .* has this topic"):
        await driver.connect()
