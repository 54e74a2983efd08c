"""Catching a loop that feeds itself, from the energy that tracking errors put into the structure."""

import numpy as np
from numpy.typing import ArrayLike

from ...emulators.compiling import Array, kernel

# Of the specimens' peak strain energy.
_ALARM = 0.3
# Commands ring when they move this many times as fast as their targets, on average over this time.
_RINGING, _RINGING_TIME = 5.0, 0.2
# In rad/s: at this pace, the identification's amplitude is the least movement that counts as ringing.
_PACE = 20.0

_DAMPING, _TARGET, _ERROR, _FORCE, _AIM, _COMMAND, _AIM_SPEED, _SPEED, _TOP_SPEED = range(9)
# Sums over all channels live in the table's last row.
_ADDED, _GAINED, _PEAK, _DT = range(4)


class EnergyMonitor:
    """`damping` is the structure's at each actuator.

    So that noise raises no alarm while the structure is still, the peak strain energy counts as at least
    `floor`, and each actuator's movement as at least `amplitude`.
    """

    def __init__(
        self, dt: float, damping: ArrayLike, floor: float = 0.0, amplitude: ArrayLike = 1e-3
    ) -> None:
        damping = np.atleast_1d(damping)
        self.table = np.zeros((len(damping) + 1, _TOP_SPEED + 1))
        self.table[:-1, _DAMPING], self.table[:-1, _TOP_SPEED] = damping, _PACE * np.asarray(amplitude)
        self.table[-1, _PEAK], self.table[-1, _DT] = floor, dt


@kernel
def watch_energy(table: Array, target: Array, displacement: Array, force: Array) -> bool:
    """Whether tracking errors have added more energy than the structure and the specimens took out together.

    Either sum alone would stop sound tests: a lag that a damper outweighs raises the first, and a preloaded
    specimen that gives back its energy the second.
    """
    sums = table[-1]
    added = gained = strain = 0.0
    for channel in range(len(table) - 1):
        row, error = table[channel], displacement[channel] - target[channel]
        travel, mean_force = target[channel] - row[_TARGET], 0.5 * (force[channel] + row[_FORCE])
        damped = row[_DAMPING] * travel * travel / sums[_DT]
        added += mean_force * (error - row[_ERROR]) - damped
        gained -= mean_force * travel + damped
        strain += 0.5 * abs(force[channel] * target[channel])
        row[_TARGET], row[_ERROR], row[_FORCE] = target[channel], error, force[channel]
    sums[_PEAK] = max(sums[_PEAK], strain)
    # Energy that was taken out earlier is no credit for later, but what a specimen still holds is.
    sums[_ADDED] = max(sums[_ADDED] + added, 0.0)
    sums[_GAINED] = max(sums[_GAINED] + gained, -2 * strain)
    return min(sums[_ADDED], sums[_GAINED]) > _ALARM * sums[_PEAK]


@kernel
def watch_ringing(table: Array, target: Array, command: Array) -> bool:
    """Whether the loop is unstable far above the structure's frequencies, where that takes little energy."""
    dt, ringing = table[-1, _DT], False
    for channel in range(len(table) - 1):
        row = table[channel]
        row[_AIM_SPEED] += (abs(target[channel] - row[_AIM]) - dt * row[_AIM_SPEED]) / _RINGING_TIME
        row[_SPEED] += (abs(command[channel] - row[_COMMAND]) - dt * row[_SPEED]) / _RINGING_TIME
        row[_AIM], row[_COMMAND] = target[channel], command[channel]
        row[_TOP_SPEED] = max(row[_TOP_SPEED], row[_AIM_SPEED])
        ringing |= row[_SPEED] > _RINGING * row[_AIM_SPEED] + row[_TOP_SPEED]
    return ringing
