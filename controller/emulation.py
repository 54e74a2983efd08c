"""Plays the device ends of a rig, so that a test can be rehearsed over the real link."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from ..drivers import DeviceInfo, DriverError
from ..drivers.device import DeviceEnd, DeviceThread, EmulatedHardware, Faults, emulated_device
from ..drivers.plant import Plant
from ..drivers.serial import PseudoTerminal, serial_transport
from ..drivers.wire import Transport
from ..substructures.errors import InputError
from .rig import Mounting, Rig, Setup
from .rig.drivers import SerialSetup
from .rig.mqtt import MqttSetup
from .study import Study
from .study.fields import suggest

ROOM_TEMPERATURE = 20.0


@contextmanager
def play_devices(
    study: Study,
    rig: Rig,
    *,
    port: str | None = None,
    specimen: str | None = None,
    faults: Sequence[str] = (),
    ramps: bool = False,
    keep_specimen: bool = False,
) -> Iterator[dict[str, DeviceThread]]:
    """Within this context each wired specimen's device listens, in a thread of its own."""
    links = _links(study, rig, port, specimen)
    with ExitStack() as stack:
        try:
            threads = {
                mounting.name: DeviceThread(
                    _device(mounting, faults, ramps, keep_specimen), transport, polls=True
                )
                for mounting, transport in links
            }
            for thread in threads.values():
                stack.enter_context(thread)
        except (DriverError, ValueError) as error:
            raise InputError(str(error)) from error
        yield threads


def _links(
    study: Study, rig: Rig, port: str | None, specimen: str | None
) -> list[tuple[Mounting, Transport]]:
    if specimen is not None and specimen not in rig.specimens:
        raise InputError(f"--specimen: the rig has no '{specimen}'; {suggest(specimen, rig.specimens)}")
    links = [
        (mounting, transport)
        for mounting in rig.mount(study, study.point())
        if specimen in (None, mounting.name) and (transport := _transport(mounting.setup, port))
    ]
    if not links:
        raise InputError('there is no device to play; give a specimen driver = "serial" or "mqtt" in the rig')
    if port is not None and sum(isinstance(mounting.setup, SerialSetup) for mounting, _ in links) != 1:
        raise InputError('--port serves one specimen with driver = "serial"; choose it with --specimen')
    return links


def _transport(setup: Setup, port: str | None) -> Transport | None:
    if isinstance(setup, SerialSetup):
        return PseudoTerminal(setup.port) if port is None else serial_transport(port, setup.baud)
    return setup.device_transport() if isinstance(setup, MqttSetup) else None


def _device(mounting: Mounting, switches: Sequence[str], ramps: bool, keep_specimen: bool) -> DeviceEnd:
    setup, faults = mounting.setup, Faults()
    for switch in switches:
        faults.switch_on(switch)
    plant = Plant(
        mounting.laboratory_specimen(),
        setup.actuator and setup.actuator.build(),
        setup.sensors and setup.sensors.build(),
        mounting.seed,
        mounting.actuators,
    )
    extras = {setup.temperature.channel: ROOM_TEMPERATURE} if setup.temperature else {}
    identity = setup.identity or "hybridlab emulator"
    info = DeviceInfo(identity, mounting.limits, True, setup.calibration or "", extras=tuple(extras))
    hardware = EmulatedHardware(
        plant, faults if switches else None, ramps, not keep_specimen, list(extras.values())
    )
    return emulated_device(info, hardware)
