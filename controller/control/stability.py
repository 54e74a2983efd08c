"""How much delay a structure can bear."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ...emulators.compiling import Array

_GRID = 400
_BISECTIONS = 40
_LONGEST_CREDITED = 0.05


def critical_delay(
    mass: ArrayLike,
    damping: ArrayLike,
    stiffness: ArrayLike,
    specimen_stiffness: ArrayLike,
    specimen_damping: ArrayLike | None = None,
) -> float:
    """The shortest delay of the specimens' forces that makes the linear structure unstable, or infinity.

    `stiffness` includes the specimens'; `damping` does not. A root crosses the imaginary axis at a frequency
    where the loop has an eigenvalue of size one, and that eigenvalue's phase gives the delay.
    """
    m, c, k, ks = (np.atleast_2d(np.array(x, float)) for x in (mass, damping, stiffness, specimen_stiffness))
    cs = np.zeros_like(ks) if specimen_damping is None else np.atleast_2d(np.array(specimen_damping, float))
    sizes, shapes = np.linalg.eigh(ks.T @ ks + cs.T @ cs * (np.abs(k).max() / np.abs(m).max()))
    interface = shapes[:, sizes > 1e-14 * sizes.max()]
    if not interface.size:
        return math.inf

    def eigenvalues(omega: float) -> np.ndarray:
        numerical = k - ks - omega**2 * m + 1j * omega * (c + 1e-12 * omega * m)
        return np.linalg.eigvals(interface.T @ np.linalg.solve(numerical, (ks + 1j * omega * cs) @ interface))

    def outside(omega: float) -> int:
        return int(np.sum(np.abs(eigenvalues(omega)) > 1))

    grid = _frequencies(m, k, ks, cs)
    counts = [outside(omega) for omega in grid]
    shortest = math.inf
    for index in np.flatnonzero(np.diff(counts)):
        low, high = grid[index : index + 2]
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            low, high = (middle, high) if outside(middle) == counts[index] else (low, middle)
        values = eigenvalues(low)
        phase = np.angle(-values[np.argmin(np.abs(np.abs(values) - 1))])
        shortest = min(shortest, float(max((phase + 1e-9) % (2 * np.pi) - 1e-9, 0.0) / low))
    return shortest


def _frequencies(m: Array, k: Array, ks: Array, cs: Array) -> Array:
    """A grid that holds every natural frequency, with and without the specimens: the loop peaks there."""
    squares = np.abs(np.concatenate([np.linalg.eigvals(np.linalg.solve(m, x)) for x in (k, k - ks)]))
    highest = math.sqrt(squares.max()) + np.abs(np.linalg.solve(m, cs)).sum()
    natural = np.sqrt(squares[squares > 1e-12 * highest**2])
    return np.union1d(np.geomspace(0.05 * natural.min(initial=highest), 3 * highest, _GRID), natural)


def structure_damping(stiffness: ArrayLike, delay: float) -> Array:
    """The numerical structure's damping as each actuator feels it: what the critical `delay` would cancel."""
    return np.atleast_1d(np.array(stiffness, dtype=float)) * min(delay, _LONGEST_CREDITED)
