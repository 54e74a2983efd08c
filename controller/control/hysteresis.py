"""Predicts the specimen's force along the target, from the outline of the loops that it has drawn so far.

The force follows the initial stiffness until it meets that outline, and then the outline. This is exact for
bilinear and flag-shaped loops. The state is a stretch of a table row, which begins at `start`.
"""

import math

import numpy as np

from ...emulators.compiling import Array, inlined
from .filters import clip

# The outline's nodes crowd near zero, and reach 500 times the amplitude of the identification.
_NODES, _CROWDING = 96, 14.0
_SMOOTHING_TIME, _STAGES = 0.0015, 3
# A node gives way slowly to a smaller force, so that the outline forgets noise and follows a weakening specimen.
_RISE, _FALL = 0.5, 0.05

_STIFFNESS, _PER_LENGTH, _SMOOTHING, _POSITION, _FORCE, _SLOPE, _LAST_PLACE, _SMOOTHED = range(8)
_OUTLINE = _SMOOTHED + 2 * _STAGES
SIZE = _OUTLINE + 2 * _NODES + 2


def new_state(dt: float, stiffness: float, first_slope: float, amplitude: float) -> Array:
    state = np.zeros(SIZE)
    state[_STIFFNESS], state[_SLOPE] = stiffness, np.clip(first_slope, 0, stiffness)
    state[_PER_LENGTH], state[_SMOOTHING] = 1 / amplitude, 1 - math.exp(-dt / _SMOOTHING_TIME)
    state[_LAST_PLACE], state[_OUTLINE:] = _NODES, np.nan
    return state


@inlined
def predict_force(row: Array, start: int, position: float) -> float:
    """Where the specimen has not been yet, the slope stays as it was."""
    travel = position - row[start + _POSITION]
    if travel != 0:
        way = math.copysign(1.0, travel)
        place = _place(row, start, way * position)
        node = start + _OUTLINE + int(place)
        room = row[node] + (place - int(place)) * (row[node + 1] - row[node]) - way * row[start + _FORCE]
        if math.isfinite(room):
            row[start + _SLOPE] = clip(room / abs(travel), 0.0, row[start + _STIFFNESS])
        row[start + _POSITION] = position
        row[start + _FORCE] += row[start + _SLOPE] * travel
    return row[start + _FORCE]


@inlined
def trace_outline(row: Array, start: int, position: float, force: float) -> None:
    """The loops are taken to be symmetric, so that each half cycle teaches both ways."""
    before = row[start + _OUTLINE - 1]
    for at in range(start + _SMOOTHED, start + _OUTLINE, 2):
        position = row[at] = row[at] + row[start + _SMOOTHING] * (position - row[at])
        force = row[at + 1] = row[at + 1] + row[start + _SMOOTHING] * (force - row[at + 1])
    place, last = _place(row, start, position), row[start + _LAST_PLACE]
    for node in range(int(min(place, last)) + 1, int(max(place, last)) + 1):
        crossing = before + (node - last) / (place - last) * (force - before)
        if place > last:
            _update(row, start + _OUTLINE + node, crossing)
        else:
            _update(row, start + _OUTLINE + 2 * _NODES - node, -crossing)
    row[start + _LAST_PLACE] = place


@inlined
def _place(row: Array, start: int, position: float) -> float:
    """Always a place in the table, even for a position that is not a number."""
    place = _NODES + _CROWDING * math.asinh(position * row[start + _PER_LENGTH])
    return min(place, 2.0 * _NODES) if place > 0 else 0.0


@inlined
def _update(row: Array, at: int, force: float) -> None:
    known = row[at]
    row[at] = force if math.isnan(known) else known + (_RISE if force > known else _FALL) * (force - known)
