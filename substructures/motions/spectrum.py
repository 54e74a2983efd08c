"""Elastic response spectra, exact for an acceleration that is linear between samples."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError
from .motion import Motion

_SAMPLES_PER_PERIOD = 20
_LONGEST_PERIOD = 100.0


def spectral_acceleration(motion: Motion, periods: ArrayLike, damping: float = 0.05) -> NDArray[np.float64]:
    """Pseudo-acceleration in m/s2, in the shape of `periods`. A period of zero gives the PGA."""
    periods = np.asarray(periods, dtype=float)
    if not np.all((periods >= 0) & (periods <= _LONGEST_PERIOD)):
        raise InputError(f"A spectrum's periods must lie between 0 and {_LONGEST_PERIOD:g} s.")
    if not 0 <= damping < 1:
        raise InputError(f"A spectrum's damping ratio must be at least 0 and below 1, not {damping:g}.")
    peaks = [_peak(motion, period, damping) if period else motion.pga for period in periods.flat]
    return np.reshape(peaks, periods.shape)


def _peak(motion: Motion, period: float, damping: float) -> float:
    from scipy.signal import lfilter

    # An oscillator faster than the record's step follows the ground, so finer steps would add nothing.
    refinement = math.ceil(_SAMPLES_PER_PERIOD * min(motion.dt / period, 1.0))
    dt = motion.dt / refinement
    samples = np.arange(motion.acceleration.size)
    ground = np.interp(np.arange(samples[-1] * refinement + 1) / refinement, samples, motion.acceleration)

    # With q' = pole q + ground, the displacement is -Im(q) / Im(pole).
    frequency = 2 * math.pi / period
    pole = frequency * complex(-damping, math.sqrt(1 - damping**2))
    growth = np.expm1(pole * dt)
    from_end = (growth / (pole * dt) - 1) / pole
    from_start = growth / pole - from_end
    at_rest = [-from_end * ground[0]]
    forced = np.asarray(lfilter([from_end, from_start], [1, -1 - growth], ground, zi=at_rest)[0])
    free = forced[-1] * np.exp(pole * np.linspace(0, period / 2, 4 * _SAMPLES_PER_PERIOD))
    return frequency**2 * max(np.abs(np.imag(forced)).max(), np.abs(np.imag(free)).max()) / pole.imag
