"""Test functions with known formulas. Each takes (points, inputs) and returns one value a point."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


class Problem(NamedTuple):
    function: Callable[[Floats], Floats]
    bounds: list[tuple[float, float]]

    def on_unit_cube(self, unit: Floats) -> Floats:
        low, high = np.array(self.bounds).T
        return self.function(low + unit * (high - low))


def booth(points: Floats) -> Floats:
    x, y = points.T
    return (x + 2 * y - 7) ** 2 + (2 * x + y - 5) ** 2


def camel(points: Floats) -> Floats:
    x, y = points.T
    return (4 - 2.1 * x**2 + x**4 / 3) * x**2 + x * y + (4 * y**2 - 4) * y**2


def peaks(points: Floats) -> Floats:
    x, y = points.T
    return (
        3 * (1 - x) ** 2 * np.exp(-(x**2) - (y + 1) ** 2)
        - 10 * (x / 5 - x**3 - y**5) * np.exp(-(x**2) - y**2)
        - np.exp(-((x + 1) ** 2) - y**2) / 3
    )


def bump(points: Floats) -> Floats:
    x, y = points.T
    return x * np.exp(-(x**2) - y**2)


def griewank(points: Floats) -> Floats:
    x, y = points.T
    return (x**2 + y**2) / 4000 - np.cos(x) * np.cos(y / np.sqrt(2)) + 1


def ackley(points: Floats) -> Floats:
    radius, ripple = np.sqrt((points**2).mean(axis=1)), np.cos(2 * np.pi * points).mean(axis=1)
    return 20 + np.e - 20 * np.exp(-0.2 * radius) - np.exp(ripple)


def friedman(points: Floats) -> Floats:
    a, b, c, d, e = points.T
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def ishigami(points: Floats) -> Floats:
    x, y, z = points.T
    return np.sin(x) * (1 + 0.1 * z**4) + 7 * np.sin(y) ** 2


def borehole(points: Floats) -> Floats:
    well, reach, upper, head, lower, foot, length, conductivity = points.T
    log = np.log(reach / well)
    resistance = 1 + 2 * length * upper / (log * well**2 * conductivity) + upper / lower
    return 2 * np.pi * upper * (head - foot) / (log * resistance)


def branin(points: Floats) -> Floats:
    x, y = points.T
    return (
        (y - 5.1 * x**2 / (4 * np.pi**2) + 5 * x / np.pi - 6) ** 2
        + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x)
        + 10
    )


def currin(points: Floats) -> Floats:
    x, y = points.T
    ratio = np.polyval([2300, 1900, 2092, 60], x) / np.polyval([100, 500, 4, 20], x)
    return (1 - np.exp(-0.5 / np.maximum(y, 1e-3))) * ratio


def hartmann(points: Floats) -> Floats:
    widths = np.array([[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]])
    centres = np.array([[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]]) / 1e4
    return -np.exp(-(widths * (points[:, None] - centres) ** 2).sum(axis=2)) @ [1.0, 1.2, 3.0, 3.2]


def two_link_arm(points: Floats) -> Floats:
    """The height of the hand of a plane arm."""
    first, second, shoulder, elbow = points.T
    return first * np.sin(shoulder) + second * np.sin(shoulder + elbow)


def transmissibility(points: Floats) -> Floats:
    """Of a damped oscillator on a shaken base."""
    mass, stiffness, damping, frequency = points.T
    ratio = frequency * np.sqrt(mass / stiffness)
    return np.hypot(1, 2 * damping * ratio) / np.hypot(1 - ratio**2, 2 * damping * ratio)


PROBLEMS = {
    "Booth": Problem(booth, [(-10, 10)] * 2),
    "Six-hump camel": Problem(camel, [(-3, 3), (-2, 2)]),
    "Peaks": Problem(peaks, [(-4, 4)] * 2),
    "x exp(-x^2 - y^2)": Problem(bump, [(-2, 6)] * 2),
    "Griewank": Problem(griewank, [(-7, 7)] * 2),
    "Ackley": Problem(ackley, [(-1.25, 1.25)] * 2),
    "Friedman": Problem(friedman, [(0, 1)] * 5),
    "Ishigami": Problem(ishigami, [(-np.pi, np.pi)] * 3),
    "Borehole": Problem(
        borehole,
        [
            (0.05, 0.15),
            (100, 50_000),
            (63_070, 115_600),
            (990, 1110),
            (63.1, 116),
            (700, 820),
            (1120, 1680),
            (9855, 12_045),
        ],
    ),
    "Branin": Problem(branin, [(-5, 10), (0, 15)]),
    "Currin": Problem(currin, [(0, 1)] * 2),
    "Hartmann": Problem(hartmann, [(0, 1)] * 3),
    "Two-link arm": Problem(two_link_arm, [(0.2, 1), (0.2, 1), (0, 2 * np.pi), (0, 2 * np.pi)]),
    "Transmissibility": Problem(transmissibility, [(0.8, 1.2), (0.8, 1.2), (0.1, 0.3), (0.5, 1.5)]),
}
