"""A lab's own actuator behind two methods, with ramps, limits and a watchdog supplied."""

import asyncio
import threading
from collections.abc import Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from time import perf_counter

import numpy as np
from numpy.typing import ArrayLike

from ..emulators.compiling import Array
from .device import Device, serve
from .device.motions import Values
from .errors import DriverError
from .protocol import Arming, DeviceInfo, Limits
from .wire import WireDriver
from .wire.messages import interlock_bits

_BRIEF_WAIT = 0.002


class SimpleDevice:
    """Subclass this, and write `move` and `read`. Every method is called from one background thread."""

    identity = ""
    """Default: the name of the class."""
    calibration = ""
    channels = 1
    extras: Sequence[str] = ()
    emulated = False
    limits = Limits()
    """Of each channel. The rig file's apply as well."""
    period = 0.01
    """Seconds between calls of `read`, and of `move` during a ramp."""
    timeout = 5.0
    """The longest that any of the methods may take."""

    def open(self) -> None:
        """Connect to the servo controller, without moving anything."""

    def move(self, displacement: Array) -> None:
        """Set each channel's position command, in m, and return without waiting."""
        raise NotImplementedError("write move(self, displacement)")

    def read(self) -> Sequence[ArrayLike]:
        """The displacements in m, the forces in N, and then the value of each extra channel."""
        raise NotImplementedError("write read(self)")

    def emergency_stop(self) -> bool:
        return False

    def guard_open(self) -> bool:
        return False

    def pressure_low(self) -> bool:
        return False

    def close(self) -> None:
        """Disconnect, and leave the actuator holding its position."""


class SimpleDriver(WireDriver):
    """Runs a `SimpleDevice` behind the same device end as a serial rig has."""

    def __init__(self, device: SimpleDevice) -> None:
        super().__init__(_HostSide(device), device.timeout, device.timeout)


class _Hardware:
    """Commands only changes, so that between tests an operator may move the actuator by other means."""

    def __init__(self, device: SimpleDevice) -> None:
        self._device = device
        self._commanded: list[float] | None = None

    def prepare(self, arming: Arming, period: float) -> Values | None:
        where, last = self.sense()[: self._device.channels], self._commanded
        if last is not None and np.allclose(where, last, rtol=0, atol=2 * arming.ramp.tolerance):
            return None
        self._commanded = where
        return where

    def drive(self, command: Values) -> None:
        position = list(command[: self._device.channels])
        if self._commanded is not None and position != self._commanded:
            self._device.move(np.array(position))
            self._commanded = position

    def sense(self) -> list[float]:
        device = self._device
        values = np.hstack(device.read(), dtype=float)
        if values.shape != (2 * device.channels + len(device.extras),):
            raise ValueError(
                f"read() gave {values.size} numbers for {device.channels} displacement(s), "
                f"as many forces and {len(device.extras)} extra channel(s)"
            )
        return values.tolist()

    def interlocks(self) -> int:
        device = self._device
        return interlock_bits(device.emergency_stop(), device.guard_open(), device.pressure_low())


class _Queues:
    """One end of a link between two threads."""

    advice, trouble = "make move() and read() faster", ""

    def __init__(self, name: str, incoming: SimpleQueue[bytes], outgoing: SimpleQueue[bytes]) -> None:
        self.name, self._incoming, self._outgoing = name, incoming, outgoing

    async def open(self) -> None:
        """There is nothing to open."""

    async def write(self, data: bytes) -> None:
        self._outgoing.put(data)

    async def read(self, timeout: float) -> bytes:
        data = b""
        with suppress(Empty):
            data = self._incoming.get(timeout=timeout)
            while True:
                data += self._incoming.get_nowait()
        return data

    async def close(self) -> None:
        """There is nothing to close."""


class _HostSide(_Queues):
    """Owns the device's thread, and reports what goes wrong in it."""

    def __init__(self, device: SimpleDevice) -> None:
        super().__init__(f"class {type(device).__name__}", SimpleQueue(), SimpleQueue())
        self.trouble = "one of its methods has not returned"
        self._device = device
        self._thread: threading.Thread | None = None

    async def open(self) -> None:
        self._incoming, self._outgoing = SimpleQueue(), SimpleQueue()
        self._stopping = threading.Event()
        self._failure: Exception | None = None
        # A daemon, since a call into the lab's library may never return.
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    async def read(self, timeout: float) -> bytes:
        deadline = perf_counter() + timeout
        while not (data := await super().read(min(timeout, _BRIEF_WAIT))):
            if error := self._failure:
                raise DriverError(f"{self.name} failed: {type(error).__name__}: {error}") from error
            if perf_counter() >= deadline:
                break
            await asyncio.sleep(0)
        return data

    async def close(self) -> None:
        if self._thread is not None:
            self._stopping.set()
            await asyncio.to_thread(self._thread.join, self._device.timeout)
            self._thread = None

    def _run(self) -> None:
        device, other_side = self._device, _Queues(self.name, self._outgoing, self._incoming)
        stopping = self._stopping
        try:
            device.open()
            try:
                device_end = Device(_describe(device), _Hardware(device), device.period)
                asyncio.run(serve(device_end, other_side, stopping))
            finally:
                device.close()
        except Exception as error:
            self._failure = error


def _describe(device: SimpleDevice) -> DeviceInfo:
    identity, limits = device.identity or type(device).__name__, (device.limits,) * device.channels
    return DeviceInfo(identity, limits, device.emulated, device.calibration, extras=tuple(device.extras))
