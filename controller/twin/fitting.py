"""The most probable parameters, by Levenberg-Marquardt within the priors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...emulators.compiling import Array
from .dispersion import SMALLEST_ERROR, dispersion
from .evidence import Evidence
from .model import Model

_DIFFERENCE = 2e-4
# Dampings are tried side by side, since eight lanes cost little more than one.
_DAMPINGS = np.logspace(-6.0, 1.0, 8)
_FLAT_PRECISION = 12.0  # of a uniform distribution from 0 to 1


@dataclass(frozen=True, eq=False)
class Fit:
    """A model at one point, with its residuals (law less measurement) and their derivatives."""

    model: Model
    evidence: Evidence
    point: Array
    residuals: Array
    jacobian: Array

    @cached_property
    def squares(self) -> float:
        return float(self.residuals @ self.residuals)

    @cached_property
    def dispersion(self) -> float:
        return dispersion(self.residuals, self.jacobian, self.evidence.channels, self.evidence.starts)

    @property
    def covariance(self) -> Array:
        """Of the normal distribution that is nearest to the posterior."""
        precision = self.jacobian.T @ self.jacobian / self.dispersion
        inverse = np.linalg.inv(precision + np.diag(np.maximum(self.model.precision, _FLAT_PRECISION)))
        return (inverse + inverse.T) / 2


def linearised(model: Model, evidence: Evidence, point: Array) -> Fit:
    residuals, jacobian = -evidence.measured, np.empty((len(evidence.measured), len(model)))
    steps = np.where(point < 0.5, _DIFFERENCE, -_DIFFERENCE)
    # Laws act in parallel, so each needs lanes for its own parameters only.
    for index, place in enumerate(model.places):
        nudged = point + np.vstack([np.zeros(len(model)), np.diag(steps)[place]])
        forces = evidence.forces([model.laws(nudged)[index]], len(nudged))
        residuals = residuals + forces[:, 0]
        jacobian[:, place] = (forces[:, 1:] - forces[:, :1]) / steps[place]
    jacobian[:, np.isnan(jacobian[0])] = 0.0
    return Fit(model, evidence, point, residuals, jacobian)


def refined(model: Model, evidence: Evidence, start: Array, tolerance: float = 1e-3, most: int = 30) -> Fit:
    """Descend until a step gains less than the share `tolerance` of the squared error."""
    fit = linearised(model, evidence, start)
    floor = len(evidence.measured) * SMALLEST_ERROR**2
    for _ in range(most if len(model) else 0):
        weight = fit.dispersion if model.precision.any() else 0.0
        trials = _trials(fit, weight)
        costs = evidence.squares(model.laws(trials), len(trials)) + weight * model.penalty(trials)
        gain = fit.squares + weight * model.penalty(fit.point) - costs.min()
        if gain > 0:
            fit = linearised(model, evidence, trials[costs.argmin()])
        if not gain > tolerance * (fit.squares + floor):
            break
    return fit


def _trials(fit: Fit, weight: float) -> Array:
    point, prior = fit.point, weight * fit.model.precision
    gradient = fit.jacobian.T @ fit.residuals + prior * (point - fit.model.centre)
    free = ~(((point <= 0) & (gradient > 0)) | ((point >= 1) & (gradient < 0)))
    curvature = (fit.jacobian.T @ fit.jacobian + np.diag(prior))[np.ix_(free, free)]
    values, axes = np.linalg.eigh(curvature)
    damped = values.clip(0.0) + 1e3 * max(fit.squares, 1e-12) * _DAMPINGS[:, None]
    trials = np.tile(point, (len(_DAMPINGS), 1))
    trials[:, free] -= (gradient[free] @ axes / damped) @ axes.T
    return trials.clip(0.0, 1.0)


def searched(model: Model, evidence: Evidence, known: Array | None, rng: np.random.Generator) -> Fit:
    """The best of several descents: from the best draws of the priors, and from a `known` point."""
    draws = rng.random((128, len(model)))
    normal = model.precision > 0
    scatter = rng.standard_normal((len(draws), normal.sum())) / np.sqrt(model.precision[normal])
    draws[:, normal] = (model.centre[normal] + scatter).clip(0.0, 1.0)
    squares = evidence.squares(model.laws(draws), len(draws))
    if not np.isfinite(squares).any():
        model.laws(draws[0])[0].rows()  # The first law's own complaint, if it has one, says more.
        raise ValueError("the priors hold no possible law; narrow them")
    best = [row for row in np.argsort(squares)[: 4 if known is None else 1] if np.isfinite(squares[row])]
    starts = [*draws[best], *([] if known is None else [known])]
    return min((refined(model, evidence, start, 1e-4) for start in starts), key=lambda fit: fit.squares)
