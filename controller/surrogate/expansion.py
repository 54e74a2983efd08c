"""Sparse polynomial chaos: hyperbolic candidate sets, ordered by LAR and cut by BIC."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from .arrays import Floats, Integers
from .kernels import polynomial_columns
from .regression import choice_cost, least_angle_path, ranked_fits

# The candidate matrix is kept below this many numbers, and this many terms.
_MAX_ENTRIES = 30_000_000
_MAX_CANDIDATES = 5_000
_ROUND_OFF = 1e-26
_NEIGHBOUR_ROUNDS = 6
_SPARE_TERMS = 5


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
    """The best expansion of at most `most` terms beside the constant.

    The degree rises while that pays. Then the candidates become the kept terms and their neighbours,
    which reaches the few interactions that the hyperbolic truncation should not have dropped.
    """
    count, inputs = points.shape
    best = Expansion(np.zeros((1, inputs), np.int64), 0, np.inf)
    failures = 0
    for degree in range(1, max_degree + 1):
        terms = hyperbolic_terms(inputs, degree, q)
        if degree > 1 and len(terms) > min(_MAX_CANDIDATES, _MAX_ENTRIES // count):
            break
        found = _select(points, values, recurrence, terms, len(terms) - 1, most)
        if found.score < best.score - 1e-6:
            best, failures = found, 0
        # An even or odd function gains only at every other degree, and a wavy one only at a high degree.
        elif (failures := failures + 1) >= 2 and (len(best.terms) > 1 or len(terms) > 4 * count):
            break
    for _ in range(_NEIGHBOUR_ROUNDS if len(best.terms) > 1 else 0):
        terms = _with_neighbours(best.terms, max_degree)
        if len(terms) > _MAX_ENTRIES // count:
            break
        found = _select(points, values, recurrence, terms, max(best.candidates, len(terms) - 1), most)
        if not found.score < best.score - 1e-6:
            break
        best = found
    return best


def _with_neighbours(terms: Integers, max_degree: int) -> Integers:
    """The terms, and those one or two degrees higher in one input. The constant stays first."""
    unit = np.eye(terms.shape[1], dtype=np.int64)
    grown = (terms[:, None] + np.vstack([0 * unit[:1], unit, 2 * unit])).reshape(-1, terms.shape[1])
    grown = grown[grown.sum(axis=1) <= max_degree]
    grown = grown[np.lexsort(grown.T)]
    return grown[np.append(True, (grown[1:] != grown[:-1]).any(axis=1))]


def _select(
    points: Floats, values: Floats, recurrence: Floats, terms: Integers, candidates: int, most: int
) -> Expansion:
    """LAR orders the terms. It lets in some that later ones make needless, so they are ranked again."""
    columns = polynomial_columns(points, recurrence, terms[1:])
    order, squares = least_angle_path(columns, values, most)
    order = order[: int(np.argmin(_scores(squares, len(values), candidates))) + _SPARE_TERMS]
    choices = []
    for ranked, squares, inflation in ranked_fits(columns[order], values):
        # BIC sees the training points alone, and would take terms that swing wildly beyond them.
        scores = _scores(squares, len(values), candidates) + len(values) * np.log(inflation)
        size = int(np.argmin(scores))
        kept = terms[np.append(0, np.sort(order[ranked[:size]]) + 1)]
        choices.append(Expansion(kept, candidates, float(scores[size])))
    return min(choices, key=lambda choice: choice.score)


def _scores(squares: Floats, count: int, candidates: int) -> Floats:
    """The extended BIC of each prefix. Plain BIC overfits once the candidates rival the points in number."""
    sizes = np.arange(len(squares))
    squares = np.maximum(squares, _ROUND_OFF * squares[0] + 1e-300)
    # Past half of the candidates there are fewer ways to choose again, which is no reason to take more.
    choices = choice_cost(candidates, np.minimum(sizes, candidates // 2))
    return count * np.log(squares) + sizes * np.log(count) + 2.0 * choices
