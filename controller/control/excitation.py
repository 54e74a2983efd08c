"""The small movement from which a rig is identified."""

import math

import numpy as np

from ...emulators.compiling import Array

SHORTEST = 2.0
LONGEST_STEP = 0.025
REST = 0.6
"""The stillness at the end, in which the rig rings down."""

_HIGHEST = 130.0
# Above the first, in Hz, the velocity stays level; above the second, the acceleration.
_CORNERS = (6.0, 80.0)
_RISE, _FALL = 0.06, 0.016
# An actuator may overshoot its command, and a specimen be stiffer than declared.
_HEADROOM = 0.8


def swept_band(dt: float, duration: float) -> tuple[float, float]:
    """The first and the last frequency, in Hz."""
    return max(0.5, 2.5 / duration), min(_HIGHEST, 0.3 / dt)


def identification_signal(dt: float, amplitude: float, duration: float = 10.0) -> Array:
    """A rising sine sweep that starts and ends at rest: (steps, displacement, velocity and acceleration)."""
    if not 0 < amplitude < math.inf:
        raise ValueError("identification needs an amplitude above zero")
    if not duration >= SHORTEST:
        raise ValueError(f"identification needs at least {SHORTEST:g} s, but was given {duration:g} s")
    if not 0 < dt <= LONGEST_STEP:
        raise ValueError(f"a real-time step must be at most {LONGEST_STEP:g} s, but is {dt:g} s; shorten it")
    (first, last), sweeping = swept_band(dt, duration), duration - REST
    progress = np.minimum(dt * np.arange(-1, round(duration / dt) - 1) / sweeping, 1.0)
    frequency = first * (last / first) ** progress
    phase = 2 * np.pi * sweeping * (frequency - first) / math.log(last / first)
    edge = np.clip(np.minimum(progress / _RISE, (1 - progress) / _FALL), 0, 1)
    displacement = amplitude * np.sin(phase) * edge**3 * (10 - 15 * edge + 6 * edge**2)
    for corner in _CORNERS:
        displacement /= np.hypot(1, frequency / corner)
    velocity = np.gradient(displacement, dt)
    return np.column_stack([displacement, velocity, np.gradient(velocity, dt)])


def safe_amplitude(
    amplitude_cap: float,
    force_cap: float,
    stiffness: float,
    damping: float = 0.0,
    dt: float = 1e-3,
    mass: float = 0.0,
) -> float:
    """The amplitude of the signal that keeps the movement, and a linear specimen's force, within the caps."""
    force = np.abs(identification_signal(dt, 1.0) @ [stiffness, damping, mass]).max()
    return _HEADROOM * min(amplitude_cap, force_cap / force if force else math.inf)
