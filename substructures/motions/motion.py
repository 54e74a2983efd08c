"""One component of ground acceleration."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError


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
    def duration(self) -> float:
        return (self.acceleration.size - 1) * self.dt

    @property
    def time(self) -> NDArray[np.float64]:
        return np.arange(self.acceleration.size, dtype=float) * self.dt

    def scaled(self, factor: float) -> "Motion":
        return replace(self, acceleration=self.acceleration * factor)
