"""Sparse polynomial chaos on its own."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Arrays, Floats, Integers, as_points
from .base import Surrogate
from .expansion import sparse_expansion
from .fitting import check_truncation
from .kernels import polynomial_columns
from .marginals import legendre_recurrence
from .sensitivity import Moments, SobolIndices, share

_MAX_TERMS = 500
_BLOCK = 4_096


class SparsePCE(Surrogate):
    """A few orthonormal polynomials, chosen by least-angle regression from those of q-norm up to `degree`.

    They are orthonormal under `distributions`, or else on the box around the data. An input with a
    heavy tail enters through its normal score. After a fit,
    `terms_` and `coefficients_` list each output's multi-indices and their coefficients.
    """

    def __init__(
        self, distributions: Sequence[Any] | None = None, *, degree: int = 16, q: float = 0.75
    ) -> None:
        super().__init__(distributions)
        check_truncation(degree, q)
        if distributions is not None and any(hasattr(each, "pmf") for each in distributions):
            raise ValueError("SparsePCE takes no discrete distribution; use Kriging or PCK")
        self.degree, self.q = degree, q
        self.terms_: list[Integers] = []
        self.coefficients_: list[Floats] = []
        self.loo_errors_ = self._recurrence = np.empty(0)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        points, values = self._accept(X, y)
        points, self._recurrence = self._tamed(points), self._polynomials()
        most = min(len(points) * 3 // 5, len(points) - 2, _MAX_TERMS)
        self.terms_, self.coefficients_, errors = [], [], []
        for output in values.T:
            terms = sparse_expansion(points, output, self._recurrence, self.degree, self.q, most).terms
            basis, triangle = np.linalg.qr(polynomial_columns(points, self._recurrence, terms).T)
            projected = basis.T @ (output - output[0])
            self.terms_.append(terms)
            self.coefficients_.append(np.linalg.solve(triangle, projected))
            self.coefficients_[-1][0] += output[0]
            residuals, leverages = output - output[0] - basis @ projected, np.vecdot(basis, basis)
            errors.append(residuals / np.maximum(1.0 - leverages, 1e-12))
        self.loo_errors_ = self._stacked(errors)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        points = self._tamed(as_points(X, self.n_features_in_))
        means = [np.empty(len(points)) for _ in self.terms_]
        for mean, terms, coefficients in zip(means, self.terms_, self.coefficients_, strict=True):
            for start in range(0, len(points), _BLOCK):
                rows = slice(start, start + _BLOCK)
                mean[rows] = coefficients @ polynomial_columns(points[rows], self._recurrence, terms)
        return self._stacked(means)

    def moments(self, samples: int = 2**16, seed: int = 0) -> Moments:
        """The mean and variance are exact, from the coefficients; the higher moments are sampled."""
        mean = self._stacked([coefficients[0] for coefficients in self.coefficients_])
        variance = self._stacked([coefficients[1:] @ coefficients[1:] for coefficients in self.coefficients_])
        return super().moments(samples, seed)._replace(mean=mean, variance=variance)

    def sobol_indices(self, samples: int = 0, seed: int = 0) -> SobolIndices:
        """Exact, from the coefficients: nothing is sampled."""
        first, total = [], []
        for terms, coefficients in zip(self.terms_, self.coefficients_, strict=True):
            involved, parts = terms[1:] > 0, coefficients[1:] ** 2
            parts = share(parts, parts.sum())
            first.append((parts * (involved.sum(axis=1) == 1)) @ involved)
            total.append(parts @ involved)
        return SobolIndices(self._stacked(first), self._stacked(total))

    def _polynomials(self) -> Floats:
        if self._marginals is None:
            return legendre_recurrence(*self._fitted_box())
        return self._marginals.tamed().recurrence

    def _tamed(self, points: Floats) -> Floats:
        return points if self._marginals is None else self._marginals.tame(points)

    def _options(self) -> dict[str, Any]:
        return {"degree": self.degree, "q": self.q}

    def _state(self) -> Arrays:
        return {
            "sizes": np.array([len(terms) for terms in self.terms_]),
            "terms": np.vstack(self.terms_),
            "coefficients": np.concatenate(self.coefficients_),
            "loo_errors": self.loo_errors_,
        }

    def _restore(self, arrays: Arrays) -> None:
        ends = np.cumsum(arrays["sizes"])[:-1]
        self.terms_ = np.split(np.array(arrays["terms"]), ends)
        self.coefficients_ = np.split(np.array(arrays["coefficients"]), ends)
        self.loo_errors_, self._recurrence = np.array(arrays["loo_errors"]), self._polynomials()
