"""Rezaeian and Der Kiureghian's ground motion: modulated white noise through a time-varying filter."""

import math

import numpy as np

from ..errors import InputError
from ..files import GRAVITY
from ..files.table import Array
from .motion import Motion

_CORNER = 0.2 * math.pi  # rad/s, of the high-pass filter
_SETTLING = 30.0  # s, for that filter's response to die away
_LOWEST_FREQUENCY = 0.3  # Hz, where a falling frequency levels off
_MOST_SAMPLES = 100_000
_SHAPES = (1.0, 1e4)  # of the gamma density; below 1 the envelope would start at infinity


def synthetic_motion(
    arias: float,
    duration: float,
    t_mid: float,
    frequency: float,
    frequency_slope: float,
    damping: float,
    seed: int,
    dt: float = 0.01,
) -> Motion:
    """One realisation of the model.

    `arias` is the expected Arias intensity in m/s, `duration` the time from 5% to 95% of it, and `t_mid`
    the time at which 45% is reached. The filter has `frequency` (Hz) at `t_mid`, changes by
    `frequency_slope` (Hz/s), and has the damping ratio `damping`.
    """
    positive = {"arias": arias, "duration": duration, "t_mid": t_mid, "frequency": frequency, "dt": dt}
    for name, value in positive.items():
        if not 0 < value < math.inf:
            raise InputError(f"A synthetic motion's {name} must be positive, not {value:g}.")
    if not 0.01 <= damping < 1:
        raise InputError(f"A synthetic motion's damping must be at least 0.01 and below 1, not {damping:g}.")
    if seed < 0:
        raise InputError(f"A synthetic motion's seed cannot be negative, as {seed} is.")

    envelope = _envelope(arias, duration, t_mid, dt)
    frequencies = frequency + frequency_slope * (np.arange(envelope.size) * dt - t_mid)
    frequencies = np.maximum(frequencies, min(frequency, _LOWEST_FREQUENCY))
    if not frequencies.max() < 0.5 / dt:
        raise InputError(
            f"A synthetic motion's frequency reaches {frequencies.max():.3g} Hz, which a step of {dt:g} s "
            "cannot carry. Lower frequency, frequency_slope or dt."
        )
    noise = np.random.default_rng(seed).standard_normal(envelope.size)
    shaking = envelope * _filter_noise(noise, 2 * math.pi * frequencies, damping, dt)
    return Motion(_high_pass(shaking, dt), dt, f"Synthetic motion (Rezaeian-Der Kiureghian), seed {seed}")


def _envelope(arias: float, duration: float, t_mid: float, dt: float) -> Array:
    """The root of a gamma density, up to the time at which all but 0.01% of the intensity has arrived."""
    from scipy.optimize import brentq
    from scipy.special import gammaincinv, gammaln, xlogy

    def spread(shape: float) -> float:
        start, middle, end = gammaincinv(shape, [0.05, 0.45, 0.95])
        return (end - start) / middle

    widest, narrowest = map(spread, _SHAPES)
    if not narrowest < duration / t_mid < widest:
        raise InputError(
            f"A synthetic motion's duration must be {narrowest:.2f} to {widest:.1f} times its t_mid, "
            f"not {duration / t_mid:.3g} times."
        )
    shape = float(np.asarray(brentq(lambda shape: spread(shape) - duration / t_mid, *_SHAPES)))
    rate = gammaincinv(shape, 0.45) / t_mid
    samples = gammaincinv(shape, 0.9999) / rate / dt
    if not 10 <= samples <= _MOST_SAMPLES:
        raise InputError(
            f"This synthetic motion would have {samples:,.0f} samples; 10 to {_MOST_SAMPLES:,} are allowed. "
            "Change its duration or dt."
        )
    scaled_time = rate * dt * np.arange(math.ceil(samples) + 1)
    density = rate * np.exp(xlogy(shape - 1, scaled_time) - scaled_time - gammaln(shape))
    return np.sqrt(arias * 2 * GRAVITY / math.pi * density)


def _filter_noise(noise: Array, frequencies: Array, damping: float, dt: float) -> Array:
    """The sum of every pulse's decaying sine, scaled to unit variance at each instant."""
    root = math.sqrt(1 - damping**2)
    turn = np.exp(frequencies * complex(-damping, root) * dt)
    phasors = frequencies / root + 0j
    total, variance = np.zeros((2, noise.size))
    # After twenty time constants, a pulse is down to 2e-9 of its size.
    memory = math.ceil(20 / (damping * frequencies.min() * dt))
    for lag in range(1, min(noise.size, memory)):
        phasors = phasors[:-1] * turn[:-lag]
        total[lag:] += phasors.imag * noise[:-lag]
        variance[lag:] += phasors.imag**2
    variance[0] = 1.0
    return total / np.sqrt(variance)


def _high_pass(shaking: Array, dt: float) -> Array:
    """The acceleration of a critically damped oscillator, so that the ground does not drift away."""
    padded = shaking.size + math.ceil(_SETTLING / dt)
    s = 2j * math.pi * np.fft.rfftfreq(padded, dt)
    return np.fft.irfft(np.fft.rfft(shaking, padded) * (s / (s + _CORNER)) ** 2, padded)[: shaking.size]
