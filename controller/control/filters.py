"""Small filters whose coefficients and memory are stretches of a table row."""

import math

import numpy as np

from ...emulators.compiling import Array, inlined

SECTIONS = 3
COEFFICIENTS = 3 * SECTIONS
MEMORY = 2 * SECTIONS


def butterworth(cutoff: float, dt: float) -> Array:
    """A sixth-order low-pass as (b0, a1, a2) for each section. The cutoff, in Hz, is kept below Nyquist's."""
    warped = math.tan(math.pi * min(cutoff * dt, 0.25))
    damping = 2 * warped * np.sin(np.pi * (np.arange(SECTIONS) + 0.5) / (2 * SECTIONS))
    square = np.full(SECTIONS, warped**2)
    return (np.array([square, 2 * (square - 1), 1 - damping + square]) / (1 + damping + square)).T.ravel()


@inlined
def low_pass(row: Array, coefficients: int, memory: int, value: float) -> float:
    for section in range(SECTIONS):
        at, kept = coefficients + 3 * section, memory + 2 * section
        fed = row[at] * value
        value = fed + row[kept]
        row[kept] = 2 * fed - row[at + 1] * value + row[kept + 1]
        row[kept + 1] = fed - row[at + 2] * value
    return value


@inlined
def differentiate(row: Array, start: int, order: int, value: float, pole: float, scale: float) -> None:
    """Keep `value` at `start`, and after it `order` backward differences, each smoothed by `pole`."""
    for at in range(start, start + order):
        change = value - row[at]
        row[at] = value
        value = pole * row[at + 1] + (1 - pole) * scale * change
    row[start + order] = value


def differences_response(frequencies: Array, dt: float, order: int, pole: float, scale: float) -> np.ndarray:
    """What `differentiate` does to each frequency, in Hz: (frequencies, order + 1)."""
    back = np.exp(-2j * np.pi * frequencies * dt)
    return np.vander((1 - pole) * scale * (1 - back) / (1 - pole * back), order + 1, increasing=True)


@inlined
def clip(value: float, lowest: float, highest: float) -> float:
    """NaN stays NaN."""
    return lowest if value < lowest else highest if value > highest else value


@inlined
def dot(row: Array, first: int, second: int, length: int) -> float:
    total = 0.0
    for index in range(length):
        total += row[first + index] * row[second + index]
    return total
