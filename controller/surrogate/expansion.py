"""Sparse polynomial chaos: hyperbolic candidate sets, ordered by LAR and cut by BIC."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from .arrays import Floats, Integers
from .kernels import polynomial_columns
from .regression import choice_cost, least_angle_path

# The candidate matrix is kept below this many numbers, and this many terms.
_MAX_ENTRIES = 30_000_000
_MAX_CANDIDATES = 5_000
_ROUND_OFF = 1e-26


@dataclass(frozen=True, eq=False)
class Expansion:
    """The terms that were kept, the constant first, and the number that they were chosen from."""

    terms: Integers
    candidates: int
    score: float


@lru_cache(maxsize=256)
def hyperbolic_terms(inputs: int, degree: int, q: float) -> Integers:
    """Every multi-index whose q-norm is at most `degree`, by rising total degree."""
    powers = np.arange(degree + 1.0) ** q
    terms, spent = np.zeros((1, 0), np.int64), np.zeros(1)
    for _ in range(inputs):
        rows, degrees = np.nonzero(spent[:, None] + powers <= powers[-1] + 1e-9)
        terms, spent = np.column_stack([terms[rows], degrees]), spent[rows] + powers[degrees]
    return np.ascontiguousarray(terms[np.argsort(terms.sum(axis=1), kind="stable")], np.int64)


def sparse_expansion(
    points: Floats, values: Floats, recurrence: Floats, max_degree: int, q: float, most: int
) -> Expansion:
    """The best expansion of at most `most` terms beside the constant, raising the degree while it pays."""
    count, inputs = points.shape
    best = Expansion(np.zeros((1, inputs), np.int64), 0, np.inf)
    failures = 0
    for degree in range(1, max_degree + 1):
        terms = hyperbolic_terms(inputs, degree, q)
        if degree > 1 and len(terms) > min(_MAX_CANDIDATES, _MAX_ENTRIES // count):
            break
        found = _best_prefix(points, values, recurrence, terms, most)
        if found.score < best.score - 1e-6:
            best, failures = found, 0
        # An even or odd function gains only at every other degree, and a wavy one only at a high degree.
        elif (failures := failures + 1) >= 3 and (len(best.terms) > 1 or len(terms) > 4 * count):
            break
    return best


def _best_prefix(points: Floats, values: Floats, recurrence: Floats, terms: Integers, most: int) -> Expansion:
    count, candidates = len(values), len(terms) - 1
    order, squares = least_angle_path(polynomial_columns(points, recurrence, terms[1:]), values, most)
    sizes = np.arange(len(squares))
    squares = np.maximum(squares, _ROUND_OFF * squares[0] + 1e-300)
    # Plain BIC overfits once the candidates rival the points in number; this is the extended BIC.
    scores = count * np.log(squares) + sizes * np.log(count) + 2.0 * choice_cost(candidates, sizes)
    size = int(np.argmin(scores))
    return Expansion(terms[np.append(0, np.sort(order[:size]) + 1)], candidates, float(scores[size]))
