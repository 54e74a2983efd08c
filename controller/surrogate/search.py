"""Finding the hyperparameters: a scan with Newton steps, or a global search."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from .algebra import newton_step
from .arrays import Floats
from .likelihood import Likelihood, Trial

_MAX_STEPS = 40
# A fit that leaves this share of the variance to noise gets a second start.
_NOISY = 1e-3
# With fewer points, leave-one-out errors mislead as often as they help.
_FEWEST_TO_VALIDATE = 100


def fast_search(likelihood: Likelihood, start: Floats | None = None) -> Trial:
    """Newton steps from `start`, or from the best of a few equal length scales."""
    tolerance = 0.05 + 5e-4 * len(likelihood.floor)
    if start is not None and (warm := likelihood.trial(start.clip(likelihood.low, likelihood.high))):
        return _descend(likelihood, warm, tolerance)
    found = _descend(likelihood, _scan(likelihood), tolerance)
    rival = _rival(likelihood, found)
    return _best([found, rival and _descend(likelihood, rival, tolerance)]) or found


def thorough_search(likelihood: Likelihood, fast: Trial, seed: int) -> Trial:
    """Differential evolution over the whole range, from a population that holds the fast answer."""
    from scipy.optimize import differential_evolution

    def cost(parameters: Floats) -> float:
        trial = likelihood.trial(np.array(parameters))
        return 1e12 if trial is None else trial.cost

    bounds = list(zip(likelihood.low - 1e-9, likelihood.high + 1e-9, strict=True))
    effort: dict[str, Any] = {"popsize": 8, "maxiter": 40, "tol": 0.0, "atol": 0.3, "polish": False}
    found = differential_evolution(cost, bounds, x0=fast.parameters, rng=seed, **effort)
    return _descend(likelihood, likelihood.trial(found.x) or fast, tolerance=1e-3)


def cross_validated(likelihood: Likelihood, likeliest: Trial) -> Trial:
    """Weigh leave-one-out errors too: the likeliest length scales are the best only if the kernel is true."""
    from scipy.optimize import minimize

    directions, count = likelihood.features.shape
    if count < _FEWEST_TO_VALIDATE:
        return likeliest

    def moved(shift: Floats) -> Trial | None:
        parameters = likeliest.parameters.copy()
        parameters[:directions] += shift
        return likelihood.trial(parameters.clip(likelihood.low, likelihood.high))

    def cost(shift: Floats) -> float:
        if (trial := moved(shift)) is None:
            return 1e12
        precision, weights = trial.projected()
        errors = np.abs(weights) / np.maximum(precision.diagonal(), 1e-12)
        return trial.cost + 0.5 * count * math.log(errors.mean() + 1e-16)

    simplex = 0.2 * np.eye(directions + 1, directions, -1)
    effort = {"initial_simplex": simplex, "maxfev": 15 * directions}
    return moved(minimize(cost, simplex[0], method="Nelder-Mead", options=effort).x) or likeliest


def _scan(likelihood: Likelihood) -> Trial:
    """The best of equal length scales, from the whole box's down to the spacing of the points."""
    longest, shortest = _levels(likelihood)
    levels = (longest, 0.5 * (longest + shortest), shortest)
    best = _best(likelihood.trial(likelihood.start(level)) for level in levels)
    while best is None:
        # Repeated points without a nugget: raise the floor until the matrix can be factorised.
        likelihood.floor = 100.0 * likelihood.floor
        best = likelihood.trial(likelihood.start(shortest))
    return best


def _rival(likelihood: Likelihood, found: Trial) -> Trial | None:
    """Another start, if `found` reads the values as noise: they may only be wavy along one input."""
    longest, shortest = _levels(likelihood)
    scales = found.parameters[: likelihood.directions]
    noisy = likelihood.fits_nugget and (
        found.variance * found.diagonal[0] > _NOISY * likelihood.columns[:, -1].var()
    )
    if not noisy and scales.min() < shortest - 1.0:
        return None
    starts = [np.where(wavy, shortest + 1.5, longest - 1.0) for wavy in np.eye(len(scales), dtype=bool)]
    if noisy:
        starts += [scales + 1.5, np.full(len(scales), shortest + 1.0)]
    rival = _best(likelihood.trial(likelihood.start(start, log_nugget=-11.0)) for start in starts)
    return rival if noisy or (rival and rival.cost < found.cost) else None


def _levels(likelihood: Likelihood) -> tuple[float, float]:
    """Log theta for length scales as long as the box, and as short as the spacing of the points."""
    directions, count = likelihood.features.shape
    shortest = 2.0 * math.log(count) / directions - 0.5
    return min(-math.log(directions), shortest - 1.0), shortest


def _best(trials: Iterable[Trial | None]) -> Trial | None:
    return min(filter(None, trials), key=lambda trial: trial.cost, default=None)


def _descend(likelihood: Likelihood, trial: Trial, tolerance: float) -> Trial:
    """Damped Newton steps inside the bounds, until the cost falls by less than `tolerance`."""
    for _ in range(_MAX_STEPS):
        bounds, step = (likelihood.low, likelihood.high, likelihood.reach), np.empty(len(trial.parameters))
        slope = newton_step(trial.parameters, *bounds, *likelihood.derivatives(trial), step)
        if not slope < -tolerance:
            break
        better = _line_search(likelihood, trial, step, slope)
        if better is None:
            break
        trial, gain = better, trial.cost - better.cost
        if gain < tolerance:
            break
    return trial


def _line_search(likelihood: Likelihood, trial: Trial, step: Floats, slope: float) -> Trial | None:
    def moved(length: float) -> Trial | None:
        parameters = trial.parameters + length * step
        return likelihood.trial(np.minimum(np.maximum(parameters, likelihood.low), likelihood.high))

    for length in (1.0, 0.35, 0.1):
        found = moved(length)
        if found is None or not found.cost < trial.cost:
            continue
        if length == 1.0 and found.cost - trial.cost < 0.75 * slope:
            further = moved(2.5)
            return further if further is not None and further.cost < found.cost else found
        return found
    return None
