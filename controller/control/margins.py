"""How much gain a compensator may have above a structure's main frequencies.

Two loops can ring there: target, specimen, structure and target again; and load cell to command. Either is
stable, whatever its phase, while its gain stays below one.
"""

import math

import numpy as np

from ...emulators.compiling import Array
from .modes import SHIFT, Flexibility
from .response import Response, Spectrum

LOOP_GAIN = 0.8

_FAST = 15.0
_LARGEST_ERROR = 60.0
_LEAST_PASSED = 0.03
# In rad/s: where a damper counts as a stiffness, and the frequency of a structure that is not known.
_PACE = 30.0
# An error in phase with the force only moves a mode, so it may be as large as if the mode had this damping.
_BLUNT = 0.15


class Margins:
    """The specimen's tangent may lie anywhere between zero and `stiffness`.

    The grid holds the measured bands, then the rest up to Nyquist's frequency, where the last band's size holds.
    """

    def __init__(self, response: Response, stiffness: float, structure: Flexibility | None) -> None:
        self._response = response
        beyond = np.geomspace(1.05 * response.frequency[-1], 0.5 / response.dt, 30)
        grid = self.grid = np.concatenate([response.frequency, beyond])
        self.fast = grid > min(_FAST, grid[-1] / 2)
        self.sure = np.pad(_beyond_doubt(response.displacement, response.scatter), (0, len(beyond)))
        """The part of the displacement's response that noise cannot explain."""
        self.passed = self._upper_envelope(response.displacement, response.scatter, _LEAST_PASSED)
        """The most that it may be."""

        spring, dashpot, _ = response.impedance
        self.impedance = response.motion(grid) @ response.impedance
        self.stiffness = float(max(stiffness, math.hypot(spring, _PACE * dashpot)))
        self.change = float(max(spring, self.stiffness - spring, _PACE * abs(dashpot)))
        """How far the tangent may stray from the identified one."""
        felt = np.maximum(np.abs(self.impedance - spring), np.abs(self.impedance - spring + self.stiffness))
        if structure is None:
            # Any mode may then lie just above the band that is fitted, so the error must rise later.
            assumed = (_PACE / (2 * np.pi * grid)) ** 2 / (self.stiffness or 1.0)
            flexibility, onset = np.tile(assumed, (2, 1)), 10.0
        else:
            flexibility, onset = np.array([structure.at(grid, _BLUNT), structure.at(grid)]), 5.0
        widest = np.clip((grid / onset) ** 2, 2.0, _LARGEST_ERROR)
        self.allowed = np.clip(LOOP_GAIN / (felt * flexibility + 1e-12), 1.0, widest)
        """The tracking error over the target: all of it, then its part that feeds the structure energy."""

    def strain(self, added: Spectrum) -> float:
        """The largest share of the allowed error that a further filter on the target can take."""
        return float(np.max((self.passed * np.abs(added) / self.allowed[1])[self.fast]))

    def force_loop(self) -> Array:
        """The most force, over `change`, that a unit of command can cause beyond the identified specimen's."""
        response = self._response
        impedance = self.impedance[: len(response.frequency)]
        misfit = response.force - impedance * response.displacement
        unexplained = self._upper_envelope(misfit, response.scatter * np.abs(impedance), 0.0)
        changed = np.maximum(self.change, 2 * np.pi * self.grid * response.impedance[1])
        return (self.passed * changed + unexplained) / self.change

    def _upper_envelope(self, values: Spectrum, scatter: Array, least: float) -> Array:
        frequency = self._response.frequency
        near = np.abs(np.log(np.minimum(self.grid, frequency[-1])[:, None] / frequency)) < math.log(SHIFT)
        return np.max(np.maximum(np.abs(_beyond_doubt(values, scatter)), least) * near, axis=1)


def _beyond_doubt(values: Spectrum, scatter: Array) -> Spectrum:
    return values * np.maximum(1 - 2 * scatter / (np.abs(values) + 1e-100), 0.0)
