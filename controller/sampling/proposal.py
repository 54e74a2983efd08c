"""Choosing the next point from the errors so far: CVV-DEP and its relatives."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from ..surrogate.arrays import Floats, Seed
from .designs import mipt_rows, sobol_design
from .inputs import Inputs, Space

METHODS = ("cvv-dep", "cv-v", "cvv-ep", "mipt", "sobol")

type SpreadAt = Callable[[Floats], ArrayLike]


def check_method(method: str) -> None:
    if method not in METHODS:
        raise ValueError(f"the sampler is {method!r}; choose from {', '.join(METHODS)}")


def next_point(
    method: str,
    inputs: Space,
    X: ArrayLike,
    errors: ArrayLike | None = None,
    spread_at: SpreadAt | None = None,
    rng: Seed = 0,
    *,
    pending: ArrayLike | None = None,
    stopped: ArrayLike | None = None,
    design_seed: int = 0,
) -> Floats:
    """The next point to evaluate, from the finished points `X`. The same arguments give the same point.

    `errors` are their leave-one-out errors, (points,) or (points, responses), each relative to its
    response's spread. `spread_at(candidates)` gives the predictive standard deviations in the same
    layout. Without errors the point only fills the space. `pending` points are being evaluated, and
    `stopped` ones gave no result. `design_seed` fixes the sequence that "sobol" walks along.
    """
    check_method(method)
    inputs = Inputs.of(inputs)
    done = inputs.rows(X, "X")
    waiting, failed = inputs.rows(pending, "pending"), inputs.rows(stopped, "stopped")
    count = len(done) + len(waiting) + len(failed)
    if method == "sobol":
        return sobol_design(inputs, count + 1, design_seed)[-1]
    candidates = inputs.draw(min(max(100 * count, 2_000), 20_000), rng)
    unit = inputs.to_unit(candidates)
    done, waiting, failed = inputs.to_unit(done), inputs.to_unit(waiting), inputs.to_unit(failed)
    # The edge of a region that fails is approached a third of the way at a time, since failures cost tests.
    feasible = _distances(unit, failed)[0] >= 2.0 * _distances(unit, np.vstack([done, waiting]))[0]
    if len(done) and feasible.any():
        candidates, unit = candidates[feasible], unit[feasible]
    table = None if errors is None or not len(done) else _error_table(errors, len(done))
    if method == "mipt" or table is None or not table.any():
        return candidates[mipt_rows(unit, np.vstack([done, waiting, failed]), 1)[0]]

    distance, owner = _distances(unit, done)
    free = np.minimum(distance, _distances(unit, np.vstack([waiting, failed]))[0])
    cell = int(np.argmax((table.max(axis=1) + 1e-12) * _room(owner, distance, free, len(done))))
    rows = np.flatnonzero(owner == cell)
    score = _normalised(free[rows]) if method != "cvv-ep" else np.zeros(len(rows))
    if method != "cv-v":
        if spread_at is None:
            raise ValueError(f"the sampler {method!r} needs spread_at, the predictive standard deviation")
        spread = np.asarray(spread_at(candidates[rows]), float).reshape(len(rows), -1)
        worst = spread[:, int(table[cell].argmax()) if spread.shape[1] > 1 else 0]
        # The surrogate knows nothing of pending and stopped points, so its variance is shrunk near them.
        score += _normalised((worst * free[rows] / np.maximum(distance[rows], 1e-300)) ** 2)
    return candidates[rows[np.argmax(score + 1e-9 * free[rows])]]


def _error_table(errors: ArrayLike, count: int) -> Floats:
    table = np.abs(np.asarray(errors, float))
    if table.ndim not in (1, 2) or len(table) != count or not np.isfinite(table).all():
        raise ValueError(f"errors must be finite, with one row for each of the {count} points")
    return table.reshape(count, -1)


def _distances(candidates: Floats, points: Floats) -> tuple[Floats, np.ndarray]:
    """Each candidate's distance to the nearest of `points`, and which one that is."""
    if not len(points):
        return np.full(len(candidates), np.inf), np.zeros(len(candidates), int)
    distance, nearest = KDTree(points).query(candidates)
    return np.asarray(distance), np.asarray(nearest)


def _room(owner: np.ndarray, distance: Floats, free: Floats, cells: int) -> Floats:
    """The share of each cell's error that pending and stopped points leave to be gained; -1 if it is empty."""
    before, after = np.bincount(owner, distance**2, cells), np.bincount(owner, free**2, cells)
    return np.divide(after, before, out=np.full(cells, -1.0), where=before > 0.0)


def _normalised(values: Floats) -> Floats:
    return values / (values.max() or 1.0)
