"""Cubic extrapolation of the target by a fixed delay."""

import math

import numpy as np

from ...emulators.compiling import Array, inlined
from .layout import OWN

_POINTS = 4
SPACING, NEWEST, WEIGHTS = range(OWN, OWN + 3)
TARGETS = WEIGHTS + _POINTS


def extrapolation_weights(order: int, ahead: float) -> list[float]:
    """Lagrange's weights on the latest samples, newest first, for a value `ahead` samples on."""
    nodes = range(order + 1)
    return [math.prod((ahead + m) / (m - j) for m in nodes if m != j) for j in nodes]


def new_row(dt: float, delay: float, gain: float) -> Array:
    # Samples one delay apart amplify noise 8 times; ten steps ahead from adjacent samples, 1118 times.
    spacing = max(round(delay / dt), 1)
    row = np.zeros(TARGETS + (_POINTS - 1) * spacing + 1)
    row[SPACING] = spacing
    row[WEIGHTS:TARGETS] = np.divide(extrapolation_weights(_POINTS - 1, delay / (spacing * dt)), gain)
    return row


@inlined
def command(row: Array, target: float) -> float:
    spacing = int(row[SPACING])
    length = (_POINTS - 1) * spacing + 1
    newest = (int(row[NEWEST]) + 1) % length
    row[NEWEST], row[TARGETS + newest] = newest, target
    total = 0.0
    for age in range(_POINTS):
        total += row[WEIGHTS + age] * row[TARGETS + (newest + length - age * spacing) % length]
    return total
