"""What the host asks of every driver.

All values are SI, in the device's own absolute coordinates. A target has shape (3, channels):
displacement, velocity, acceleration. A measurement has shape (2, channels): displacement, force.
The caller owns these arrays, which may be views, and a driver keeps no reference to them.

Steps count from 1, and `send` and `receive` alternate.

In lockstep, measurement k is taken once the actuator has reached target k and settled.

In real time the device owns the clock, which starts when target 1 arrives. Step k falls due k * dt
later: the device steers its command to be at target k at that instant, and samples measurement k at
that same instant. So an ideal actuator has no delay, `receive` paces the host, and the host has one
step, less the link's round trip, to send the next target. If target k has not arrived by its instant,
the deadline is missed: the clock does not slip, the device extrapolates from the newest target it
has, and measurement k is still taken on time. A late host finds its measurements waiting and catches
up. Once a target is overdue by more than `Arming.bridge`, the device slows, holds and trips.
"""

import math
import secrets
import statistics
from dataclasses import dataclass, field
from time import perf_counter
from typing import Literal, Protocol, runtime_checkable

from ..emulators.compiling import Array
from .errors import Fault

Clock = Literal["lockstep", "real-time"]


@dataclass(frozen=True)
class Limits:
    """Bounds on the magnitudes of one channel. Stroke counts from the device's own zero."""

    stroke: float = math.inf
    velocity: float = math.inf
    force: float = math.inf
    tracking: float = math.inf

    def within(self, other: Limits) -> Limits:
        """The tighter of each pair."""
        return Limits(*map(min, vars(self).values(), vars(other).values(), strict=True))


@dataclass(frozen=True)
class Ramp:
    """How a lockstep step is taken: ramp, come within tolerance, settle, then average the force."""

    speed: float = 0.005
    tolerance: float = 1e-4
    settle: float = 0.0
    average: float = 0.0
    timeout: float = 5.0  # for coming within tolerance, once the ramp has ended


@dataclass(frozen=True)
class Arming:
    """The terms of one armed run: a test, a probe or an unloading."""

    test_id: int  # 1 to 2**32 - 1, new for every arming; see `new_test_id`
    clock: Clock
    dt: float
    limits: tuple[Limits, ...]  # one for each channel; the device's own apply as well
    ramp: Ramp = field(default_factory=Ramp)
    watchdog: float = 1.0  # silence after which the device holds and disarms
    bridge: float = 0.025  # longest gap in real-time targets that is extrapolated
    fresh_specimen: bool = True  # emulated devices only: start at zero with an unused specimen
    auxiliary: bool = False  # a probe, an identification or an unloading, and not the test itself


@dataclass(frozen=True)
class DeviceInfo:
    """What a device says about itself."""

    identity: str
    limits: tuple[Limits, ...]  # its own, one for each channel
    emulated: bool = False
    calibration: str = ""
    units: str = "m,N"  # of length and force in its messages; drivers do not convert
    extras: tuple[str, ...] = ()  # names of further logged channels, such as "temperature"

    @property
    def channels(self) -> int:
        return len(self.limits)


@dataclass(frozen=True)
class Status:
    """A device's state, and where its actuator really is."""

    displacement: tuple[float, ...]
    force: tuple[float, ...]
    extras: tuple[float, ...] = ()
    armed: bool = False
    moving: bool = False
    emergency_stop: bool = False
    guard_open: bool = False
    pressure_low: bool = False
    fault: Fault = Fault.NONE  # why it last disarmed itself; the next arming clears it
    step: int = 0  # the last one completed

    @property
    def interlock(self) -> Fault:
        """What forbids movement now, or `Fault.NONE`."""
        if self.emergency_stop:
            return Fault.EMERGENCY_STOP
        if self.guard_open:
            return Fault.GUARD_OPEN
        return Fault.PRESSURE_LOW if self.pressure_low else Fault.NONE


@runtime_checkable
class Driver(Protocol):
    """One device with one or more channels.

    Constructors do no I/O, every wait has a deadline, and every failure is a `DriverError`.
    One task at a time may call a driver. `send` and `receive` need not yield to the event loop.
    """

    async def connect(self) -> DeviceInfo:
        """Open the link and identify the device. Moves nothing."""
        ...

    async def arm(self, arming: Arming) -> Status:
        """Permit movement and return where the actuator is, or raise `Refused`. Moves nothing."""
        ...

    async def send(self, target: Array) -> None:
        """Give the next step's target, without waiting for it to be reached."""
        ...

    async def receive(self, measured: Array, extras: Array) -> bool:
        """Wait for that step's measurement and write it in place. True if it missed its deadline."""
        ...

    async def hold(self) -> None:
        """Come to rest. In lockstep the device stays armed and the test may go on; real time ends."""
        ...

    async def heartbeat(self) -> None:
        """Feed the watchdog during a pause, and raise `Tripped` if the device has disarmed."""
        ...

    async def status(self) -> Status:
        """Ask the device, armed or not. Takes as long on the link as a step does."""
        ...

    async def stop(self) -> None:
        """Come to rest, hold there and disarm. May be called at any time, and repeatedly."""
        ...

    async def close(self) -> None:
        """Stop if armed, and release the link. Never raises."""
        ...


@runtime_checkable
class TrialDriver(Driver, Protocol):
    """A driver whose specimen can be asked without remembering, as iterating integrators need."""

    async def trial(self, target: Array, measured: Array) -> None:
        """Write what `send` and `receive` would measure for this target, and change nothing."""
        ...


def new_test_id() -> int:
    """A random id, so that no message left over from another run can match."""
    return secrets.randbelow(2**32 - 1) + 1


async def round_trip(driver: Driver, samples: int = 15) -> float:
    """The median time in seconds of an exchange with a connected device. Moves nothing."""
    times = []
    for _ in range(samples):
        start = perf_counter()
        await driver.status()
        times.append(perf_counter() - start)
    return statistics.median(times)
