"""The restricted likelihood of a Kriging model, with its gradient and curvature.

The parameters are log theta for each direction and, last, the log of the noise's share if that is free.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import dsyrk, dtrsm
from scipy.linalg.lapack import dgeqrf, dorgqr

from .arrays import Floats
from .kernels import correlation_matrix, scale_derivatives
from .lapack import cholesky, invert_from_cholesky
from .regression import fit_cost

# A Student prior on log theta, on the unit cube. It decides only when there are very few points, and its
# heavy tails let the data switch an input off.
_THETA_CENTRE, _THETA_WIDTH, _THETA_WEIGHT = 0.5, 3.0, 0.5
_THETA_BOUNDS = (-18.0, 12.0)
# An exponential prior on the nugget keeps a handful of points from being read as pure noise.
_NUGGET_RATE = 10.0
_EXACT = 1e-26


def jitter(count: int) -> float:
    """The least nugget, which outweighs the round-off of factorising a matrix of this size."""
    return 2e-17 * (count + 100)


@dataclass(eq=False, slots=True)
class Trial:
    """The model at one set of parameters. `qr` is LAPACK's factorisation of the whitened [trend, values]."""

    parameters: Floats
    cost: float
    variance: float
    sites: Floats
    diagonal: Floats
    correlation: Floats
    factor: Floats
    qr: Floats
    reflectors: Floats

    def weights(self) -> Floats:
        """The correlation matrix's inverse times the residual of the trend."""
        residual = dorgqr(self.qr, self.reflectors)[0][:, -1:]
        return dtrsm(self.qr[len(self.reflectors) - 1, -1], self.factor, residual, 0, 1, 1)[:, 0]


class Likelihood:
    """`features` are (directions, points) on the unit cube; `columns` is the trend, then the values.

    `nugget` is fixed, or None to fit it. `noise` holds known variances of the values; the process
    variance is then a parameter in the nugget's place, since it can no longer be profiled out.
    """

    def __init__(
        self, kernel: int, features: Floats, columns: Floats, nugget: float | None, noise: Floats | None
    ) -> None:
        self.kernel, self.features, self.nugget, self.noise = kernel, features, nugget, noise
        self.columns = np.asfortranarray(columns)
        self.directions, count = features.shape
        self.freedom = count - columns.shape[1] + 1
        self.floor = np.full(count, max(nugget or 0.0, jitter(count)))
        self.noise_shape = noise if noise is not None else np.ones(count) if nugget is None else None
        bounds = [_THETA_BOUNDS] * self.directions
        if self.noise_shape is not None:
            bounds.append((math.log(jitter(count)), 5.0) if noise is None else (-30.0, 15.0))
        self.low, self.high = np.array(bounds).T

    def start(self, log_theta: float | Floats, log_nugget: float = -7.0) -> Floats:
        parameters = np.empty(len(self.low))
        parameters[: self.directions] = log_theta
        parameters[self.directions :] = log_nugget if self.noise is None else 0.0
        return parameters

    def trial(self, parameters: Floats) -> Trial | None:
        """The model at `parameters`, or None where its matrix is not positive definite."""
        sites = self.features * np.exp(0.5 * parameters[: self.directions, None])
        diagonal = self.floor
        if self.noise_shape is not None:
            diagonal = diagonal + math.exp(parameters[-1]) * self.noise_shape
        correlation = np.empty((len(diagonal), len(diagonal)))
        correlation_matrix(self.kernel, sites, diagonal, correlation)
        factor = correlation.copy().T
        if not cholesky(factor):
            return None
        qr, reflectors, _, _ = dgeqrf(dtrsm(1.0, factor, self.columns, 0, 1))
        *pivots, last = qr.diagonal().tolist()
        squares = last * last + _EXACT
        variance = squares / self.freedom if self.noise is None else math.exp(-parameters[-1])
        cost = np.log(factor.diagonal()).sum() + sum(math.log(abs(pivot) + 1e-300) for pivot in pivots)
        cost += 0.5 * (self.freedom * math.log(variance) + squares / variance) + self._prior(parameters)
        return Trial(parameters, cost, variance, sites, diagonal, correlation, factor, qr, reflectors)

    def derivatives(self, trial: Trial) -> tuple[Floats, Floats]:
        """The cost's gradient, and the average information matrix, which stands in for its Hessian."""
        size, residual = len(trial.parameters), trial.qr[self.columns.shape[1] - 1, -1]
        basis = dorgqr(trial.qr, trial.reflectors)[0]
        solved = dtrsm(1.0, trial.factor, basis, 0, 1, 1)
        weights = solved[:, -1] * residual
        inverse = trial.factor.copy("F")
        invert_from_cholesky(inverse)
        precision = dsyrk(-1.0, solved[:, :-1], 1.0, inverse, 0, 1, 1)
        moved = np.zeros((size, len(weights)))
        traces = scale_derivatives(self.kernel, trial.sites, trial.correlation, precision.T, weights, moved)
        if self.noise_shape is not None:
            added = math.exp(trial.parameters[-1]) * self.noise_shape
            moved[-1], traces[-1] = added * weights, added @ precision.diagonal()
        whitened = dtrsm(1.0, trial.factor, moved.T, 0, 1)
        if self.noise is not None:
            whitened[:, -1] -= basis[:, -1] * residual
            traces[-1] -= self.freedom
        overlap = basis.T @ whitened
        gradient = 0.5 * (traces - overlap[-1] * (residual / trial.variance))
        if self.noise is not None:
            overlap[-1] = 0.0
        whitened -= basis @ overlap
        information = (whitened.T @ whitened) * (0.5 / trial.variance)
        self._add_prior(trial.parameters, gradient, information)
        return gradient, information

    def evidence_cost(self, trial: Trial) -> float:
        """Minus the log evidence. Unlike the restricted likelihood, it can be compared between trends."""
        size = self.columns.shape[1] - 1
        parts = trial.qr[1 : size + 1, -1] ** 2
        known = None if self.noise is None else trial.variance
        cost = fit_cost(parts[:-1].sum(), parts[-1] + _EXACT, size - 1, len(self.floor) - 1, known)
        determinants = np.log(trial.factor.diagonal()).sum() + math.log(abs(trial.qr[0, 0]))
        return cost + determinants + self._prior(trial.parameters)

    def _prior(self, parameters: Floats) -> float:
        values = parameters.tolist()
        offsets = ((value - _THETA_CENTRE) / _THETA_WIDTH for value in values[: self.directions])
        cost = _THETA_WEIGHT * sum(math.log1p(offset**2) for offset in offsets)
        return cost + (_NUGGET_RATE * math.exp(values[-1]) if self.fits_nugget else 0.0)

    def _add_prior(self, parameters: Floats, gradient: Floats, information: Floats) -> None:
        for k, value in enumerate(parameters[: self.directions].tolist()):
            curvature = 2.0 * _THETA_WEIGHT / (_THETA_WIDTH**2 + (value - _THETA_CENTRE) ** 2)
            gradient[k] += curvature * (value - _THETA_CENTRE)
            information[k, k] += curvature
        if self.fits_nugget:
            cost = _NUGGET_RATE * math.exp(parameters[-1])
            gradient[-1] += cost
            information[-1, -1] += cost

    @property
    def fits_nugget(self) -> bool:
        return self.nugget is None and self.noise is None
