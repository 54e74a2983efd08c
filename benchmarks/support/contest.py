"""Timing and scoring any library's surrogate on the same designs."""

import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import gmean, qmc

from .functions import PROBLEMS, Floats

Predictor = Callable[[Floats], Floats]
Fit = Callable[[Floats, Floats], Predictor]

POINTS = 10_000


class Result(NamedTuple):
    """Seconds to fit, seconds to predict `POINTS` points, and RMSE over the standard deviation."""

    fit: float
    predict: float
    error: float


def timed(action: Callable[[], Any]) -> tuple[float, Any]:
    """The best of seven runs, or of fewer if they are long."""
    times = []
    while len(times) < 7 and sum(times) < 0.04:
        began = time.process_time()
        outcome = action()
        times.append(time.process_time() - began)
    return min(times), outcome


def measure(fit: Fit, name: str, count: int, seeds: Iterable[int]) -> Result:
    """Geometric means over a Latin hypercube for each seed."""
    problem = PROBLEMS[name]
    points = np.random.default_rng(0).random((POINTS, len(problem.bounds)))
    truth, results = problem.on_unit_cube(points), []
    for seed in seeds:
        X = qmc.LatinHypercube(len(problem.bounds), rng=seed).random(count)
        fitting, predict = timed(partial(fit, X, problem.on_unit_cube(X)))
        predicting, predicted = timed(partial(predict, points))
        results.append((fitting, predicting, np.sqrt(np.mean((predicted - truth) ** 2)) / truth.std()))
    return Result(*gmean(results))


def label(name: str, count: int) -> str:
    return f"{name}, d = {len(PROBLEMS[name].bounds)}, n = {count:,}"


def beside(ours: float, theirs: float) -> str:
    return f"{ours * 1e3:.4g} against {theirs * 1e3:,.1f}: **{theirs / ours:.1f}x**"
