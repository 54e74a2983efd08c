"""Catching a loop that feeds itself, from the energy that tracking errors put into the structure."""

import numpy as np
from numpy.typing import ArrayLike

from ...emulators.compiling import Array, kernel

_MEMORY = 2.0
# Shares of the recent peak strain energy. A specimen can give back one such peak, but not on top of that.
_ADDED_SHARE, _GAINED_SHARE = 0.5, 0.5

TARGET, ERROR, FORCE, DAMPING = range(4)
# Sums over all channels live in the table's last row.
ADDED, GAINED, PEAK, FLOOR, DT = range(5)


class EnergyMonitor:
    """`damping` is the structure's at each actuator. Energies below `floor` never raise the alarm."""

    def __init__(self, dt: float, damping: ArrayLike, floor: float = 0.0) -> None:
        damping = np.atleast_1d(damping)
        self.table = np.zeros((len(damping) + 1, DT + 1))
        self.table[:-1, DAMPING] = damping
        self.table[-1, FLOOR], self.table[-1, DT] = floor, dt


@kernel
def watch_energy(table: Array, target: Array, displacement: Array, force: Array) -> bool:
    """Whether tracking errors add more energy than the structure and the specimen take out together."""
    sums = table[-1]
    added = gained = strain = 0.0
    for channel in range(len(table) - 1):
        row, error = table[channel], displacement[channel] - target[channel]
        travel, mean_force = target[channel] - row[TARGET], 0.5 * (force[channel] + row[FORCE])
        damped = row[DAMPING] * travel * travel / sums[DT]
        added += mean_force * (error - row[ERROR]) - damped
        gained -= mean_force * travel + damped
        strain += 0.5 * abs(force[channel] * target[channel])
        row[TARGET], row[ERROR], row[FORCE] = target[channel], error, force[channel]
    kept = 1 - sums[DT] / _MEMORY
    sums[PEAK] = max(kept * sums[PEAK], strain)
    scale = sums[PEAK] + sums[FLOOR]
    sums[ADDED] = max(kept * sums[ADDED] + added, 0.0)
    sums[GAINED] = max(kept * sums[GAINED] + gained, -sums[PEAK])
    return sums[ADDED] > _ADDED_SHARE * scale and sums[GAINED] > _GAINED_SHARE * scale + sums[PEAK]
