"""The part of a device that moves and protects the actuator. It knows nothing of messages."""

import math
from dataclasses import astuple
from operator import add
from typing import Protocol

from ..errors import Fault, Tripped
from ..protocol import Arming, Limits
from ..wire.messages import EMERGENCY_STOP, GUARD_OPEN, PRESSURE_LOW
from .motions import Approach, Brake, Stream, Values, ticks

LONGEST_WAIT = 3600.0
SHORTEST_PERIOD = 50e-6

# With these, any further travel is worse than an abrupt halt.
_HALT_AT_ONCE = {Fault.EMERGENCY_STOP, Fault.GUARD_OPEN, Fault.PRESSURE_LOW, Fault.FORCE, Fault.TRACKING}
# How far an actuator without pressure may sag before the command follows: in m, and as a share of the stroke.
_SLACK, _SLACK_SHARE = 0.001, 0.01


class Hardware(Protocol):
    """The actuator, its sensors and its interlocks."""

    def prepare(self, arming: Arming, period: float) -> Values | None:
        """Get ready for ticks of `period`. Return the command, if something else has changed it."""
        ...

    def drive(self, command: Values) -> None:
        """Every channel's displacement, then velocity, then acceleration."""

    def sense(self) -> Values:
        """Every channel's displacement, then force, then the extra channels."""
        ...

    def interlocks(self) -> int:
        """The sum of EMERGENCY_STOP, GUARD_OPEN and PRESSURE_LOW, as far as they apply."""
        ...


class Servo:
    """Its methods raise `Tripped` where the device must disarm, and the caller then calls `halt`."""

    def __init__(
        self, hardware: Hardware, limits: tuple[Limits, ...], period: float, stop_time: float
    ) -> None:
        self._hardware, self._own_limits, self._limits = hardware, limits, limits
        self._longest_period, self._stop_time = period, stop_time
        self._channels = len(limits)
        self._substeps = 1
        self.period = period
        self.interlocks = hardware.interlocks()
        self.measured = hardware.sense()
        self._position = self._previous = self._origin = self.measured[: self._channels]
        # What the servo needs on top of a position to stand there; empty while that is nothing.
        self._bias: Values = ()
        self.motion: Approach | Brake | Stream | None = None

    def prepare(self, arming: Arming) -> None:
        """Take on the terms of a test, or raise the reason not to."""
        if fault := self.interlock():
            raise Tripped(fault)
        if not _workable(arming):
            raise Tripped(Fault.SETTINGS)
        self._limits = tuple(map(Limits.within, self._own_limits, arming.limits, strict=False))
        real_time = arming.clock == "real-time"
        self._substeps = max(ticks(arming.dt, self._longest_period), 1)
        period = arming.dt / self._substeps if real_time else self._longest_period
        if period < SHORTEST_PERIOD:
            raise Tripped(Fault.SETTINGS)
        if (position := self._hardware.prepare(arming, period)) is not None:
            self._position, self._previous, self._bias = position, position, ()
        self.period = period
        self.measured = self._hardware.sense()
        self._origin = self.measured[: self._channels]
        self.check_measurements()
        self._count_from_origin()

    def _count_from_origin(self) -> None:
        """A servo stands a little off its command. A target of where it stands must leave that command as it is."""
        driven = self._driven(self._position)
        bias = [command - place for command, place in zip(driven, self._origin, strict=True)]
        for channel, limits in enumerate(self._limits):
            if abs(bias[channel]) > limits.tracking:
                raise Tripped(Fault.TRACKING, channel)
        self._position, self._previous, self._bias = self._origin, self._origin, bias if any(bias) else ()

    def _driven(self, command: Values) -> Values:
        return [*map(add, command, self._bias, strict=False), *command[len(self._bias) :]]

    def interlock(self) -> Fault | None:
        self.interlocks = bits = self._hardware.interlocks()
        if not bits:
            return None
        if bits & EMERGENCY_STOP:
            return Fault.EMERGENCY_STOP
        return Fault.GUARD_OPEN if bits & GUARD_OPEN else Fault.PRESSURE_LOW

    def check_target(self, target: Values) -> None:
        if not math.isfinite(sum(target)):
            first = next(index for index, value in enumerate(target) if not math.isfinite(value))
            raise Tripped(Fault.NOT_FINITE, first % self._channels)
        for channel, limits in enumerate(self._limits):
            if abs(target[channel]) > limits.stroke:
                raise Tripped(Fault.STROKE, channel)

    def check_measurements(self) -> None:
        measured, count = self.measured, self._channels
        for channel, limits in enumerate(self._limits):
            displacement, force = measured[channel], measured[count + channel]
            error = displacement - self._position[channel]
            if not math.isfinite(error + force):
                raise Tripped(Fault.NOT_FINITE, channel)
            if abs(displacement) > limits.stroke:
                raise Tripped(Fault.STROKE, channel)
            if abs(force) > limits.force:
                raise Tripped(Fault.FORCE, channel)
            if abs(error) > limits.tracking:
                raise Tripped(Fault.TRACKING, channel)

    def approach(self, target: Values, arming: Arming) -> None:
        self.motion = Approach(self._position, target, arming.ramp, self._limits, self.period)

    def follow(self, step: int, target: Values, arming: Arming) -> None:
        stream = self.motion
        if not isinstance(stream, Stream):
            timing = self.period, self._substeps, arming.bridge, self._stop_time
            stream = Stream(self._origin, self._limits, *timing)
        stream.aim(step, target, self._position)
        self.motion = stream

    def move(self, command: Values) -> None:
        self._previous, self._position = self._position, command[: self._channels]
        self._hardware.drive(self._driven(command) if self._bias else command)
        self.measured = self._hardware.sense()

    def advance(self) -> None:
        """One tick: command, then measure."""
        motion = self.motion
        if motion is None:
            self._stand()
        elif isinstance(motion, Stream):
            self.move(motion.advance(self._position))
        else:
            self.move(motion.advance())
            if isinstance(motion, Brake) and motion.finished:
                self.motion = None

    def halt(self, fault: Fault) -> None:
        """Come to rest. A lockstep ramp is slow, and simply ends."""
        if fault in _HALT_AT_ONCE or isinstance(self.motion, Approach):
            # An actuator lags, and would go on to its command. A tracking fault may be the sensor's.
            where = self.measured[: self._channels]
            lagging = self.motion is not None and fault in _HALT_AT_ONCE
            if lagging and fault != Fault.TRACKING and math.isfinite(sum(where)):
                self._position = where
            self.motion = None
        elif isinstance(self.motion, Stream):
            speed = [
                (x - before) / self.period for x, before in zip(self._position, self._previous, strict=True)
            ]
            self.motion = Brake(self._position, speed, self._stop_time, self.period)

    def _stand(self) -> None:
        where = self.measured[: self._channels]
        if not math.isfinite(sum(self._position)):
            self._position = where
        elif self.interlocks & PRESSURE_LOW and math.isfinite(sum(where)):
            self._position = list(map(_trailing, self._position, where, self._limits, strict=False))
        if math.isfinite(sum(self._position)):
            self.move([*self._position, *[0.0] * (2 * self._channels)])
        else:
            self.measured = self._hardware.sense()


def _trailing(command: float, measured: float, limits: Limits) -> float:
    """Follow an actuator that sags, so that it does not jump afterwards.

    Not closely, and not outwards past the stroke: with some pressure left, it would chase its own offset.
    """
    slack, stroke = min(_SLACK, _SLACK_SHARE * limits.stroke), max(limits.stroke, abs(command))
    return min(max(min(max(command, measured - slack), measured + slack), -stroke), stroke)


def _workable(arming: Arming) -> bool:
    ramp = arming.ramp
    waits = arming.dt, arming.watchdog, arming.bridge, ramp.settle, ramp.average, ramp.timeout
    limits = (value for channel in arming.limits for value in astuple(channel))
    positive = arming.dt, arming.watchdog, ramp.speed, ramp.tolerance, *limits
    return all(0 <= wait <= LONGEST_WAIT for wait in waits) and all(value > 0 for value in positive)
