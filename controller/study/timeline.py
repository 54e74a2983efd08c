"""How long a study's tests last, and the ground's acceleration at each of their steps."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ...emulators.compiling import Array
from ...substructures.errors import InputError
from ...substructures.motions import Motion
from .assembly import assemble
from .fields import Point, references, resolve

if TYPE_CHECKING:
    from .study import Study

MOST_STEPS = 20_000_000
_FREE_VIBRATION_OF_A_SCRIPT = 10.0


@dataclass(frozen=True)
class Timeline:
    steps: int
    free_steps: int
    """How many of them are free vibration."""
    shaking: Array | None
    """The ground's acceleration at an intensity of 1, as one column, unless it differs from test to test."""


def plan_timeline(study: Study) -> Timeline:
    motion, free = study.motion, study.motion.free_vibration
    if study.opensees and study.opensees.duration:
        return Timeline(_steps(study.opensees.duration, study.dt), 0, None)
    if study.opensees and free is None:
        free = _FREE_VIBRATION_OF_A_SCRIPT
    varies = any(references(motion.shaping))
    record, factor = motion.shape(study.medians)
    duration = record.duration
    if varies:
        ends = (dict(zip(study.parameters, end, strict=True)) for end in study.inputs.bounds.T)
        duration = max(motion.shape(end)[0].duration for end in ends)
    if free is None:
        slowest = assemble(study, study.medians).modes.frequencies[0, 0]
        free = min(max(math.ceil(20 * math.pi / max(slowest, 1.0)), 2.0), 60.0)
    _steps(duration + free, study.dt)
    if study.dt > 2 * record.dt and study.dt > 0.02:
        raise InputError(
            f"integration.dt: {study.dt:g} s would skip most of a record sampled every {record.dt:g} s"
        )
    free_steps = round(free / study.dt)
    steps = _steps(duration, study.dt) + free_steps
    shaking = None if varies else factor * _resample(record, study.dt, steps)[:, None]
    return Timeline(steps, free_steps, shaking)


def _steps(duration: float, dt: float) -> int:
    """The state of rest included."""
    if duration / dt > MOST_STEPS:
        raise InputError(
            f"integration.dt: a test would take more than {MOST_STEPS:,} steps; lengthen the step"
        )
    return round(duration / dt) + 1


def ground_motion(study: Study, point: Point, lanes: int = 1) -> tuple[Array, Array]:
    """The acceleration as (steps, 1 or lanes), and each lane's factor on it."""
    intensity = np.broadcast_to(resolve(study.motion.intensity, point), lanes).astype(float)
    if study.timeline.shaking is not None:
        return study.timeline.shaking, intensity
    shaking = np.empty((study.steps, lanes))
    for lane in range(lanes):
        own = {name: np.broadcast_to(each, lanes)[lane] for name, each in point.items()}
        record, factor = study.motion.shape(own)
        shaking[:, lane] = factor * _resample(record, study.dt, study.steps)
    return shaking, intensity


def settling_weights(study: Study) -> Array:
    """A Hann window on the second half of the free vibration, which averages out what still swings."""
    weights, count = np.zeros(study.steps), study.timeline.free_steps // 2
    if count > 1:
        window = np.hanning(count + 2)[1:-1]
        weights[-count:] = window / window.sum()
    return weights


def _resample(record: Motion, dt: float, steps: int) -> Array:
    # The ground comes to rest over one more of the record's steps, so that no result hangs on rounding at its end.
    samples = np.append(record.acceleration, 0.0)
    return np.interp(np.arange(steps) * dt, np.arange(len(samples)) * record.dt, samples)
