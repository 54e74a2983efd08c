"""An emulated rig on a pseudo-terminal, for any test that needs a device."""

from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from hybridlab.drivers import DeviceInfo, Limits
from hybridlab.drivers.device import DeviceThread, EmulatedHardware, Faults, emulated_device
from hybridlab.drivers.plant import Plant
from hybridlab.drivers.serial import PseudoTerminal
from hybridlab.emulators.laws import Law, LawSet

STIFFNESS = 1e5


def spring(stiffness=STIFFNESS):
    return LawSet([Law("elastic", {"k": stiffness})])


async def step(driver, displacement, velocity=0.0):
    """One step of one actuator. Gives its displacement and force."""
    measured = np.zeros((2, 1))
    await driver.send(np.array([[displacement], [velocity], [0.0]]))
    await driver.receive(measured, np.zeros(0))
    return measured[:, 0]


class RecordingHardware(EmulatedHardware):
    """`path` holds each place that the first actuator has really been, without repeats."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.path = [float(self.plant.true_displacement[0])]

    def drive(self, command):
        super().drive(command)
        if (place := float(self.plant.true_displacement[0])) != self.path[-1]:
            self.path.append(place)


@dataclass
class Rig:
    port: str
    faults: Faults
    hardware: RecordingHardware
    thread: DeviceThread

    def pull_cable(self):
        """The port vanishes, as a USB adapter's does. `faults.unplugged` leaves it open but silent."""
        self.thread.stop()


@contextmanager
def serial_rig(
    folder, specimen=None, faults=None, *, actuator=None, sensors=None, position=0.0, ramps=False, **info
):
    """`info` overrides fields of DeviceInfo. With `emulated=False` the specimen is never renewed."""
    plant, faults = Plant(specimen or spring(), actuator, sensors), faults or Faults()
    plant.command[0] = position
    plant.move()
    info = DeviceInfo(
        **{"identity": "test rig", "limits": (Limits(),) * plant.channels, "emulated": True} | info
    )
    hardware = RecordingHardware(plant, faults, ramps, renews=info.emulated, extras=[20.0] * len(info.extras))
    port = folder / "port"
    with DeviceThread(emulated_device(info, hardware), PseudoTerminal(port)) as thread:
        yield Rig(str(port), faults, hardware, thread)
