"""The compiled laws. A law is a table row of slots by lanes: its motion, force, state and parameters."""

import math

import numpy as np
from numpy.typing import NDArray

from ..compiling import Array, inlined, kernel
from ..vector_math import exp, power

ELASTIC, DAMPER, BILINEAR, RING, BOUC_WEN, DEGRADING_BOUC_WEN, PEAK_ORIENTED, HARDENING_BILINEAR = range(8)

DEFORMATION, VELOCITY, FORCE, LAST, HYSTERETIC, ENERGY, SUBSTEP, SUBSTEPS, CROSSING = range(9)
STATE_SLOTS = 9
K, ALPHA, YIELD, SHAPE, N, A, DELTA_A, DELTA_NU, DELTA_ETA = range(9, 18)
PINCH, PINCH_RATE, PINCH_LEVEL, PINCH_WIDTH, PINCH_WIDENING, PINCH_FLOOR = range(18, 24)
SLOTS = 24
C, EXPONENT = K, N
K2, PRELOAD, UNLOADING, GAP = ALPHA, YIELD, SHAPE, N
ASYMMETRY, HARDENING, PAST_YIELD = SHAPE, A, SUBSTEP
PAST_YIELD_FORWARD, PAST_YIELD_BACKWARD = SUBSTEP, SUBSTEPS

# The midpoint rule keeps the force within 0.05% at this share of a yield displacement.
_LONGEST_SUBSTEP = 0.05
# Travel beyond this many substeps is dropped: the hysteretic variable has long been saturated.
_MOST_SUBSTEPS = 2000.0


@inlined
def _elastic(row: Array) -> None:
    for lane in range(row.shape[1]):
        row[FORCE, lane] = row[K, lane] * row[DEFORMATION, lane]


@inlined
def _damper(row: Array) -> None:
    for lane in range(row.shape[1]):
        velocity, exponent = row[VELOCITY, lane], row[EXPONENT, lane]
        speed = abs(velocity) if exponent == 1.0 else power(velocity, exponent)
        # The last term carries a NaN through, which `power` would lose.
        row[FORCE, lane] = row[C, lane] * math.copysign(speed, velocity) + 0.0 * velocity


@inlined
def _commit_hysteretic(row: Array, lane: int, z: float) -> None:
    alpha, deformation = row[ALPHA, lane], row[DEFORMATION, lane]
    row[FORCE, lane] = row[K, lane] * (alpha * deformation + (1 - alpha) * (row[YIELD, lane] * z))
    row[LAST, lane] = deformation


@inlined
def _bilinear(row: Array, hardening: bool) -> None:
    for lane in range(row.shape[1]):
        unit, bias = 1 / row[YIELD, lane], row[ASYMMETRY, lane]
        trial = row[HYSTERETIC, lane] + (row[DEFORMATION, lane] - row[LAST, lane]) * unit
        play, strength = row[GAP, lane] * unit, 1.0
        if hardening:
            row[PAST_YIELD, lane] = max(row[PAST_YIELD, lane], abs(row[DEFORMATION, lane]) * unit - play - 1)
            strength = power(1 + row[PAST_YIELD, lane], row[HARDENING, lane])
        z = row[HYSTERETIC, lane] = min(
            max(trial, (bias - 1) * strength - play), (bias + 1) * strength + play
        )
        _commit_hysteretic(row, lane, math.copysign(max(abs(z) - play, 0.0), z))


@inlined
def _ring(row: Array) -> None:
    for lane in range(row.shape[1]):
        deformation, k1, preload = row[DEFORMATION, lane], row[K, lane], row[PRELOAD, lane]
        sign = math.copysign(1.0, deformation)
        opening = max(abs(deformation) - row[GAP, lane], 0.0)
        line = preload + row[K2, lane] * (opening - preload / k1)
        upper, lower = min(k1 * opening, line), min(k1 * opening, row[UNLOADING, lane] * line)
        trial = sign * (row[HYSTERETIC, lane] + k1 * (sign * opening - row[LAST, lane]))
        force = sign * min(max(trial, lower), upper)
        row[HYSTERETIC, lane], row[LAST, lane], row[FORCE, lane] = force, sign * opening, force


@inlined
def _peak_oriented(row: Array) -> None:
    """In yield displacements, and mirrored so that the motion is forward."""
    for lane in range(row.shape[1]):
        unit, travel = 1 / row[YIELD, lane], row[DEFORMATION, lane] - row[LAST, lane]
        sign = math.copysign(1.0, travel)
        now, last = row[DEFORMATION, lane] * unit, row[LAST, lane] * unit
        forward, backward = row[PAST_YIELD_FORWARD, lane], row[PAST_YIELD_BACKWARD, lane]
        ductility, peak = 1 + max(forward, backward), 1 + (forward if sign > 0 else backward)
        flexibility, old = power(ductility, row[UNLOADING, lane]), sign * row[HYSTERETIC, lane]
        crossing = sign * row[CROSSING, lane] if old > 0 else sign * last - old * flexibility
        progress = (sign * now - crossing) / max(peak - crossing, 1e-9)
        depth, knee = row[PINCH, lane] * (1 - 1 / ductility), row[PINCH_LEVEL, lane]
        reloading = progress - depth * min(progress, (1 - progress) * knee / (1 - knee))
        bound = min(max(reloading, 0.0), 1.0) / (1 + row[DELTA_NU, lane] * max(row[ENERGY, lane], 0.0))
        new = min(old + abs(travel) * unit / flexibility, bound)
        row[CROSSING, lane] = sign * crossing if new > 0 else row[CROSSING, lane]
        row[PAST_YIELD_FORWARD, lane] = max(forward, now - 1)
        row[PAST_YIELD_BACKWARD, lane] = max(backward, -now - 1)
        strength = (1 - row[ALPHA, lane]) * row[K, lane] * row[YIELD, lane]
        row[ENERGY, lane] += 0.5 * (old + new) * strength * abs(travel)
        row[HYSTERETIC, lane] = sign * new
        _commit_hysteretic(row, lane, sign * new)


@inlined
def _bouc_wen_slope(row: Array, lane: int, z: float, energy: float, sign: float, degrading: bool) -> float:
    """dz/du, with z in yield displacements."""
    shape, n = row[SHAPE, lane], row[N, lane]
    yielding = power(z, n) * (1.0 if sign * z > 0 else 1 - 2 * shape)
    if not degrading:
        return row[A, lane] - yielding
    amplitude = max(row[A, lane] - row[DELTA_A, lane] * energy, 0.0)
    nu, eta = 1 + row[DELTA_NU, lane] * energy, 1 + row[DELTA_ETA, lane] * energy
    depth = row[PINCH, lane] * (1 - exp(-row[PINCH_RATE, lane] * energy))
    width = (row[PINCH_WIDTH, lane] + row[PINCH_WIDENING, lane] * energy) * (row[PINCH_FLOOR, lane] + depth)
    offset = (z * sign - row[PINCH_LEVEL, lane] * power(1 / nu, 1 / n)) * row[YIELD, lane] / width
    return (1 - depth * exp(-offset * offset)) * (amplitude - nu * yielding) / eta


@inlined
def _plan_substeps(row: Array, degrading: bool) -> int:
    """Each lane gets its own count, so that its result does not depend on its neighbours."""
    most = 0
    for lane in range(row.shape[1]):
        sharpness = max(0.5 * row[N, lane], 1.0) * max(row[SHAPE, lane], row[A, lane], 1.0)
        if degrading:
            energy = max(row[ENERGY, lane], 0.0)
            sharpness *= max((1 + row[DELTA_NU, lane] * energy) / (1 + row[DELTA_ETA, lane] * energy), 1.0)
            narrowest = row[PINCH_WIDTH, lane] * (row[PINCH_FLOOR, lane] + row[PINCH, lane])
            sharpness = max(sharpness, 0.2 * row[PINCH, lane] * row[YIELD, lane] / narrowest)
        travel = (row[DEFORMATION, lane] - row[LAST, lane]) / row[YIELD, lane]
        needed = max(np.ceil(abs(travel) * sharpness * (1 / _LONGEST_SUBSTEP)), 1.0)
        count = needed if needed < _MOST_SUBSTEPS else _MOST_SUBSTEPS
        row[SUBSTEP, lane], row[SUBSTEPS, lane] = travel / needed, count
        most = max(most, int(count))
    return most


@inlined
def _bouc_wen(row: Array, degrading: bool) -> None:
    for index in range(_plan_substeps(row, degrading)):
        for lane in range(row.shape[1]):
            step = row[SUBSTEP, lane] if index < row[SUBSTEPS, lane] else 0.0
            z, energy, sign = row[HYSTERETIC, lane], row[ENERGY, lane], math.copysign(1.0, step)
            work = (1 - row[ALPHA, lane]) * row[K, lane] * row[YIELD, lane] * row[YIELD, lane] * step
            midpoint = z + 0.5 * step * _bouc_wen_slope(row, lane, z, max(energy, 0.0), sign, degrading)
            mid_energy = max(energy + 0.5 * work * z, 0.0)
            slope = _bouc_wen_slope(row, lane, midpoint, mid_energy, sign, degrading)
            row[HYSTERETIC, lane] = z + step * slope
            if degrading:
                row[ENERGY, lane] = energy + work * midpoint
    for lane in range(row.shape[1]):
        _commit_hysteretic(row, lane, row[HYSTERETIC, lane])


@kernel
def restoring_forces(
    kinds: NDArray[np.int64], directions: Array, table: Array, motion: Array, force: Array
) -> None:
    """Take every law to `motion` and commit it there.

    `motion` is (displacement and velocity, channels, lanes). `force` is (channels, lanes); only the
    channels that `directions` (rows, channels) has columns for are written.
    """
    channels, lanes = directions.shape[1], table.shape[2]
    for channel in range(channels):
        for lane in range(lanes):
            force[channel, lane] = 0.0
    for index in range(len(kinds)):
        row, kind = table[index], kinds[index]
        for lane in range(lanes):
            row[DEFORMATION, lane] = row[VELOCITY, lane] = 0.0
        for channel in range(channels):
            weight = directions[index, channel]
            if weight != 0.0:
                for lane in range(lanes):
                    row[DEFORMATION, lane] += weight * motion[0, channel, lane]
                    row[VELOCITY, lane] += weight * motion[1, channel, lane]
        if kind == BOUC_WEN:
            _bouc_wen(row, False)
        elif kind == DEGRADING_BOUC_WEN:
            _bouc_wen(row, True)
        elif kind == BILINEAR:
            _bilinear(row, False)
        elif kind == HARDENING_BILINEAR:
            _bilinear(row, True)
        elif kind == RING:
            _ring(row)
        elif kind == PEAK_ORIENTED:
            _peak_oriented(row)
        elif kind == DAMPER:
            _damper(row)
        else:
            _elastic(row)
        for channel in range(channels):
            weight = directions[index, channel]
            if weight != 0.0:
                for lane in range(lanes):
                    force[channel, lane] += weight * row[FORCE, lane]
