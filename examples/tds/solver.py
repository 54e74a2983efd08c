"""Thermal desorption of hydrogen from a slab with two kinds of trap, in nondimensional form.

    d/dt [c + sum_i N_i K_i c / (1 + K_i c0 c)] = D d2c/dx2,    c = 1 at first, and 0 at both faces
    T = 1 + 0.1 t,    D = exp(-2.75 / T),    K_i = exp(-dH_i / T),    flux = -D c0 dc/dx at a face

Finite volumes on half the slab, BDF2 in time, and Newton's method in each step.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline

ROOM_KELVIN = 293.0
KELVIN_RANGE = (320.0, 1300.0)
HEATING_RATE = 0.1
DIFFUSION_ENERGY = 2.75
OCCUPANCY = 1e-6  # c0


def spectra(traps: ArrayLike, kelvin: ArrayLike, cells: int = 32, steps: int = 240) -> np.ndarray:
    """The flux, (runs, temperatures), for each row (dH1, dH2, log10 N1, log10 N2) of `traps`."""
    return _solve(np.array(traps, dtype=float, ndmin=2), cells, steps)(np.asarray(kelvin)).T


def flux(points: np.ndarray, cells: int = 32, steps: int = 240) -> np.ndarray:
    """The flux at each row (kelvin, dH1, dH2, log10 N1, log10 N2): one run for each."""
    parts = np.array_split(points, len(points) // 128 + 1)
    return np.concatenate([spectra(part[:, 1:], part[:, 0], cells, steps).diagonal() for part in parts])


def _solve(traps: np.ndarray, cells: int, steps: int) -> CubicSpline:
    # The start is singular, so cells are finest at the face and steps shortest at first.
    faces = 0.5 * np.linspace(0, 1, cells + 1) ** 1.5
    duration = (KELVIN_RANGE[1] / ROOM_KELVIN - 1) / HEATING_RATE
    times = duration * np.linspace(0, 1, steps + 1) ** 1.5
    centres = (faces[1:] + faces[:-1]) / 2
    conductances = np.r_[1 / np.diff(centres, prepend=0), 0]  # nothing crosses the middle
    fluxes = np.array(
        [_desorb(row[:2].copy(), 10 ** row[2:], np.diff(faces), conductances, times) for row in traps]
    )
    return CubicSpline(ROOM_KELVIN * (1 + HEATING_RATE * times[1:]), fluxes.T)


@njit(cache=True, error_model="numpy", inline="always")
def _stored(c: float, first: tuple[float, float], second: tuple[float, float]) -> tuple[float, float]:
    """All the hydrogen at lattice concentration `c`, and its slope. Each trap is (N K, K c0)."""
    empty1, empty2 = 1 / (1 + first[1] * c), 1 / (1 + second[1] * c)
    return c * (1 + first[0] * empty1 + second[0] * empty2), 1 + first[0] * empty1**2 + second[0] * empty2**2


@njit(cache=True, error_model="numpy", inline="always")
def _trap(energy: float, density: float, temperature: float) -> tuple[float, float]:
    constant = math.exp(-energy / temperature)
    return density * constant, OCCUPANCY * constant


@njit(cache=True, error_model="numpy", fastmath={"contract"})
def _desorb(
    energies: np.ndarray,
    densities: np.ndarray,
    widths: np.ndarray,
    conductances: np.ndarray,
    times: np.ndarray,
) -> np.ndarray:
    cells = len(widths)
    first, second = _trap(energies[0], densities[0], 1.0), _trap(energies[1], densities[1], 1.0)
    c, c_before = np.ones(cells + 2), np.ones(cells + 2)  # with a ghost at each end
    c[0] = 0.0
    stored = np.full(cells, _stored(1.0, first, second)[0])
    stored_before, carried = stored.copy(), stored.copy()
    upper, change = np.zeros(cells + 2), np.zeros(cells + 2)
    fluxes = np.empty(len(times) - 1)
    for step in range(1, len(times)):
        dt = times[step] - times[step - 1]
        growth = dt / (times[step - 1] - times[step - 2]) if step > 2 else 0.0
        temperature = 1 + HEATING_RATE * times[step]
        diffusivity = math.exp(-DIFFUSION_ENERGY / temperature)
        first, second = (
            _trap(energies[0], densities[0], temperature),
            _trap(energies[1], densities[1], temperature),
        )
        reach = diffusivity * dt * (1 + growth) / (1 + 2 * growth)
        for i in range(cells):
            # Where a cell has just emptied, BDF2 would ask for less than nothing.
            carried[i] = max(stored[i] + (stored[i] - stored_before[i]) * growth**2 / (1 + 2 * growth), 1e-30)
            stored_before[i] = stored[i]
            trend = min(max(c[i + 1] / c_before[i + 1], 0.5), 1.5)
            c_before[i + 1] = c[i + 1]
            c[i + 1] *= trend
        for _ in range(200):
            for i in range(cells):
                stored[i], slope = _stored(c[i + 1], first, second)
                left, right = reach * conductances[i], reach * conductances[i + 1]
                inflow = left * (c[i] - c[i + 1]) + right * (c[i + 2] - c[i + 1])
                pivot = 1 / (widths[i] * slope + left + right - left * upper[i])
                upper[i + 1] = right * pivot
                change[i + 1] = (inflow - widths[i] * (stored[i] - carried[i]) + left * change[i]) * pivot
            settled = True
            for i in range(cells, 0, -1):
                change[i] += upper[i] * change[i + 1]
                settled &= abs(change[i]) < 1e-3 * c[i] + 1e-20
                c[i] = max(c[i] + change[i], 0.1 * c[i])
            if settled:
                break
        else:
            raise ArithmeticError("Newton's method did not converge; use more steps")
        for i in range(cells):
            stored[i] = _stored(c[i + 1], first, second)[0]
        fluxes[step - 1] = diffusivity * OCCUPANCY * conductances[0] * c[1]
    return fluxes
