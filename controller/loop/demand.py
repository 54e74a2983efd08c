"""What an emulated run asks of each actuator, and how long it would take in the laboratory."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...drivers import Limits
from ...emulators.compiling import Array
from ..rig import Mounting, Rig
from .wording import amount

UNITS = {"stroke": "m", "velocity": "m/s", "force": "N"}


@dataclass(frozen=True)
class Demand:
    actuator: str
    quantity: str
    predicted: float
    needed: float
    """With the margin, and from where the actuator stands."""
    limit: float

    @property
    def exceeded(self) -> bool:
        return not self.needed <= self.limit

    def __str__(self) -> str:
        predicted, needed, limit = (
            amount(x, UNITS[self.quantity]) for x in (self.predicted, self.needed, self.limit)
        )
        bound = f"{'OVER the' if self.exceeded else 'within the'} limit of {limit}"
        ending = f", {bound}" if math.isfinite(self.limit) else ""
        return f"{self.actuator}: {self.quantity} {predicted}, or {needed} with the margin{ending}"


@dataclass(frozen=True)
class Forecast:
    """A run in laboratory units. `goal` and `force` are (steps, actuators), and count from its start."""

    rig: Rig
    mountings: Sequence[Mounting]
    step: float
    goal: Array
    force: Array

    def demands(self, limits: Sequence[Limits], start: ArrayLike | None = None) -> list[Demand]:
        """`start` is each actuator's displacement, then its force."""
        labels = [label for mounting in self.mountings for label in mounting.labels]
        rest = np.zeros((2, len(labels)))
        position, load = rest if start is None else np.asarray(start)
        goal, force = np.vstack([rest, self.goal]), np.vstack([rest, self.force])
        signals = {"stroke": (goal, position)}
        if self.rig.clock == "real-time":
            velocity = np.gradient(goal, self.step, axis=0)
            masses = [mounting.setup.moving_mass for mounting in self.mountings for _ in mounting.labels]
            force += np.gradient(velocity, self.step, axis=0) * masses
            signals["velocity"] = velocity, rest[0]
        signals["force"] = force, load
        peaks = {
            quantity: np.abs([signal, self.rig.safety.margin * signal + offset]).max(axis=1).T.tolist()
            for quantity, (signal, offset) in signals.items()
        }
        return [
            Demand(label, quantity, found[index][0], found[index][1], getattr(limits[index], quantity))
            for index, label in enumerate(labels)
            for quantity, found in peaks.items()
        ]

    def duration(self, limits: Sequence[Limits], round_trip: float) -> float:
        if self.rig.clock == "real-time" or not self.rig.physical:
            return len(self.goal) * self.step
        ramp = self.rig.ramp.build(min(each.velocity for each in limits))
        travel = np.abs(np.diff(self.goal, axis=0)).max(axis=1).sum()
        return float(travel / ramp.speed + len(self.goal) * (ramp.settle + ramp.average + round_trip))
