"""The default compensator: the identified inverse, plus terms whose weights are learnt during the test.

Four terms correct the inverse. Three make up for the actuator's giving way under any force that the
identified specimen would not have had: two from the measured force, and one from the predicted.
"""

import math
from typing import Any

import numpy as np

from ...emulators.compiling import Array, inlined
from . import hysteresis
from .filters import clip, differentiate, dot
from .hysteresis import predict_force, trace_outline
from .layout import DT, OWN

ORDER = 8
MOTION_TERMS, TERMS = 4, 7
_CHAIN, _SIGNALS = ORDER + 1, TERMS + 1

SETTINGS = {
    "amplitude": 1,
    "stiffness": 1,
    "poles": 2,
    "impedance": 3,
    "inverse": _CHAIN,
    "ahead": _CHAIN,
    "shapes": TERMS * _CHAIN,
    "limits": TERMS,
    "ridges": TERMS,
    "weights": TERMS,
}
"""The sizes of what `design` gives, in the order in which a row holds it."""

# The fit sees its signals much as the actuator passes them on.
_SMOOTHING_TIMES = (0.02, 0.004, 0.004)
_FITS_PER_SECOND = 256
_MEMORY = 3.0
_LEAD_MEMORY = 1.0

(_, _, _POLES, _IMPEDANCE, _INVERSE, _AHEAD, _SHAPES, _LIMITS, _RIDGES, _WEIGHTS, _PRIOR) = (
    OWN + sum(list(SETTINGS.values())[:index]) for index in range(len(SETTINGS) + 1)
)
_STRIDE, _COUNT, _LEAD, _SMOOTHING = range(_PRIOR + TERMS, _PRIOR + TERMS + 4)
_STAGES = len(_SMOOTHING_TIMES)
_MOTION = _SMOOTHING + _STAGES
# Each chain holds a signal and its smoothed differences.
_TARGET, _MEASURED, _EXCESS, _PREDICTED, _NOW = range(_MOTION + 3, _MOTION + 3 + 5 * _CHAIN, _CHAIN)
_CHAIN_OF_TERM = (*[_TARGET] * MOTION_TERMS, _EXCESS, _EXCESS, _PREDICTED)
_SMOOTHED = _NOW + _STAGES * _SIGNALS
_SUMS = _SMOOTHED + _SIGNALS
_SPECIMEN = _SUMS + TERMS * _SIGNALS


def new_row(dt: float, known: dict[str, Any]) -> Array:
    row = np.zeros(_SPECIMEN + hysteresis.SIZE)
    row[OWN:_PRIOR] = np.hstack([known[key] for key in SETTINGS])
    row[_PRIOR:_STRIDE] = known["weights"]
    row[_STRIDE] = max(round(1 / (_FITS_PER_SECOND * dt)), 1)
    row[_SMOOTHING:_MOTION] = 1 - np.exp(-dt / np.array(_SMOOTHING_TIMES))
    row[_SPECIMEN:] = hysteresis.new_state(dt, known["stiffness"], row[_IMPEDANCE], known["amplitude"])
    return row


def learnt(row: Array) -> dict[str, Any]:
    return {"weights": row[_WEIGHTS:_PRIOR].tolist()}


@inlined
def command(row: Array, target: float) -> float:
    _feed(row, _TARGET, target, row[_POLES])
    ahead = dot(row, _AHEAD, _TARGET, _CHAIN)
    _feed(row, _PREDICTED, predict_force(row, _SPECIMEN, ahead) - row[_IMPEDANCE] * ahead, row[_POLES + 1])
    for term in range(TERMS):
        row[_NOW + term] = dot(row, _SHAPES + term * _CHAIN, _CHAIN_OF_TERM[term], _CHAIN)
    led = dot(row, _INVERSE, _TARGET, _CHAIN) + dot(row, _WEIGHTS, _NOW, MOTION_TERMS)
    # Force can add no more than the target's own recent lead, so it never moves an actuator that should rest.
    lead = row[_LEAD] = max(abs(led - target), row[_LEAD] * (1 - row[DT] / _LEAD_MEMORY))
    loaded = dot(row, _WEIGHTS + MOTION_TERMS, _NOW + MOTION_TERMS, TERMS - MOTION_TERMS)
    return led + clip(loaded, -lead, lead)


@inlined
def learn(row: Array, sent: float, displacement: float, force: float) -> None:
    _feed(row, _MEASURED, displacement, row[_POLES])
    differentiate(row, _MOTION, 2, displacement, 0.0, 1 / row[DT])
    excess = force - dot(row, _IMPEDANCE, _MOTION, 3)
    _feed(row, _EXCESS, excess, row[_POLES + 1])
    trace_outline(row, _SPECIMEN, displacement, excess + row[_IMPEDANCE] * displacement)

    # What the terms should have added. The displacement's noise is on this side of the fit, and biases nothing.
    row[_NOW + TERMS] = sent - dot(row, _INVERSE, _MEASURED, _CHAIN)
    for stage in range(_STAGES):
        for at in range(_NOW + (stage + 1) * _SIGNALS, _NOW + (stage + 2) * _SIGNALS):
            row[at] += row[_SMOOTHING + stage] * (row[at - _SIGNALS] - row[at])
    row[_COUNT] += 1
    if row[_COUNT] >= row[_STRIDE]:
        row[_COUNT] = 0
        _refit(row)


@inlined
def _feed(row: Array, chain: int, value: float, pole: float) -> None:
    differentiate(row, chain, ORDER, value, pole, 1 / (1 - pole))


@inlined
def _refit(row: Array) -> None:
    """One Gauss-Seidel sweep of a bounded least-squares fit, which is drawn towards the test's first weights."""
    interval = row[_STRIDE] * row[DT]
    # Forgetting no faster than news arrives keeps a quiet spell from undoing what was learnt.
    news = 2 * row[_SMOOTHED] ** 2 / (row[_SUMS] + row[_RIDGES])
    kept = 1 - interval * min(1 / _MEMORY, news)
    for term in range(TERMS):
        sums, ridge, weight = _SUMS + term * _SIGNALS, row[_RIDGES + term], row[_WEIGHTS + term]
        latest = interval * row[_SMOOTHED + term]
        for other in range(_SIGNALS):
            row[sums + other] = kept * row[sums + other] + latest * row[_SMOOTHED + other]
        pull = row[sums + TERMS] - dot(row, sums, _WEIGHTS, TERMS) + ridge * (row[_PRIOR + term] - weight)
        weight += pull / (row[sums + term] + ridge)
        if math.isfinite(weight):
            limit = row[_LIMITS + term]
            row[_WEIGHTS + term] = clip(weight, -limit if term < MOTION_TERMS else 0.0, limit)
