"""The terms of one armed movement."""

import math
from dataclasses import dataclass

from ...emulators.compiling import Array
from ..control import Compensator, EnergyMonitor


@dataclass(frozen=True)
class Movement:
    dt: float
    """In the structure's time."""
    steps: int
    """At most."""
    purpose: str = "test"
    compensator: Compensator | None = None
    monitor: EnergyMonitor | None = None
    travel_cap: Array | float = math.inf
    """How far each actuator may go from where it begins."""
    force_cap: Array | float = math.inf
    """How much each force may grow."""
    fresh_specimen: bool = True
    """Whether an emulated device begins at zero, with an unused specimen."""
