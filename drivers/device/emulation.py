"""A device whose hardware is emulated."""

import math
from functools import partial

from ..errors import Fault, Tripped
from ..plant import Plant
from ..protocol import Arming, DeviceInfo
from ..wire.messages import interlock_bits
from .endpoint import Device
from .faults import Faults, FaultyDevice
from .motions import Values
from .serving import DeviceEnd


class EmulatedHardware:
    """A plant behind a device end.

    With `ramps`, lockstep steps take their time as on a real rig. Without `renews`, the specimen keeps
    its damage and its place from test to test. `extras` are the readings of the extra channels.
    """

    def __init__(
        self,
        plant: Plant,
        faults: Faults | None = None,
        ramps: bool = False,
        renews: bool = True,
        extras: Values = (),
    ) -> None:
        self.plant, self.faults, self.ramps, self._renews = plant, faults, ramps, renews
        self.extras = list(extras)
        self._last: list[float] = plant.measured.ravel().tolist()

    def prepare(self, arming: Arming, period: float) -> Values:
        if self.faults is not None:
            self.faults.count_steps(not arming.auxiliary)
        try:
            self.plant.prepare(period if self.ramps or arming.clock == "real-time" else None)
        except ValueError as error:
            raise Tripped(Fault.SETTINGS) from error
        if not (self._renews and arming.fresh_specimen):
            return self.plant.true_displacement.tolist()
        self.plant.renew()
        return [0.0] * self.plant.channels

    def drive(self, command: Values) -> None:
        plant, faults = self.plant, self.faults
        if faults is not None and (faults.jammed or faults.pressure_low):
            plant.command[1:] = 0.0
        else:
            plant.command.flat = command  # pyright: ignore[reportAttributeAccessIssue]
        plant.move()

    def sense(self) -> Values:
        displacement, force = self.plant.measured.tolist()
        if (faults := self.faults) is None:
            return displacement + force + self.extras
        count, gain = len(force), 0.0 if faults.fracture else faults.force_gain
        displacement = self._last[:count] if faults.displacement_stuck else displacement
        force = self._last[count:] if faults.force_stuck else [gain * each for each in force]
        self._last = displacement + force
        lost = [math.nan] * count
        displacement = lost if faults.displacement_nan else displacement
        return displacement + (lost if faults.force_nan else force) + self.extras

    def interlocks(self) -> int:
        if (faults := self.faults) is None:
            return 0
        return interlock_bits(faults.emergency_stop, faults.guard_open, faults.pressure_low)


def emulated_device(info: DeviceInfo, hardware: EmulatedHardware) -> DeviceEnd:
    """The device end for this hardware, with its faults if it has any."""
    boot = partial(Device, info, hardware, instant=not hardware.ramps)
    return boot() if hardware.faults is None else FaultyDevice(boot, hardware.faults)
