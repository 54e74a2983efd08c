"""Emulated actuators, their specimen and their sensors, as one object."""

import math

import numpy as np
from numpy.typing import ArrayLike

from . import actuator_kernels as kernels
from .actuator import Actuator, LagActuator, ServoHydraulic
from .compiling import Array
from .laws import LawSet, Specimen
from .sensor import Sensor

# Few enough that drawing the next block of noise does not disturb a real-time step.
_DRAWN_AHEAD = 64
_RADIANS_PER_SUBSTEP = 0.06
_MOST_SUBSTEPS = 10_000


class Bench:
    """One like actuator on each channel of a specimen.

    `measured` and `true` are (displacement and force, channels), with and without the sensors' errors, and
    are refreshed in place. `channels` is needed only for a specimen that does not state its own.
    """

    def __init__(
        self,
        specimen: Specimen,
        dt: float,
        actuator: Actuator | None = None,
        displacement_sensor: Sensor | None = None,
        force_sensor: Sensor | None = None,
        seed: int | None = 0,
        position: ArrayLike = 0.0,
        channels: int | None = None,
    ) -> None:
        self.specimen = specimen
        self.actuator = actuator or LagActuator()
        self.channels = channels or _channels(specimen)
        self._sensors = (displacement_sensor or Sensor(), force_sensor or Sensor())
        self._start = np.full(self.channels, position, dtype=float)
        self._random = np.random.default_rng(seed)
        self._draws = np.zeros((_DRAWN_AHEAD, 2, self.channels))
        self._drawn = -1
        self._noisy = any(sensor.noise for sensor in self._sensors)
        self._motion = np.zeros((2, self.channels, 1))
        self._resistance = np.zeros((self.channels, 1))
        self.measured = np.zeros((2, self.channels))
        self._lay_out(dt)
        self._compile()

    def step(self, command: Array, velocity: Array) -> None:
        """Ramp to `command` over one step. Only an ideal actuator takes `velocity` as its own."""
        if self._compiled:
            kernels.step(command, velocity, self._next_draw(), *self._compiled)
            return
        for substep in range(self._substeps):
            kernels.move(self._table, command, velocity, substep, self._motion)
            self._resistance[:, 0] = self.specimen.force(self._motion[0, :, 0], self._motion[1, :, 0])
            kernels.react(self._table, self._resistance)
        self.sense()

    def sense(self) -> None:
        """Read the sensors again, with fresh noise."""
        kernels.sense(self._table, self._draws, self._next_draw(), self.measured)

    def settle(self, command: Array, velocity: Array) -> None:
        """Arrive exactly at `command`, as a slow move does. The specimen is told `velocity`."""
        if self._ideal:
            self.step(command, velocity)
        else:
            self._rest(command, self.specimen.force(command, velocity))

    def retime(self, dt: float) -> None:
        """Change the step, at rest and where the actuator stands."""
        position, force = self.true.copy()
        self._lay_out(dt)
        self._rest(position, force)

    def reset(self) -> None:
        """A fresh specimen, at rest at the starting position."""
        self.specimen.reset()
        self._rest(self._start, self.specimen.force(self._start, np.zeros(self.channels)))

    @property
    def true(self) -> Array:
        return self._table[:, kernels.POSITION : kernels.LOAD + 1].T

    def _compile(self) -> None:
        """Take a step and take it back, so that the first real one is quick."""
        before = self.specimen.snapshot()
        self.step(self._start, np.zeros(self.channels))
        self.specimen.restore(before)
        self._rest(self._start, self.specimen.force(self._start, np.zeros(self.channels)))

    def _rest(self, position: Array, force: Array) -> None:
        table = self._table
        table[:, kernels.STATE :] = 0.0
        table[:, kernels.POSITION] = table[:, kernels.ANCHOR] = position
        table[:, kernels.LOAD] = table[:, kernels.PRELOAD] = force
        self.sense()

    def _next_draw(self) -> int:
        self._drawn = (self._drawn + 1) % _DRAWN_AHEAD
        if self._noisy and self._drawn == 0:
            self._random.standard_normal(out=self._draws)
        return self._drawn

    def _lay_out(self, dt: float) -> None:
        if not 0 < dt < math.inf:
            raise ValueError(f"the step must be above zero, but is {dt}")
        self.dt, actuator, specimen = dt, self.actuator, self.specimen
        self._ideal = actuator == LagActuator()
        if isinstance(actuator, ServoHydraulic):
            kind, queue, self._substeps = kernels.SERVO, 0, _substeps(actuator, specimen, dt)
        else:
            kind = kernels.IDEAL if actuator == LagActuator(mass=actuator.mass) else kernels.LAGGING
            queue, self._substeps = int(actuator.delay / dt) + 2, 1
        self._table = table = np.zeros((self.channels, kernels.COMMANDS + queue))
        for name, value in {**vars(actuator), "kind": kind, "dt": dt, "substeps": self._substeps}.items():
            table[:, getattr(kernels, name.upper())] = value
        for signal, sensor in enumerate(self._sensors):
            table[:, kernels.NOISE + signal] = sensor.noise
            table[:, kernels.RESOLUTION + signal] = sensor.resolution
        self._compiled: tuple[np.ndarray, ...] = ()
        if isinstance(specimen, LawSet):
            own = (table, self._draws, self.measured, self._motion, self._resistance)
            self._compiled = (*own, specimen.kinds, specimen.directions, specimen.table)


def _channels(specimen: Specimen) -> int:
    return specimen.directions.shape[1] if isinstance(specimen, LawSet) else getattr(specimen, "channels", 1)


def _substeps(actuator: ServoHydraulic, specimen: Specimen, dt: float) -> int:
    """Enough to follow the valve, and the mass on the oil column and the specimen."""
    stiffness, damping = actuator.oil_stiffness, 0.0
    if isinstance(specimen, LawSet):
        stiffness, damping = np.trace(specimen.stiffest[0]), np.trace(specimen.damping[0])
    fastest = math.sqrt(max((actuator.oil_stiffness + stiffness) / actuator.mass, actuator.valve_stiffness))
    count = math.ceil(dt * max(fastest / _RADIANS_PER_SUBSTEP, 4 * damping / actuator.mass))
    if count > _MOST_SUBSTEPS:
        raise ValueError(
            f"a step of {dt} s is too long for this specimen on a moving mass of {actuator.mass} kg; "
            "shorten the step, or give the emulated actuator more mass"
        )
    return count
