"""The ways in which a command moves from one servo tick to the next.

A command is every channel's displacement, then velocity, then acceleration. Measurements are
displacements, then forces, then extra channels.
"""

import math
from collections.abc import Sequence

from ..errors import Fault, Tripped
from ..protocol import Limits, Ramp

type Values = Sequence[float]


def ticks(duration: float, period: float) -> int:
    """Rounded up, but not for the sake of a rounding error."""
    return math.ceil(duration / period - 1e-3)


class Brake:
    """Uniform deceleration to rest within `duration`."""

    def __init__(self, position: Values, speed: Values, duration: float, period: float) -> None:
        self._position, self._speed, self._period = list(position), speed, period
        self._left = self._ticks = max(ticks(duration, period), 1)

    @property
    def finished(self) -> bool:
        return self._left == 0

    def advance(self) -> Values:
        self._left -= 1
        speed = [each * self._left / self._ticks for each in self._speed]
        self._position = [x + v * self._period for x, v in zip(self._position, speed, strict=True)]
        return [*self._position, *speed, *[0.0] * len(speed)]


class Approach:
    """A lockstep step: ramp in a straight line, come within tolerance, settle, and average."""

    def __init__(
        self, position: Values, target: Values, ramp: Ramp, limits: Sequence[Limits], period: float
    ) -> None:
        self._target, self._tolerance, self._period = target[: len(position)], ramp.tolerance, period
        travel = [goal - start for goal, start in zip(self._target, position, strict=True)]
        duration = max(
            abs(way) / min(ramp.speed, own.velocity) for way, own in zip(travel, limits, strict=True)
        )
        self._ramping = max(ticks(duration, period), 1)
        self._speed = [way / (self._ramping * period) for way in travel]
        self._patience, self._settling = ticks(ramp.timeout, period), ticks(ramp.settle, period)
        self._samples, self._taken = max(ticks(ramp.average, period), 1), 0
        self._arrived = False
        self._mean: list[float] = []

    def advance(self) -> Values:
        rest = [0.0] * len(self._target)
        if not self._ramping:
            return [*self._target, *rest, *rest]
        self._ramping -= 1
        ahead = self._ramping * self._period
        position = [goal - v * ahead for goal, v in zip(self._target, self._speed, strict=True)]
        return [*position, *(self._speed if self._ramping else rest), *rest]

    def observe(self, measured: Values) -> Values | None:
        """The step's measurements, once it is complete."""
        if self._ramping or not self._has_arrived(measured):
            return None
        if self._settling:
            self._settling -= 1
            return None
        self._taken += 1
        means = zip(self._mean or measured, measured, strict=True)
        self._mean = [mean + (value - mean) / self._taken for mean, value in means]
        return self._mean if self._taken == self._samples else None

    def _has_arrived(self, measured: Values) -> bool:
        if not self._arrived:
            for channel, goal in enumerate(self._target):
                if abs(measured[channel] - goal) > self._tolerance:
                    if not self._patience:
                        raise Tripped(Fault.NOT_SETTLED, channel)
                    self._patience -= 1
                    return False
            self._arrived = True
        return True


class Stream:
    """A real-time test: follow the parabola of the newest target, and blend from one to the next."""

    def __init__(
        self,
        origin: Values,
        limits: Sequence[Limits],
        period: float,
        substeps: int,
        bridge: float,
        stop_time: float,
    ) -> None:
        self._limits, self._period, self._substeps = limits, period, substeps
        self._oldest, self._stop_time = substeps + ticks(bridge, period), stop_time
        self._channels = len(limits)
        self._target, self._offset = origin, [0.0] * self._channels
        self._phase = self._age = self._blend = 0
        self.newest = self.step = 0

    def aim(self, step: int, target: Values, position: Values) -> None:
        """Take the target of `step`, which is at most the one under way, with the command at `position`."""
        count, interval = self._channels, (step - self.newest) * self._substeps * self._period
        for channel, limits in enumerate(self._limits):
            travel, speed = target[channel] - self._target[channel], target[count + channel]
            if abs(travel) > limits.velocity * interval or abs(speed) > limits.velocity:
                raise Tripped(Fault.VELOCITY, channel)
        self._target, self.newest = target, step
        self._age = age = (self.step - step) * self._substeps + self._phase
        # On time, the command meets the target at its instant. Late, it rejoins as slowly as it strayed.
        self._blend = max(self._blend, -age if age < 0 else age + self._substeps)
        time = age * self._period
        for channel in range(count):
            x, v, a = target[channel::count]
            self._offset[channel] = position[channel] - (x + time * (v + 0.5 * time * a))

    def advance(self, position: Values) -> Values:
        self._age += 1
        if self._age > self._oldest:
            raise Tripped(Fault.LATE)
        remaining = (self._blend - 1) / self._blend if self._blend else 0.0
        self._blend -= self._blend > 0
        count, period, time = self._channels, self._period, self._age * self._period
        command = list(self._target)
        for channel, limits in enumerate(self._limits):
            x, v, a = self._target[channel::count]
            self._offset[channel] *= remaining
            x += time * (v + 0.5 * time * a) + self._offset[channel]
            reach, before = limits.velocity * period, position[channel]
            x = min(max(x, before - reach), before + reach)
            braking = 0.5 * self._stop_time * (x - before) / period
            if abs(x + braking) > limits.stroke:
                raise Tripped(Fault.STROKE, channel)
            command[channel] = x
            command[count + channel] = min(max(v + time * a, -limits.velocity), limits.velocity)
        return command

    def step_is_due(self) -> bool:
        """Count a tick, and say whether it was a step's instant."""
        self._phase = (self._phase + 1) % self._substeps
        self.step += self._phase == 0
        return self._phase == 0
