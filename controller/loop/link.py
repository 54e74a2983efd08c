"""One specimen's driver, once its device has proved to be the right one."""

import time
from dataclasses import dataclass

import numpy as np

from ...drivers import DeviceInfo, Driver, Limits, Refused, Status
from ...emulators.compiling import Array
from ..rig import Mounting

_ZEROING_READINGS, _ZEROING_TIME = 64, 0.05


@dataclass
class Link:
    mounting: Mounting
    driver: Driver
    device: DeviceInfo

    @classmethod
    async def open(cls, mounting: Mounting) -> Link:
        driver = mounting.setup.build_driver(mounting)
        try:
            link = cls(mounting, driver, await driver.connect())
            link._require_match()
        except BaseException:
            await driver.close()
            raise
        return link

    @property
    def limits(self) -> list[Limits]:
        """The tighter of the rig file's and the device's own."""
        return [ours.within(its) for ours, its in zip(self.mounting.limits, self.device.limits, strict=True)]

    def limit(self, name: str) -> Array:
        return np.array([getattr(each, name) for each in self.limits])

    @property
    def ideal(self) -> bool:
        setup = self.mounting.setup
        return not setup.physical and setup.actuator is None and setup.sensors is None

    @property
    def amplitude_cap(self) -> Array:
        """Of probe and identification. An emulator without limits is moved by a millimetre."""
        stroke = self.limit("stroke")
        usual = np.nan_to_num(0.02 * stroke, posinf=1e-3)
        return np.minimum(self.mounting.setup.probe.amplitude or usual, stroke)

    @property
    def force_cap(self) -> Array:
        force = self.limit("force")
        return np.minimum(self.mounting.setup.probe.force or 0.1 * force, force)

    @property
    def residual_force(self) -> Array:
        force = self.limit("force")
        return np.minimum(self.mounting.setup.unload.residual_force or 0.02 * force, force)

    async def zero(self, first: Status) -> Array:
        """Displacement and force at rest, averaged so that one reading's noise does not bias a whole test."""
        readings, end = [first], time.perf_counter() + _ZEROING_TIME
        # An emulator takes them all, so that its noise does not depend on the machine's speed.
        while not self.ideal and len(readings) < _ZEROING_READINGS:
            if self.mounting.setup.physical and time.perf_counter() > end:
                break
            readings.append(await self.driver.status())
        values = np.array([(each.displacement, each.force) for each in readings])
        return values[0] + (values - values[0]).mean(axis=0)

    def _require_match(self) -> None:
        setup, device = self.mounting.setup, self.device
        if device.units.replace(" ", "") != "m,N":
            raise Refused(f"the device works in the units '{device.units}'; make it send and take m and N")
        if device.channels != self.mounting.actuators:
            needed = self.mounting.actuators
            raise Refused(f"the device has {device.channels} channel(s), but the specimen needs {needed}")
        for key in ("identity", "calibration", "emulated"):
            stated, given = getattr(setup, key), getattr(device, key)
            if stated is not None and stated != given:
                raise Refused(
                    f"the rig file states {key} = {stated!r}, but the device says {given!r}; "
                    "connect the right device, or correct the rig file"
                )
        if setup.temperature and setup.temperature.channel not in device.extras:
            offered = ", ".join(device.extras) or "none"
            raise Refused(f"the device has no extra channel '{setup.temperature.channel}'; it has: {offered}")
