"""The linear algebra of the likelihood, compiled: with few points, Python would take longer than LAPACK.

Matrices are in Fortran order, and only the lower triangle of a symmetric one is read or written.
"""

import math

import numpy as np

from ...emulators.compiling import compiled
from .arrays import Floats
from .lapack import (
    LEFT,
    LOWER,
    PLAIN,
    TRANSPOSED,
    UPPER,
    dgemm,
    dgeqrf,
    dlacpy,
    dorgqr,
    dposv,
    dpotrf,
    dpotri,
    dsyrk,
    dtrsm,
    dtrtri,
)

lapack_kernel = compiled(nogil=True, error_model="numpy")


@lapack_kernel
def cholesky(matrix: Floats) -> bool:
    """In place. False if the matrix is not positive definite."""
    return dpotrf((LOWER, len(matrix), matrix, len(matrix), 0)) == 0


@lapack_kernel
def invert_factor(factor: Floats) -> None:
    dtrtri((LOWER, PLAIN, len(factor), factor, len(factor), 0))


@lapack_kernel
def place(
    parameters: Floats, features: Floats, floor: Floats, noise: Floats, sites: Floats, diagonal: Floats
) -> None:
    """Set the sites, in length scales, and each one's noise."""
    for k in range(len(features)):
        scale = math.exp(0.5 * parameters[k])
        for i in range(len(floor)):
            sites[k, i] = scale * features[k, i]
    share = math.exp(parameters[-1])
    for i in range(len(floor)):
        diagonal[i] = floor[i] + share * noise[i]


@lapack_kernel
def whiten(correlation: Floats, columns: Floats, factor: Floats, basis: Floats, triangle: Floats) -> float:
    """Set the factors of correlation = L L' and inv(L) columns = basis triangle.

    Returns the log determinant of L and of the trend's part of the triangle, or NaN if there is no L.
    """
    count, size = columns.shape
    dlacpy((LOWER, count, count, correlation, count, factor, count))
    if dpotrf((LOWER, count, factor, count, 0)) != 0:
        return math.nan
    dlacpy((PLAIN, count, size, columns, count, basis, count))
    dtrsm((LEFT, LOWER, PLAIN, PLAIN, count, size, 1.0, factor, count, basis, count))
    reflectors, work = np.empty(size), np.empty(32 * size)
    dgeqrf((count, size, basis, count, reflectors, work, len(work), 0))
    dlacpy((UPPER, size, size, basis, count, triangle, size))
    dorgqr((count, size, size, basis, count, reflectors, work, len(work), 0))
    total = 0.0
    for i in range(count):
        total += math.log(factor[i, i])
    for k in range(size - 1):
        total += math.log(abs(triangle[k, k]) + 1e-300)
    return total


@lapack_kernel
def project(factor: Floats, basis: Floats, residual: float, precision: Floats, weights: Floats) -> None:
    """Set the inverse correlation with the trend projected out, and its product with the values."""
    count, size = basis.shape
    solved = np.empty(count * size)
    dlacpy((PLAIN, count, size, basis, count, solved, count))
    dtrsm((LEFT, LOWER, TRANSPOSED, PLAIN, count, size, 1.0, factor, count, solved, count))
    dlacpy((LOWER, count, count, factor, count, precision, count))
    dpotri((LOWER, count, precision, count, 0))
    dsyrk((LOWER, PLAIN, count, size - 1, -1.0, solved, count, 1.0, precision, count))
    for i in range(count):
        weights[i] = residual * solved[(size - 1) * count + i]


@lapack_kernel
def curvature(
    factor: Floats,
    basis: Floats,
    residual: float,
    variance: float,
    profiled: bool,
    moved: Floats,
    gradient: Floats,
    information: Floats,
) -> None:
    """Turn the traces in `gradient` into the gradient, and set the average information matrix.

    A row of `moved` is the correlation's derivative times the weights. Unless the process variance is
    `profiled` out, the last parameter is minus its log.
    """
    (count, size), parameters = basis.shape, len(moved)
    dtrsm((LEFT, LOWER, PLAIN, PLAIN, count, parameters, 1.0, factor, count, moved, count))
    if not profiled:
        for i in range(count):
            moved[-1, i] -= basis[i, -1] * residual
        gradient[-1] -= count - size + 1
    overlap = np.empty(size * parameters)
    dgemm((TRANSPOSED, PLAIN, size, parameters, count, 1.0, basis, count, moved, count, 0.0, overlap, size))
    for k in range(parameters):
        gradient[k] = 0.5 * (gradient[k] - overlap[(k + 1) * size - 1] * residual / variance)
    removed = size if profiled else size - 1
    dgemm((PLAIN, PLAIN, count, parameters, removed, -1.0, basis, count, overlap, size, 1.0, moved, count))
    scale, side = 0.5 / variance, parameters
    dgemm((TRANSPOSED, PLAIN, side, side, count, scale, moved, count, moved, count, 0.0, information, side))


@lapack_kernel
def newton_step(
    parameters: Floats,
    low: Floats,
    high: Floats,
    reach: Floats,
    gradient: Floats,
    information: Floats,
    step: Floats,
) -> float:
    """Set the step and return the slope along it.

    Damping each parameter by its own slope keeps its step within `reach` without holding the others back.
    """
    size = len(step)
    for k in range(size):
        blocked = parameters[k] <= low[k] if gradient[k] > 0.0 else parameters[k] >= high[k]
        information[k, k] += abs(gradient[k]) / reach[k] + (1e12 if blocked else 1e-9)
        step[k] = -gradient[k]
    dposv((LOWER, size, 1, information, size, step, size, 0))
    slope = 0.0
    for k in range(size):
        slope += gradient[k] * step[k]
    return slope
