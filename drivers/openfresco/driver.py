"""The driver of a controller that speaks OpenFresco's generic TCP protocol, or of an OpenSees `adapter`."""

import asyncio
import time

import numpy as np

from ...emulators.compiling import Array
from ..device.motions import Approach
from ..errors import DriverError, Fault, Refused, Tripped
from ..protocol import Arming, DeviceInfo, Limits, Status
from .link import Link, Peer


class OpenFrescoDriver:
    """The protocol has no arming, limits, speed or stop, so they are kept here.

    A controller is led along the ramp in increments of one `period`, each checked against the limits. Whatever
    happens to the host, the actuator then goes no further than the increment that it has been given.
    """

    def __init__(self, peer: Peer, period: float = 0.02) -> None:
        self._peer, self._period, self._link = peer, period, Link(peer)
        self._arming: Arming | None = None
        self._step: asyncio.Task[Array] | None = None
        self._measured, self._command = np.zeros((2, peer.channels)), [0.0] * peer.channels
        self._fault, self._done = Fault.NONE, 0

    async def connect(self) -> DeviceInfo:
        await self._link.open()
        self._measured = await self._link.exchange()
        return DeviceInfo(str(self._peer), (Limits(),) * self._peer.channels, emulated=self._peer.adapter)

    async def arm(self, arming: Arming) -> Status:
        if arming.clock != "lockstep":
            raise Refused('OpenFresco\'s protocol has no clock; use clock = "lockstep"')
        await self.stop()
        await self._read()
        self._command = self._measured[0].tolist()
        try:
            self._judge(arming)
        except Tripped as trip:
            raise Refused(f"{self._peer} cannot be armed: {trip.fault.meaning}") from None
        self._arming, self._fault, self._done = arming, Fault.NONE, 0
        return self._report()

    async def send(self, target: Array) -> None:
        if self._arming is None:
            raise Tripped(Fault.NOT_ARMED)
        self._step = asyncio.create_task(self._take_step(target[0].tolist(), self._arming))

    async def receive(self, measured: Array, extras: Array) -> bool:
        if self._step is None:
            raise Tripped(Fault.NOT_ARMED)
        try:
            measured[...] = await self._step
        except DriverError as error:
            self._arming, self._fault = None, error.fault if isinstance(error, Tripped) else Fault.NONE
            raise
        self._step, self._done = None, self._done + 1
        return False

    async def hold(self) -> None:
        """Between two steps the actuator is at rest already."""

    async def heartbeat(self) -> None:
        """There is no watchdog to feed."""

    async def status(self) -> Status:
        await self._read()
        return self._report()

    async def stop(self) -> None:
        step, self._step, self._arming = self._step, None, None
        if step is not None:
            step.cancel()
            await asyncio.gather(step, return_exceptions=True)

    async def close(self) -> None:
        await self.stop()
        await self._link.close()

    async def _read(self) -> None:
        # An adapter changes only when it is commanded, and exits if it is asked twice in a row.
        if not self._peer.adapter:
            self._measured = await self._link.exchange()

    def _report(self) -> Status:
        displacement, force = map(tuple, self._measured.tolist())
        return Status(displacement, force, armed=self._arming is not None, fault=self._fault, step=self._done)

    async def _take_step(self, target: list[float], arming: Arming) -> Array:
        for channel, (goal, limits) in enumerate(zip(target, arming.limits, strict=True)):
            if not abs(goal) <= limits.stroke or np.isinf(goal):
                raise Tripped(Fault.STROKE if np.isfinite(goal) else Fault.NOT_FINITE, channel)
        if not self._peer.adapter:
            return await self._ramp(target, arming)
        await self._impose(target, arming)
        if (error := np.abs(self._measured[0] - target).max()) > arming.ramp.tolerance:
            raise DriverError(
                f"{self._peer} is {1e3 * error:.2g} mm short of its target; raise its -stif, "
                "and give its model an iterating algorithm, such as Newton"
            )
        return self._measured

    async def _ramp(self, target: list[float], arming: Arming) -> Array:
        approach = Approach(self._command, target, arming.ramp, arming.limits, self._period)
        speeds = [min(arming.ramp.speed, limits.velocity) for limits in arming.limits]
        while True:
            began, command = time.perf_counter(), list(approach.advance()[: len(target)])
            travel_time = np.max(np.abs(np.subtract(command, self._command)) / speeds)
            await self._impose(command, arming)
            settled = approach.observe(self._measured.ravel().tolist())
            least = self._period if settled is None else travel_time
            await asyncio.sleep(began + least - time.perf_counter())
            if settled is not None:
                return np.reshape(settled, (2, -1))

    async def _impose(self, command: list[float], arming: Arming) -> None:
        # To an adapter every command is a step, and a reading must follow one.
        news = command if self._peer.adapter or command != self._command else None
        self._command = command
        self._measured = await self._link.exchange(news)
        try:
            self._judge(arming)
        except Tripped as trip:
            # A lagging actuator would go on to its command, and further past the limit.
            if trip.fault in (Fault.STROKE, Fault.FORCE) and not self._peer.adapter:
                await self._halt()
            raise

    async def _halt(self) -> None:
        where = self._measured[0].tolist()
        if np.isfinite(where).all():
            self._command, self._measured = where, await self._link.exchange(where)

    def _judge(self, arming: Arming) -> None:
        for channel, limits in enumerate(arming.limits):
            displacement, force = self._measured[:, channel].tolist()
            for fault, found in (
                (Fault.NOT_FINITE, not np.isfinite(displacement + force)),
                (Fault.STROKE, abs(displacement) > limits.stroke),
                (Fault.FORCE, abs(force) > limits.force),
                (Fault.TRACKING, abs(displacement - self._command[channel]) > limits.tracking),
            ):
                if found:
                    raise Tripped(fault, channel)
