"""Choosing a few columns out of many: least-angle regression, forward selection and their scores."""

import math

import numpy as np
from scipy.linalg.lapack import dgeqrf, dtrtri  # pyright: ignore[reportAttributeAccessIssue]
from scipy.special import gammaln

from ...emulators.compiling import compiled
from .arrays import Floats, Integers

_compiled = compiled(nogil=True, error_model="numpy", fastmath={"contract", "nsz", "reassoc"})

# A column is dependent when less than this fraction of it is new.
_INDEPENDENT = 1e-7


@_compiled
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@_compiled
def _add(target: Floats, factor: float, source: Floats) -> None:
    for i in range(len(target)):
        target[i] += factor * source[i]


@_compiled
def _least_angle_path(columns: Floats, values: Floats, order: Integers, squares: Floats) -> int:
    """Fill `order`, and `squares` with each prefix's residual sum of squares. Returns the path's length.

    The active columns are kept orthogonalised, which gives both the equiangular direction and the
    least-squares refit of every prefix in one pass over the candidates a step.
    """
    candidates, count = columns.shape
    basis = np.zeros((len(order), count))
    shares = np.zeros(len(order))
    direction, residual = np.zeros(count), np.zeros(count)
    correlation, slope, used = np.zeros(candidates), np.zeros(candidates), np.zeros(candidates)
    _add(residual, 1.0, values)
    entering, level, size = 0, 0.0, 0
    for j in range(candidates):
        correlation[j] = _dot(columns[j], values)
        if abs(correlation[j]) > level:
            entering, level = j, abs(correlation[j])
    while size < len(order) and entering >= 0 and level > 0.0:
        used[entering] = 1.0
        new, share = basis[size], math.copysign(1.0, correlation[entering])
        for i in range(count):
            new[i] = columns[entering, i]
        for k in range(size):
            overlap = _dot(basis[k], new)
            _add(new, -overlap, basis[k])
            share -= overlap * shares[k]
        norm = math.sqrt(_dot(new, new))
        if norm > _INDEPENDENT:
            for i in range(count):
                new[i] /= norm
            shares[size] = share / norm
            _add(direction, shares[size], new)
            _add(residual, -_dot(new, residual), new)
            order[size], squares[size] = entering, _dot(residual, residual)
            size += 1
        entering, step = -1, level
        for j in range(candidates):
            if used[j] == 0.0:
                slope[j] = _dot(columns[j], direction)
                for sign in (1.0, -1.0):
                    closing = 1.0 - sign * slope[j]
                    if closing > 1e-12 and level - sign * correlation[j] < step * closing:
                        entering, step = j, max(level - sign * correlation[j], 0.0) / closing
        _add(correlation, -step, slope)
        level -= step
    return size


def least_angle_path(columns: Floats, values: Floats, most: int) -> tuple[Integers, Floats]:
    """The rows of `columns` in the order that LAR takes them, beside a constant.

    Also returns the residual sum of squares of each refitted prefix, starting with the empty one.
    """
    centred = columns - columns.mean(axis=1, keepdims=True)
    norms = np.sqrt(np.vecdot(centred, centred))
    varies = norms > _INDEPENDENT * np.abs(columns[:, 0])
    centred *= np.divide(1.0, norms, out=np.zeros_like(norms), where=varies)[:, None]
    values = values - values.mean()
    most = max(0, min(most, len(columns)))
    order, squares = np.zeros(most, np.int64), np.full(most + 1, values @ values)
    size = _least_angle_path(centred, values, order, squares[1:])
    return order[:size], squares[: size + 1]


def ranked_fits(columns: Floats, values: Floats) -> list[tuple[Integers, Floats, Floats]]:
    """Independent rows of `columns` as they stand, and by their t statistics in the joint fit.

    Each order comes with two figures for every prefix, the empty one first: its residual sum of squares,
    and the factor by which doubt about its coefficients inflates the squared error at a new point.
    """
    size = len(columns) + 1
    table = np.vstack([np.ones(len(values)), columns, values - values.mean()])
    triangle = np.triu(dgeqrf(table.T)[0][: size + 1])
    inverse = dtrtri(triangle[:size, :size])[0]
    significance = (inverse @ triangle[:size, size])[1:] ** 2 / np.vecdot(inverse, inverse)[1:]
    order = np.argsort(-significance, kind="stable")
    reordered = np.triu(dgeqrf(triangle[:, np.concatenate([[0], order + 1, [size]])])[0])
    return [(np.arange(size - 1), *_prefixes(triangle)), (order, *_prefixes(reordered))]


def _prefixes(triangle: Floats) -> tuple[Floats, Floats]:
    inverse = dtrtri(triangle[:-1, :-1])[0]
    return np.cumsum(triangle[:0:-1, -1] ** 2)[::-1], 1.0 + np.cumsum(np.vecdot(inverse.T, inverse.T))


def choice_cost(candidates: int, chosen: int | Integers) -> Floats:
    """The log of the number of ways to choose: what a lucky pick among many must pay for."""
    return gammaln(candidates + 1) - gammaln(chosen + 1) - gammaln(candidates - chosen + 1)


def fit_cost(
    explained: float, left: float, columns: int, freedom: int, variance: float | None = None
) -> float:
    """Minus the log evidence of a regression under Zellner's prior, with its scale fitted (gMDL).

    `explained` and `left` are sums of squares, and `freedom` counts the points less the constant.
    Unlike BIC, it does not reward a fit that is exact only because it has run out of points.
    """
    variance = variance or left / (freedom - columns)
    cost = (freedom - columns) * math.log(variance) + left / variance
    if columns:
        signal = max(explained / columns, variance)
        cost += columns * math.log(signal) + explained / signal + math.log(freedom + 1)
    return 0.5 * cost


def useful_columns(fixed: Floats, columns: Floats, values: Floats, most: int) -> Integers:
    """Which of `columns` help to explain `values` beside the `fixed` ones, by forward selection."""
    basis = np.linalg.qr(fixed)[0]
    sizes = np.vecdot(columns.T, columns.T)
    columns, residual = columns - basis @ (basis.T @ columns), values - basis @ (basis.T @ values)
    total, freedom = float(residual @ residual) + 1e-300, len(values) - fixed.shape[1]
    order, costs = [], [fit_cost(0.0, total, 0, freedom)]
    for size in range(1, min(most, columns.shape[1]) + 1):
        left = np.vecdot(columns.T, columns.T)
        new = left > _INDEPENDENT**2 * sizes
        if not new.any():
            break
        best = int(np.argmax(np.divide((residual @ columns) ** 2, left, out=-np.ones_like(left), where=new)))
        unit = columns[:, best] / math.sqrt(left[best])
        columns, residual = columns - np.outer(unit, unit @ columns), residual - unit * (unit @ residual)
        rest = max(float(residual @ residual), 1e-24 * total)
        order.append(best)
        costs.append(fit_cost(total - rest, rest, size, freedom) + float(choice_cost(len(left), size)))
    return np.sort(np.array(order[: int(np.argmin(costs))], np.int64))
