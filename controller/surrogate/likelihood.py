"""The restricted likelihood of a Kriging model, with its gradient and curvature.

The parameters are log theta for each direction and, last, the log of the noise's share if that is free.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import dtrsm  # pyright: ignore[reportAttributeAccessIssue]

from .algebra import curvature, lapack_kernel, place, project, whiten
from .arrays import Floats
from .kernels import correlation_matrix, scale_derivatives
from .regression import fit_cost

# A Student prior on log theta, on the unit cube. It decides only when there are very few points, and its
# heavy tails let the data switch an input off.
_THETA_CENTRE, _THETA_WIDTH, _THETA_WEIGHT = 0.5, 3.0, 0.5
_THETA_BOUNDS = (-18.0, 12.0)
# An exponential prior on the nugget keeps a handful of points from being read as pure noise.
_NUGGET_RATE = 10.0
_EXACT = 1e-26
_LONGEST_STEP = 2.0


def jitter(count: int) -> float:
    """The least nugget, which outweighs the round-off of factorising a matrix of this size."""
    return 2e-17 * (count + 100)


@dataclass(eq=False, slots=True)
class Trial:
    """The model at one set of parameters. `basis` times `triangle` is the whitened [trend, values]."""

    parameters: Floats
    cost: float
    variance: float
    sites: Floats
    diagonal: Floats
    correlation: Floats
    factor: Floats
    basis: Floats
    triangle: Floats

    def weights(self) -> Floats:
        """The correlation matrix's inverse times the residual of the trend."""
        return dtrsm(self.triangle[-1, -1], self.factor, self.basis[:, -1:], 0, 1, 1)[:, 0]

    def projected(self) -> tuple[Floats, Floats]:
        """The upper triangle of the precision that the trend leaves, and its product with the values."""
        count = len(self.diagonal)
        precision, weights = np.empty((count, count)), np.empty(count)
        project(self.factor, self.basis, self.triangle.item(-1), precision, weights)
        return precision, weights


class Likelihood:
    """`features` are (directions, points) on the unit cube; `columns` is the trend, then the values.

    `nugget` is fixed, or None to fit it. `noise` holds known variances of the values; the process
    variance is then a parameter in the nugget's place, since it can no longer be profiled out.
    """

    def __init__(
        self, kernel: int, features: Floats, columns: Floats, nugget: float | None, noise: Floats | None
    ) -> None:
        self.kernel, self.features, self.noise = kernel, features, noise
        self.columns = np.asfortranarray(columns)
        self.directions, count = features.shape
        self.freedom = count - columns.shape[1] + 1
        self.floor = np.full(count, max(nugget or 0.0, jitter(count)))
        self.fits_nugget = nugget is None and noise is None
        self.noise_shape = np.full(count, float(self.fits_nugget)) if noise is None else noise
        bounds = [(*_THETA_BOUNDS, _LONGEST_STEP)] * self.directions
        if self.fits_nugget or noise is not None:
            ends = (math.log(jitter(count)), 5.0) if noise is None else (-30.0, 15.0)
            bounds.append((*ends, _LONGEST_STEP / 0.3))
        self.low, self.high, self.reach = np.array(bounds).T.copy()

    def start(self, log_theta: float | Floats, log_nugget: float = -7.0) -> Floats:
        parameters = np.empty(len(self.low))
        parameters[: self.directions] = log_theta
        parameters[self.directions :] = log_nugget if self.noise is None else 0.0
        return parameters

    def trial(self, parameters: Floats) -> Trial | None:
        """The model at `parameters`, or None where its matrix is not positive definite."""
        count, size = self.columns.shape
        sites, diagonal, correlation = np.empty_like(self.features), np.empty(count), np.empty((count, count))
        place(parameters, self.features, self.floor, self.noise_shape, sites, diagonal)
        correlation_matrix(self.kernel, sites, diagonal, correlation)
        factor, basis, triangle = (
            np.empty((count, count)).T,
            np.empty((size, count)).T,
            np.zeros((size, size)).T,
        )
        cost = whiten(correlation, self.columns, factor, basis, triangle)
        if math.isnan(cost):
            return None
        squares = triangle.item(-1) ** 2 + _EXACT
        variance = squares / self.freedom if self.noise is None else math.exp(-parameters[-1])
        cost += 0.5 * (self.freedom * math.log(variance) + squares / variance)
        cost += _prior(parameters, self.directions, self.fits_nugget)
        return Trial(parameters, cost, variance, sites, diagonal, correlation, factor, basis, triangle)

    def derivatives(self, trial: Trial) -> tuple[Floats, Floats]:
        """The cost's gradient, and the average information matrix, which stands in for its Hessian."""
        size, count, residual = len(trial.parameters), len(self.floor), trial.triangle.item(-1)
        precision, weights = trial.projected()
        moved, information = np.zeros((size, count)), np.empty((size, size))
        gradient = scale_derivatives(self.kernel, trial.sites, trial.correlation, precision, weights, moved)
        if size > self.directions:
            added = math.exp(trial.parameters[-1]) * self.noise_shape
            moved[-1], gradient[-1] = added * weights, added.dot(precision.diagonal())
        profiled = self.noise is None
        curvature(trial.factor, trial.basis, residual, trial.variance, profiled, moved, gradient, information)
        _add_prior(trial.parameters, self.directions, self.fits_nugget, gradient, information)
        return gradient, information

    def evidence_cost(self, trial: Trial) -> float:
        """Minus the log evidence. Unlike the restricted likelihood, it can be compared between trends."""
        parts = trial.triangle[1:, -1] ** 2
        known = None if self.noise is None else trial.variance
        cost = fit_cost(parts[:-1].sum(), parts[-1] + _EXACT, len(parts) - 1, len(self.floor) - 1, known)
        determinants = np.log(trial.factor.diagonal()).sum() + math.log(abs(trial.triangle[0, 0]))
        return cost + determinants + _prior(trial.parameters, self.directions, self.fits_nugget)


@lapack_kernel
def _prior(parameters: Floats, directions: int, fits_nugget: bool) -> float:
    cost = _NUGGET_RATE * math.exp(parameters[-1]) if fits_nugget else 0.0
    for k in range(directions):
        offset = (parameters[k] - _THETA_CENTRE) / _THETA_WIDTH
        cost += _THETA_WEIGHT * math.log1p(offset * offset)
    return cost


@lapack_kernel
def _add_prior(
    parameters: Floats, directions: int, fits_nugget: bool, gradient: Floats, information: Floats
) -> None:
    for k in range(directions):
        offset = parameters[k] - _THETA_CENTRE
        stiffness = 2.0 * _THETA_WEIGHT / (_THETA_WIDTH * _THETA_WIDTH + offset * offset)
        gradient[k] += stiffness * offset
        information[k, k] += stiffness
    if fits_nugget:
        cost = _NUGGET_RATE * math.exp(parameters[-1])
        gradient[-1] += cost
        information[-1, -1] += cost
