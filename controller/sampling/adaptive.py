"""The adaptive loop for any Python function: evaluate, refit, choose the next point."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import ArrayLike

from ..surrogate import Kriging, fit_best
from ..surrogate.arrays import Floats
from .designs import latin_hypercube, sobol_design
from .inputs import Inputs, Space
from .proposal import check_method, next_point

type Fit = Callable[[Floats, Floats], Kriging]

_MOST_FAILURES_AT_FIRST = 100


@dataclass(frozen=True, eq=False)
class Learnt:
    """A fitted model with its data. `failed` holds the points at which the function was not finite.

    `error` estimates the RMSE as a share of the range, for the worst output; it is infinite while unknown.
    """

    model: Kriging
    X: Floats
    y: Floats
    failed: Floats
    error: float

    @property
    def evaluations(self) -> int:
        return len(self.X) + len(self.failed)


def learn(
    function: Callable[[Floats], ArrayLike],
    inputs: Space,
    evaluations: int,
    *,
    goal: float = 0.0,
    method: str = "cvv-dep",
    starters: int = 5,
    fit: Fit | None = None,
    seed: int = 0,
) -> Learnt:
    """Spend up to `evaluations` calls of `function`, stopping early once the error falls below `goal`.

    The other arguments are those of `learning_steps`.
    """
    if evaluations < starters:
        raise ValueError(f"evaluations is {evaluations}; it must be at least the {starters} starters")
    calls = count(1)

    def within_budget(point: Floats) -> ArrayLike:
        if next(calls) > evaluations:
            raise ValueError(
                f"the function was finite at fewer than 2 of {evaluations} points; nothing can be fitted"
            )
        return function(point)

    steps = learning_steps(within_budget, inputs, method=method, starters=starters, fit=fit, seed=seed)
    return next(step for step in steps if step.evaluations >= evaluations or step.error < goal)


def learning_steps(
    function: Callable[[Floats], ArrayLike],
    inputs: Space,
    *,
    method: str = "cvv-dep",
    starters: int = 5,
    fit: Fit | None = None,
    seed: int = 0,
) -> Iterator[Learnt]:
    """Yield what is known after the starters, and after each further evaluation, without end.

    `function` takes one point and returns a number or a flat array; NaN marks a failure, whose
    neighbourhood is then avoided. `fit(X, y)` returns a fitted model, by default that of `fit_best`.
    """
    check_method(method)
    if starters < 2:
        raise ValueError(f"starters is {starters}; a first fit needs at least 2")
    space, rng = Inputs.of(inputs), np.random.default_rng(seed)
    queue = list((sobol_design if method == "sobol" else latin_hypercube)(space, starters, seed))
    points, values, failed, surprises = [], [], [], []
    known: Learnt | None = None
    while True:
        if queue:
            point = queue.pop(0)
        elif known is None:
            point = next_point(method, space, points, rng=rng, stopped=failed, design_seed=seed)
        else:
            point = _next_point(method, space, known, rng, seed)
        value = np.array(function(point.copy()), float)
        if np.isfinite(value).all():
            if value.ndim > 1 or (values and value.shape != values[0].shape):
                raise ValueError(
                    f"the function returned shape {value.shape}; it must return a number, or always as many numbers"
                )
            points.append(point)
            values.append(value)
            if known is not None:
                surprises.append(value - known.model.predict(point[None])[0])
        else:
            failed.append(point)
        if len(points) < 2 and len(failed) >= _MOST_FAILURES_AT_FIRST:
            raise ValueError(
                f"the function was NaN or infinite at {len(failed)} points, and finite at {len(points)}"
            )
        if not queue and len(points) >= 2:
            X, y = np.array(points), np.array(values)
            model = fit(X, y) if fit else fit_best(X, y, space.distributions)
            known = Learnt(model, X, y, space.rows(failed, "failed"), _recent_error(surprises, y, len(space)))
            yield known


def ranges(values: Floats) -> Floats:
    """Each output's range; one for an output that is constant."""
    spread = np.ptp(values, axis=0)
    return np.where(spread > 0.0, spread, 1.0)


def _next_point(method: str, space: Inputs, known: Learnt, rng: np.random.Generator, seed: int) -> Floats:
    def spread_at(candidates: Floats) -> Floats:
        return known.model.predict(candidates, return_std=True)[1]

    errors = known.model.loo_errors_ / ranges(known.y)
    return next_point(method, space, known.X, errors, spread_at, rng, stopped=known.failed, design_seed=seed)


def _recent_error(surprises: list[Floats], values: Floats, inputs: int) -> float:
    """From predictions made before their evaluations, which leave-one-out errors cannot match in honesty."""
    window = 8 + 2 * inputs
    if len(surprises) < window:
        return np.inf
    return float(np.max(np.sqrt(np.mean(np.square(surprises[-window:]), axis=0)) / ranges(values)))
