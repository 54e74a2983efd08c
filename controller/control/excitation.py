"""The small movement from which a rig is identified."""

import math

import numpy as np

from ...emulators.compiling import Array

FITTED = np.array([0.7, 1.2, 1.9, 2.7, 3.6, 4.6, 5.9, 7.7, 10.3])
"""The tones, in Hz, to which the compensator is fitted."""
PROBED = np.array([14.0, 19.0, 25.0, 32.0, 40.0, 49.0, 59.0, 70.0, 83.0, 100.0])
"""Faint tones that show how much of a fast command gets through."""

SHORTEST = 3.0
_REST = 0.4
_RAMP = 0.6
_CORNER = 4.0
# An actuator may overshoot its command, and a specimen be stiffer than declared.
_HEADROOM = 0.8


def tones(dt: float) -> Array:
    every = np.concatenate([FITTED, PROBED])
    return every[every * dt <= 0.25]


def identification_signal(
    dt: float, amplitude: float, max_velocity: float = math.inf, duration: float = 10.0
) -> Array:
    """A sum of tones that starts and ends at rest: (steps, displacement, velocity and acceleration)."""
    if not (0 < amplitude < math.inf and max_velocity > 0):
        raise ValueError("identification needs an amplitude and a velocity limit above zero")
    if not duration >= SHORTEST:
        raise ValueError(f"identification needs at least {SHORTEST:g} s, but was given {duration:g} s")
    if not 0 < dt <= 0.25 / FITTED[-1]:
        raise ValueError(f"identification needs a step of at most {250 / FITTED[-1]:.0f} ms, not {dt:g} s")
    time = dt * np.arange(1, round(duration / dt) + 1)
    displacement = np.zeros(len(time))
    for index, tone in enumerate(tones(dt)):
        size = min(1.0, _CORNER / tone) * (1.0 if tone in FITTED else 0.4)
        displacement += size * np.sin(2 * np.pi * tone * time + np.pi * index**2 / len(FITTED))
    edge = np.clip(np.minimum(time - dt, duration - _REST - time) / _RAMP, 0, 1)
    displacement *= edge**3 * (10 - 15 * edge + 6 * edge**2)
    velocity = np.gradient(displacement, dt)
    scale = min(amplitude / np.abs(displacement).max(), _HEADROOM * max_velocity / np.abs(velocity).max())
    return scale * np.column_stack([displacement, velocity, np.gradient(velocity, dt)])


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
