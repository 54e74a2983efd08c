"""How faithfully a test's actuators followed their targets."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...emulators.compiling import Array

LARGEST_AMPLITUDE_ERROR = 0.05
LARGEST_RMS_ERROR = 0.05
LARGEST_ENERGY_ERROR = 0.05
# An actuator that was barely asked to move has no tracking to judge.
_LEAST_SHARE = 0.01


@dataclass(frozen=True)
class Quality:
    """Each figure is the worst channel's, but for the energy error, which is their sum."""

    delay: float = 0.0
    """Seconds; positive is lag."""
    amplitude_error: float = 0.0
    """Positive is overshoot."""
    rms_error: float = 0.0
    noise: float = 0.0
    """The part of the RMS error that is only the sensor's white noise, which a test is not blamed for."""
    tracking_indicator: float = 0.0
    """Its last value over the squared peak target; negative is lag."""
    energy_error: float = 0.0
    """Energy wrongly added to the structure, over the energy that the test involved."""

    @property
    def poor(self) -> str | None:
        """Why the test should not be learnt from, if it should not."""
        checks = (
            ("energy error", self.energy_error, LARGEST_ENERGY_ERROR),
            ("amplitude error", self.amplitude_error, LARGEST_AMPLITUDE_ERROR),
            ("RMS tracking error", math.sqrt(max(self.rms_error**2 - self.noise**2, 0.0)), LARGEST_RMS_ERROR),
        )
        failed = [
            f"{name} {value:.1%} exceeds {most:.0%}" for name, value, most in checks if abs(value) > most
        ]
        return "; ".join(failed) or None


def assess(
    target: ArrayLike, displacement: ArrayLike, force: ArrayLike, dt: float, damping: ArrayLike = 0.0
) -> Quality:
    """Signals are (steps, channels). `damping` is the structure's at each actuator."""
    signals = np.array([target, displacement, force], dtype=float)
    if signals.ndim == 2:
        signals = signals[:, :, None]
    wanted, reached, load = signals[:, np.isfinite(signals).all(axis=(0, 2))]
    if len(wanted) < 3 or not np.ptp(wanted, axis=0).any():
        return Quality()
    spread = wanted.std(axis=0)
    moved = np.flatnonzero(spread > _LEAST_SHARE * spread.max())
    figures = np.array([_tracking(wanted[:, channel], reached[:, channel], dt) for channel in moved])
    worst = [float(max(column, key=abs)) for column in figures.T]
    worst[2:4] = figures[np.argmax(figures[:, 2] ** 2 - figures[:, 3] ** 2), 2:4].tolist()
    return Quality(*worst, energy_error=_relative_energy_error(wanted, reached, load, dt, damping))


def tracking_indicator(target: Array, displacement: Array) -> float:
    """The signed area that the plot of displacement against target encloses."""
    return float(displacement[:-1] @ target[1:] - displacement[1:] @ target[:-1]) / 2


def gain_and_delay(target: Array, displacement: Array, dt: float) -> tuple[float, float]:
    """From the frequency evaluation index. The ends are tapered, since a test may stop in mid-swing."""
    edge = np.minimum(np.arange(1, len(target) + 1), np.arange(len(target), 0, -1)) / (0.05 * len(target))
    taper = np.sin(np.pi / 2 * np.minimum(edge, 1)) ** 2
    wanted, reached = (np.fft.rfft(taper * (x - x.mean()))[1:] for x in (target, displacement))
    power = np.abs(wanted) ** 2
    index = np.vdot(wanted, reached) / power.sum()
    frequency = power @ np.fft.rfftfreq(len(target), dt)[1:] / power.sum()
    return float(abs(index)), float(-np.angle(index) / (2 * np.pi * frequency))


def energy_error(target: Array, displacement: Array, force: Array) -> float:
    """The work done on the specimens less the work that the structure believes it did, in joules."""
    return _work(force, displacement - target)


def _tracking(target: Array, displacement: Array, dt: float) -> tuple[float, ...]:
    gain, delay = gain_and_delay(target, displacement, dt)
    error = (displacement - target) / np.linalg.norm(target)
    # Fourth differences have 70 times the power of white noise, and next to none of any movement.
    rms, noise = np.linalg.norm(error), np.linalg.norm(np.diff(error, 4)) / math.sqrt(70)
    return (
        delay,
        gain - 1,
        float(rms),
        float(noise),
        tracking_indicator(target, displacement) / np.abs(target).max() ** 2,
    )


def _work(force: Array, displacement: Array) -> float:
    return float(np.sum((force[1:] + force[:-1]) * np.diff(displacement, axis=0))) / 2


def _relative_energy_error(
    target: Array, displacement: Array, force: Array, dt: float, damping: ArrayLike
) -> float:
    damped = np.sum(np.sum(np.diff(target, axis=0) ** 2, axis=0) * np.asarray(damping)) / dt
    strain = np.abs(force * target).sum(axis=1).max() / 2
    involved = float(abs(_work(force, displacement)) + damped + strain)
    return energy_error(target, displacement, force) / involved if involved else 0.0
