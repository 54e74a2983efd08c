"""One fitted Gaussian process with its trend: mean, variance, joint draws and leave-one-out errors."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg.blas import dsyrk, dtrmm, dtrsm  # pyright: ignore[reportAttributeAccessIssue]
from scipy.linalg.lapack import dpstrf  # pyright: ignore[reportAttributeAccessIssue]

from .algebra import cholesky, invert_factor
from .arrays import Arrays, Floats, Integers
from .calibration import local_roughness, small_sample_factor
from .kernels import correlation_matrix, cross_correlation, polynomial_columns, predicted_mean

# Variances are computed in blocks of about this many correlations.
_BLOCK = 250_000


class _Factors(NamedTuple):
    """With R = L L' and inv(L) F = basis triangle: `whitener` is inv(L)."""

    whitener: Floats
    basis: Floats
    triangle: Floats


@dataclass(frozen=True, eq=False)
class Process:
    """Everything here is a plain array. The factorisations, which are large, are rebuilt on demand."""

    kernel: int
    origin: Floats
    projection: Floats  # (directions, inputs): takes a point to where the length scales are one
    sites: Floats  # (directions, points): the training points, projected
    weights: Floats
    recurrence: Floats
    terms: Integers
    coefficients: Floats  # of the terms, then of the kept columns
    kept: Integers  # which of the caller's trend columns are used
    kept_centres: Floats
    regressors: Floats  # (points, coefficients): the trend at the training points
    diagonal: Floats  # each point's noise variance, as a share of `variance`
    variance: float

    def mean(self, points: Floats, trend: Floats | None) -> Floats:
        mean = predicted_mean(
            points,
            self.kernel,
            self.origin,
            self.projection,
            self.sites,
            self.weights,
            self.recurrence,
            self.terms,
            self.coefficients,
        )
        if trend is not None and len(self.kept):
            mean += (trend[:, self.kept] - self.kept_centres) @ self.coefficients[len(self.terms) :]
        return mean

    def sd(self, points: Floats, trend: Floats | None) -> Floats:
        """The standard deviation of the noise-free response."""
        sd = np.empty(len(points))
        size = max(256, _BLOCK // len(self.weights))
        for start in range(0, len(points), size):
            rows = slice(start, start + size)
            projected = self._project(points[rows])
            known, unknown = self._explained(points[rows], projected, None if trend is None else trend[rows])
            share = 1.0 - np.vecdot(known.T, known.T) + np.vecdot(unknown.T, unknown.T)
            sd[rows] = np.sqrt(np.maximum(share, 1e-16)) * self._scale(projected)
        return sd

    def deviations(
        self, points: Floats, trend: Floats | None, draws: int, rng: np.random.Generator
    ) -> Floats:
        """Joint draws of the response less its mean, as (draws, points)."""
        projected = self._project(points)
        known, unknown = self._explained(points, projected, trend)
        covariance = np.zeros((len(points), len(points)))
        correlation_matrix(self.kernel, np.ascontiguousarray(projected.T), np.zeros(len(points)), covariance)
        lower = dsyrk(1.0, unknown, 1.0, dsyrk(-1.0, known, 1.0, covariance.T, 1, 1, 1), 1, 1, 1)
        # Pivoting copes with the low rank of a smooth process, and stops early because of it.
        factor, pivots, rank, _ = dpstrf(lower, max(1e-5 * lower.diagonal().mean(), 1e-15), 1, 1)
        deviations = np.empty((draws, len(points)))
        deviations[:, pivots - 1] = rng.standard_normal((draws, rank)) @ np.tril(factor[:, :rank]).T
        return deviations * self._scale(projected)

    @cached_property
    def leave_one_out(self) -> tuple[Floats, Floats]:
        """Each value less its prediction from the others, and the sd of that error, noise included."""
        rest = self._residual_whitener()
        precision = np.maximum(np.vecdot(rest.T, rest.T), 1e-12)
        return self.weights / precision, np.sqrt(self.variance / precision)

    def jumps(self, axis: int) -> tuple[Floats, Floats]:
        """The positions between the points along an input, and the chi-square in favour of a step at each."""
        coordinates = (self.origin + np.linalg.solve(self.projection, self.sites).T)[:, axis]
        order = np.argsort(coordinates)
        steps = self._residual_whitener()[:, order[:-1]].cumsum(axis=1)
        doubts = self.variance * np.vecdot(steps.T, steps.T) + 1e-300
        positions = 0.5 * (coordinates[order[:-1]] + coordinates[order[1:]])
        return positions, self.weights[order[:-1]].cumsum() ** 2 / doubts

    def release(self) -> None:
        """Free the factorisations."""
        self.__dict__.pop("_factors", None)

    def to_arrays(self) -> Arrays:
        return {field.name: np.asarray(getattr(self, field.name)) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Process:
        values = (np.array(arrays[field.name], order="C") for field in fields(cls))
        plain: list[Any] = [value if value.ndim else value.item() for value in values]
        return cls(*plain)

    @cached_property
    def _factors(self) -> _Factors:
        count, boost = len(self.weights), 0.0
        while True:
            factor = np.zeros((count, count), order="F")
            correlation_matrix(self.kernel, self.sites, self.diagonal + boost, factor.T)
            if cholesky(factor):
                break
            # Another machine's round-off can fail a matrix that passed when it was fitted.
            boost = 10.0 * boost + 1e-14
        basis, triangle = np.linalg.qr(dtrsm(1.0, factor, self.regressors, 0, 1))
        invert_factor(factor)
        return _Factors(factor, basis, triangle)

    def _residual_whitener(self) -> Floats:
        whitener, basis, _ = self._factors
        return whitener - basis @ (basis.T @ whitener)

    def _project(self, points: Floats) -> Floats:
        return (points - self.origin) @ self.projection.T

    def _explained(self, points: Floats, projected: Floats, trend: Floats | None) -> tuple[Floats, Floats]:
        """A and B of the posterior correlation, prior - A'A + B'B. B is the doubt about the trend."""
        whitener, basis, triangle = self._factors
        correlations = np.empty((len(points), len(self.weights)))
        cross_correlation(self.kernel, projected, self.sites, correlations)
        known = dtrmm(1.0, whitener, correlations.T, 0, 1, 0, 0, 1)
        regressors = polynomial_columns(points, self.recurrence, self.terms)
        if trend is not None:
            regressors = np.vstack([regressors, (trend[:, self.kept] - self.kept_centres).T])
        return known, basis.T @ known - dtrsm(1.0, triangle, regressors, 0, 0, 1)

    def _scale(self, projected: Floats) -> Floats:
        if self.variance == 0.0:
            return np.zeros(len(projected))
        errors, sd = self.leave_one_out
        widening = small_sample_factor(len(errors), len(self.coefficients), len(self.projection) + 1)
        return widening * np.sqrt(self.variance * local_roughness(projected, self.sites, (errors / sd) ** 2))
