"""The small tables of a rig file."""

import math
from typing import Annotated, Literal, Self

from pydantic import model_validator

from ...drivers import Clock, Limits, Ramp
from ..study.fields import Duration, Force, Interval, Length, Misplaced, Section, Velocity, quantity
from .equipment import Positive

_TRACKING_SHARE = {"lockstep": 0.1, "real-time": 0.25}


class LimitsSpec(Section):
    stroke: Length | None = None
    """Either way from the device's own zero."""
    velocity: Velocity | None = None
    """In lockstep it bounds the ramp's speed."""
    force: Force | None = None
    """Either way, on the load cell's own reading."""
    tracking: Length | None = None
    """Between target and measurement. Default: 10% of the stroke in lockstep, 25% in real time."""

    def build(self, clock: Clock) -> Limits:
        stroke = self.stroke or math.inf
        tracking = self.tracking or _TRACKING_SHARE[clock] * stroke
        return Limits(stroke, self.velocity or math.inf, self.force or math.inf, tracking)


class Scale(Section):
    length: Positive = 1.0
    """Laboratory over structure."""
    force: Positive = 1.0
    """Laboratory over structure."""


class Probe(Section):
    enabled: bool = True
    """Whether the specimen is probed before each test."""
    amplitude: Length | None = None
    """The cap on the displacement of probe and identification. Default: 2% of the stroke."""
    force: Force | None = None
    """The cap on their force. Default: 10% of the force limit."""
    tolerance: Positive = 0.5
    """The force may be up to 1 + `tolerance` times larger or smaller than expected."""
    stiffness: Annotated[float, quantity("N/m", "not negative")] | None = None
    """What each actuator should feel, in place of what follows from the study."""
    damping: Annotated[float, quantity("N*s/m", "not negative")] | None = None
    """Likewise."""


class Unload(Section):
    enabled: bool = True
    """Whether the actuator goes to zero force after a completed test."""
    travel: Length | None = None
    """The cap on that movement. Default: 25% of the stroke."""
    residual_force: Force | None = None
    """No test begins above this force. Default: 2% of the force limit."""


class Temperature(Section):
    channel: str = "temperature"
    """The name of one of the device's extra channels."""
    below: float
    """No test begins above this reading, in the channel's own unit."""
    timeout: Interval = 3600.0
    """How long to wait for it."""


class Faults(Section):
    fracture_force: Force | None = None
    """A force above this that suddenly halves or reverses stops the test. Default: 5% of the force limit."""
    stuck_travel: Length | None = None
    """A reading that stays the same over this movement is stuck. Default: twice `probe.amplitude`."""


class RampSpec(Section):
    speed: Velocity | None = None
    """Of each lockstep move. Default: 5 mm/s, or half the velocity limit if that is less."""
    tolerance: Length = Ramp.tolerance
    """How near its target the actuator must come."""
    settle: Duration = Ramp.settle
    """The wait once it is there."""
    average: Duration = Ramp.average
    """The time over which the force is then averaged."""
    timeout: Interval = Ramp.timeout
    """For coming within tolerance, once the ramp has ended."""

    def build(self, velocity_limit: float) -> Ramp:
        speed = self.speed or min(Ramp.speed, velocity_limit / 2)
        return Ramp(speed, self.tolerance, self.settle, self.average, self.timeout)


class Compensation(Section):
    kind: Literal["adaptive", "ats", "polynomial", "none"] = "adaptive"
    """How the actuator's lag is made up for in real time."""
    delay: Interval | None = None
    """For `"ats"` and `"polynomial"`: the actuator's delay, in place of an identification."""
    identification: Interval = 10.0
    """The length of the low-amplitude run that identifies the rig."""

    @model_validator(mode="after")
    def _delay_is_used(self) -> Self:
        if self.delay and self.kind not in ("ats", "polynomial"):
            raise Misplaced("delay", 'only the kinds "ats" and "polynomial" take a delay; remove it')
        if (self.delay or 0) > 0.5:
            raise Misplaced("delay", 'must be at most 0.5 s; write milliseconds as "15 ms"')
        if not 3 <= self.identification <= 600:
            raise Misplaced("identification", "must lie between 3 s and 600 s")
        return self

    @property
    def needs_model(self) -> bool:
        return self.kind != "none" and self.delay is None


class Safety(Section):
    margin: Positive = 1.2
    """The factor on predicted demand before it is compared with the limits."""
    arming_expires: Interval = 8 * 3600.0
    """No test begins later than this after its arming."""
    watchdog: Interval = 1.0
    """The silence after which the device holds and disarms."""
    bridge: Interval = 0.025
    """The longest gap in real-time targets that the device bridges."""
    missed_share: Annotated[float, quantity("", "not negative")] = 0.05
    """A test that misses a larger share of its deadlines is flagged as poor."""
    energy_monitor: bool = True
    """Whether a test stops when tracking errors feed it more energy than its damping removes."""

    @model_validator(mode="after")
    def _sound(self) -> Self:
        if self.margin < 1:
            raise Misplaced("margin", "is a factor, and must be at least 1")
        if self.watchdog > 60:
            raise Misplaced("watchdog", 'must be at most 60 s; write milliseconds as "500 ms"')
        if self.bridge > self.watchdog:
            raise Misplaced("bridge", "must not be longer than the watchdog")
        return self
