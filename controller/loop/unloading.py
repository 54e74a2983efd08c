"""The slow return to zero force after a completed test."""

import math

import numpy as np

from .connection import Connection
from .movement import Movement

_REAL_TIME_LIMIT = 60.0
_LOCKSTEP_STEPS = 2000
# The time constant, in seconds, of a real-time approach: far longer than any actuator's lag.
_APPROACH = 0.25


class Unloading:
    """Moves against the force, by the declared stiffness, until every force is well below its residual limit."""

    def __init__(self, connection: Connection, dt: float) -> None:
        links, rig = connection.links, connection.rig
        wanted = [link.mounting.setup.physical and link.mounting.setup.unload.enabled for link in links]
        sizes = [link.mounting.actuators for link in links]
        stiffness = np.concatenate([link.mounting.stiffness for link in links])
        # No movement unloads a specimen without stiffness: what its load cell reads is an offset.
        chosen = np.repeat(wanted, sizes) & (stiffness > 0)
        self._aim = np.where(chosen, 0.25 * connection.each("residual_force"), np.inf)
        travel = np.concatenate(
            [
                np.full(size, link.mounting.setup.unload.travel or 0.25 * link.limit("stroke"))
                for link, size in zip(links, sizes, strict=True)
            ]
        )
        self._flexibility = chosen / np.maximum(stiffness, 1e-12)
        step = dt * rig.time_scale
        if connection.real_time:
            speed = rig.ramp.build(connection.each("velocity").min()).speed
            self._share, self._stride = step / _APPROACH, speed * step
            steps = math.ceil(_REAL_TIME_LIMIT / step)
        else:
            self._share, self._stride, steps = 0.5, travel.min() / 100, _LOCKSTEP_STEPS
        caps = connection.each("force_cap")
        self.movement = Movement(
            dt, steps, "unloading", travel_cap=travel, force_cap=caps, fresh_specimen=False
        )

    def needed(self, load: np.ndarray) -> bool:
        return bool((np.abs(load) > self._aim).any())

    async def drive(self, connection: Connection) -> None:
        to_deformation, dt = connection.fixture.to_deformation, self.movement.dt
        target, force = np.zeros((3, to_deformation.shape[1])), np.zeros(to_deformation.shape[1])
        levers = connection.fixture.to_laboratory
        for _ in range(self.movement.steps):
            if not self.needed(load := connection.load):
                return
            change = -(self._share * load * self._flexibility) @ to_deformation
            change *= self._stride / max(np.abs(levers @ change).max(), self._stride)
            target[0] += change
            target[1] = change / dt * connection.real_time
            await connection.exchange(target, force)
