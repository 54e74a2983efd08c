"""Compiled loops: correlations, their derivatives, polynomials and the predictor's mean.

Coordinates are stored one row per direction, so that every inner loop runs over adjacent numbers.
"""

import math

import numpy as np

from ...emulators.compiling import compiled
from .arrays import Floats, Integers

KERNELS = ("gaussian", "matern52", "matern32", "exponential")
GAUSSIAN, MATERN52, MATERN32, EXPONENTIAL = range(len(KERNELS))

_ordered = compiled(nogil=True, error_model="numpy", fastmath={"contract", "nnan", "nsz"})
_summing = compiled(nogil=True, error_model="numpy", fastmath={"contract", "nsz", "reassoc"})

_TAYLOR = tuple(1.0 / math.factorial(power) for power in range(13, -1, -1))
_ROUNDER = 1.5 * 2.0**52


@_ordered
def _decay(x: float) -> float:
    """exp(-x) for x >= 0, to one unit in the last place. Unlike the C library's, it vectorises.

    It never falls below 1e-70, which keeps slow subnormal numbers out of the factorisations.
    """
    x = min(x, 160.0)
    shifted = _ROUNDER - x * 1.4426950408889634
    halvings = shifted - _ROUNDER
    rest = (-x - halvings * 0.6931471803691238) - halvings * 1.9082149292705877e-10
    series = 0.0
    for coefficient in _TAYLOR:
        series = series * rest + coefficient
    return series * np.int64((np.float64(shifted).view(np.int64) + 1023) << 52).view(np.float64)


@_ordered
def _correlate(kernel: int, point: Floats, sites: Floats, start: int | np.int64, out: Floats) -> None:
    """Correlations of `point` with the sites from `start` on."""
    count = len(out)
    for j in range(count):
        out[j] = 0.0
    for k in range(len(point)):
        row, centre = sites[k, start:], point[k]
        for j in range(count):
            out[j] += (row[j] - centre) * (row[j] - centre)
    if kernel == GAUSSIAN:
        for j in range(count):
            out[j] = _decay(out[j])
        return
    stretch, linear, square = _matern(kernel)
    for j in range(count):
        s = math.sqrt(stretch * out[j])
        out[j] = (1.0 + s * (linear + s * square)) * _decay(s)


@_ordered
def _matern(kernel: int) -> tuple[float, float, float]:
    """(c, a, b) of the correlation (1 + a s + b s^2) exp(-s), where s^2 is c times the squared distance."""
    if kernel == MATERN52:
        return 5.0, 1.0, 1.0 / 3.0
    if kernel == MATERN32:
        return 3.0, 1.0, 0.0
    return 1.0, 0.0, 0.0


@_ordered
def correlation_matrix(kernel: int, sites: Floats, diagonal: Floats, out: Floats) -> None:
    """Fill the upper triangle of `out`, which LAPACK reads as the lower triangle of its transpose."""
    point = np.empty(len(sites))
    for i in range(sites.shape[1]):
        for k in range(len(point)):
            point[k] = sites[k, i]
        _correlate(kernel, point, sites, i, out[i, i:])
        out[i, i] = 1.0 + diagonal[i]


@_ordered
def cross_correlation(kernel: int, points: Floats, sites: Floats, out: Floats) -> None:
    for i in range(len(points)):
        _correlate(kernel, points[i], sites, np.int64(0), out[i])


@_summing
def scale_derivatives(
    kernel: int, sites: Floats, correlation: Floats, precision: Floats, weights: Floats, moved: Floats
) -> Floats:
    """With D the correlation matrix's derivative by each log theta: set `moved` to D weights.

    Returns the traces of `precision` D. Only upper triangles are read.
    """
    directions, count = sites.shape
    traces = np.zeros(len(moved))
    slope = np.empty(count)
    stretch, linear, square = _matern(kernel)
    for i in range(count - 1):
        later = count - i - 1
        values, inverse, others = correlation[i, i + 1 :], precision[i, i + 1 :], weights[i + 1 :]
        if kernel == GAUSSIAN:
            for j in range(later):
                slope[j] = -values[j]
        else:
            for j in range(later):
                slope[j] = 1e-60
            for k in range(directions):
                row, centre = sites[k, i + 1 :], sites[k, i]
                for j in range(later):
                    slope[j] += (row[j] - centre) * (row[j] - centre)
            for j in range(later):
                s = math.sqrt(stretch * slope[j])
                change = (linear - 1.0) + s * ((2.0 * square - linear) - s * square)
                slope[j] = 0.5 * stretch * values[j] * change / (s * (1.0 + s * (linear + s * square)))
        for k in range(directions):
            row, centre, target, weight = sites[k, i + 1 :], sites[k, i], moved[k, i + 1 :], weights[i]
            trace = total = 0.0
            for j in range(later):
                derivative = slope[j] * (row[j] - centre) * (row[j] - centre)
                trace += derivative * inverse[j]
                total += derivative * others[j]
                target[j] += derivative * weight
            traces[k] += 2.0 * trace
            moved[k, i] += total
    return traces


@_ordered
def polynomial_columns(points: Floats, recurrence: Floats, terms: Integers) -> Floats:
    """Products of orthonormal polynomials, as (terms, points)."""
    count, inputs = points.shape
    columns = np.ones((len(terms), count))
    values = np.ones((recurrence.shape[2], count))
    for k in range(inputs):
        highest = 0
        for term in range(len(terms)):
            highest = max(highest, terms[term, k])
        for degree in range(highest):
            centre, back = recurrence[k, 0, degree], recurrence[k, 1, degree]
            forward = 1.0 / recurrence[k, 1, degree + 1]
            before, now, after = values[max(degree - 1, 0)], values[degree], values[degree + 1]
            for i in range(count):
                after[i] = ((points[i, k] - centre) * now[i] - back * before[i]) * forward
        for term in range(len(terms)):
            if terms[term, k] > 0:
                column, factor = columns[term], values[terms[term, k]]
                for i in range(count):
                    column[i] *= factor[i]
    return columns


@_summing
def predicted_mean(
    points: Floats,
    kernel: int,
    origin: Floats,
    projection: Floats,
    sites: Floats,
    weights: Floats,
    recurrence: Floats,
    terms: Integers,
    coefficients: Floats,
) -> Floats:
    """The polynomial trend plus the weighted correlations, in memory that does not grow with the sites."""
    mean = np.empty(len(points))
    point = np.empty(len(projection))
    correlations = np.empty(len(weights))
    for start in range(0, len(points), 256):
        block = points[start : start + 256]
        columns = polynomial_columns(block, recurrence, terms)
        for i in range(len(block)):
            for k in range(len(point)):
                point[k] = 0.0
                for j in range(len(origin)):
                    point[k] += projection[k, j] * (block[i, j] - origin[j])
            _correlate(kernel, point, sites, np.int64(0), correlations)
            total = 0.0
            for j in range(len(weights)):
                total += weights[j] * correlations[j]
            for term in range(len(terms)):
                total += coefficients[term] * columns[term, i]
            mean[start + i] = total
    return mean
