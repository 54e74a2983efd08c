"""The driver of a specimen emulated in this process."""

import time

import numpy as np

from ..emulators.actuator import Actuator
from ..emulators.compiling import Array
from ..emulators.laws import Specimen
from .errors import Fault, Refused, Tripped
from .plant import Plant, Sensors
from .protocol import Arming, DeviceInfo, Limits, Status


class EmulatorDriver:
    """Ideal, unless an actuator or sensors are given. Nothing can break, so limits are left to the host.

    In real time the clock is simulated and no deadline is missed, unless the driver is `paced` by the
    wall clock. `log_true` adds the displacement without sensor errors as extra channels.
    """

    def __init__(
        self,
        specimen: Specimen,
        actuator: Actuator | None = None,
        sensors: Sensors | None = None,
        paced: bool = False,
        *,
        seed: int | None = 0,
        channels: int | None = None,
        log_true: bool = False,
    ) -> None:
        self._equipment = actuator, sensors, seed, channels
        self._paced, self._log_true = paced, log_true
        self._arming: Arming | None = None
        self._pace = self._due = 0.0
        self._late = False
        self._step = 0
        self.mount(specimen)

    def mount(self, specimen: Specimen) -> None:
        """Change the specimen between tests."""
        self.plant = Plant(specimen, *self._equipment)

    async def connect(self) -> DeviceInfo:
        channels = self.plant.channels
        names = ("true_displacement",) if channels == 1 else _numbered("true_displacement", channels)
        return DeviceInfo(
            "hybridlab emulator", (Limits(),) * channels, emulated=True, extras=names * self._log_true
        )

    async def arm(self, arming: Arming) -> Status:
        real_time = arming.clock == "real-time"
        try:
            self.plant.prepare(arming.dt if real_time else None)
        except ValueError as error:
            raise Refused(str(error)) from error
        if arming.fresh_specimen:
            self.plant.renew()
        self._arming, self._step, self._late = arming, 0, False
        self._pace = arming.dt if real_time and self._paced else 0.0
        return await self.status()

    async def send(self, target: Array) -> None:
        if self._arming is None:
            raise Tripped(Fault.NOT_ARMED)
        if self._pace:
            self._meet_deadline(self._arming)
        plant = self.plant
        plant.command[...] = target
        plant.move()
        self._step += 1

    async def receive(self, measured: Array, extras: Array) -> bool:
        while self._pace and time.perf_counter() < self._due:
            pass
        measured[...] = self.plant.measured
        if self._log_true:
            extras[...] = self.plant.true_displacement
        return self._late

    async def trial(self, target: Array, measured: Array) -> None:
        """Ask the specimen itself: actuator and sensors play no part."""
        specimen = self.plant.specimen
        before = specimen.snapshot()
        measured[0], measured[1] = target[0], specimen.force(target[0], target[1])
        specimen.restore(before)

    async def hold(self) -> None:
        if self._arming is not None and self._arming.clock == "real-time":
            await self.stop()

    async def heartbeat(self) -> None:
        """There is no watchdog to feed."""

    async def status(self) -> Status:
        if self.plant.bench is not None:
            self.plant.bench.sense()
        displacement, force = self.plant.measured.tolist()
        extras = self.plant.true_displacement if self._log_true else np.empty(0)
        armed = self._arming is not None
        return Status(tuple(displacement), tuple(force), tuple(extras.tolist()), armed, step=self._step)

    async def stop(self) -> None:
        self._arming = None

    async def close(self) -> None:
        await self.stop()

    def _meet_deadline(self, arming: Arming) -> None:
        now = time.perf_counter()
        self._due = (self._due if self._step else now) + arming.dt
        self._late = now > self._due
        if now > self._due + arming.bridge:
            self._arming = None
            raise Tripped(Fault.LATE)


def _numbered(name: str, count: int) -> tuple[str, ...]:
    return tuple(f"{name}_{number}" for number in range(1, count + 1))
