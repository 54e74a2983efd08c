"""How strongly the numerical structure answers a force at each actuator."""

from dataclasses import dataclass

import numpy as np

from ...emulators.compiling import Array

# Yielding, and a campaign's other parameters, move a resonance by about this factor.
SHIFT = 1.15


@dataclass(frozen=True)
class Flexibility:
    """A sum over modes, in laboratory units."""

    natural: Array
    damping: Array
    participation: Array

    def at(self, frequency: Array, least_damping: float = 1e-6) -> Array:
        """A bound on the displacement for a unit force, at frequencies in Hz."""
        turning = 2 * np.pi * frequency[:, None]
        nearest = np.clip(turning, self.natural / SHIFT, self.natural * SHIFT)
        resistance = np.hypot(
            nearest**2 - turning**2, np.maximum(self.damping, 2 * least_damping * self.natural) * turning
        )
        return np.sum(self.participation / resistance, axis=1)


@dataclass(frozen=True)
class StructureModes:
    """Of the structure with its specimens, normalised to unit mass."""

    squared_frequencies: Array
    damping: Array
    """Twice each mode's damping ratio times its frequency."""
    shapes: Array
    """(channels, modes)."""

    def felt(self, to_laboratory: Array, from_laboratory: Array, time_scale: float) -> list[Flexibility]:
        """For each actuator, with all of them pushing. Both matrices are (actuators, channels)."""
        pushed = np.abs(from_laboratory @ self.shapes).sum(axis=0) / time_scale**2
        natural, damping = np.sqrt(np.abs(self.squared_frequencies)) / time_scale, self.damping / time_scale
        return [
            Flexibility(natural, damping, moved * pushed) for moved in np.abs(to_laboratory @ self.shapes)
        ]
