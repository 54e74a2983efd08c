"""One component of ground acceleration."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..files import GRAVITY


@dataclass(frozen=True, eq=False)
class Motion:
    """Accelerations in m/s2, `dt` seconds apart, the first at time zero."""

    acceleration: NDArray[np.float64]
    dt: float
    description: str = ""

    def __post_init__(self) -> None:
        acceleration = np.array(self.acceleration, dtype=float)
        if acceleration.ndim != 1 or acceleration.size < 2:
            raise InputError("A ground motion needs one series of at least two accelerations.")
        if not np.isfinite(acceleration).all():
            sample = np.argmin(np.isfinite(acceleration)) + 1
            raise InputError(f"Sample {sample} of the ground motion is not a finite number.")
        if not 0 < self.dt < math.inf:
            raise InputError(f"The ground motion's time step must be positive, not {self.dt:g} s.")
        acceleration.flags.writeable = False
        object.__setattr__(self, "acceleration", acceleration)
        object.__setattr__(self, "dt", float(self.dt))

    @property
    def pga(self) -> float:
        """The largest absolute sample."""
        return float(np.abs(self.acceleration).max())

    @property
    def pga_time(self) -> float:
        return int(np.abs(self.acceleration).argmax()) * self.dt

    @property
    def arias(self) -> float:
        """Arias intensity, in m/s."""
        return math.pi / (2 * GRAVITY) * float(np.trapezoid(self.acceleration**2, dx=self.dt))

    @property
    def significant_duration(self) -> float:
        """The time from 5% to 95% of the Arias intensity."""
        energy = np.cumsum(self.acceleration**2)
        start, end = np.searchsorted(energy, [0.05 * energy[-1], 0.95 * energy[-1]])
        return int(end - start) * self.dt

    @property
    def duration(self) -> float:
        return (self.acceleration.size - 1) * self.dt

    @property
    def time(self) -> NDArray[np.float64]:
        return np.arange(self.acceleration.size, dtype=float) * self.dt

    def scaled(self, factor: float) -> Motion:
        return replace(self, acceleration=self.acceleration * factor)
