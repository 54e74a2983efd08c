"""Kriging and polynomial chaos Kriging, with scikit-learn's conventions."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any, Literal, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Arrays, Floats, Seed, as_columns, as_points, finite, nested, unnested
from .base import Surrogate
from .fitting import Data, Settings, fit_process
from .kernels import KERNELS
from .partition import Partition
from .piecewise import Piecewise
from .process import Process

_DEGREE_IN_TAILS = 4


class Kriging(Surrogate):
    """A Gaussian process with a constant trend.

    `kernel` is "auto", "gaussian", "matern52", "matern32" or "exponential". `nugget` is the noise
    variance as a share of the process variance: "auto" fits it, and 0 interpolates. `search` is "fast"
    or "thorough", a global search that `seed` makes repeatable. `distributions`, one frozen
    scipy.stats distribution or (low, high) pair for each input, weigh the moments and Sobol indices.
    """

    def __init__(
        self,
        kernel: str = "auto",
        *,
        nugget: float | str = "auto",
        search: str = "fast",
        seed: int = 0,
        distributions: Sequence[Any] | None = None,
    ) -> None:
        super().__init__(distributions)
        self.settings = Settings(kernel, nugget, search, seed)
        self._outputs: list[Piecewise] = []
        self._columns = 0

    def fit(
        self, X: ArrayLike, y: ArrayLike, noise: ArrayLike | None = None, trend: ArrayLike | None = None
    ) -> Self:
        """Fit to (points, inputs) `X` and (points,) or (points, outputs) `y`.

        `noise` is the known standard deviation of the values: one number, one a point, or one a value.
        `trend` holds (points, columns) further regressors, such as a cheap model's predictions. Only
        those that help are kept, and `predict` then needs the same columns at its own points.
        """
        try:
            points, values = self._accept(X, y)
            columns = None if trend is None else as_columns(trend, len(points), "trend")
            self._columns = 0 if columns is None else columns.shape[1]
            sd = noise_by_value(noise, values)
            self._outputs = [
                self._fit_output(Data(points, output, None if sd is None else sd[:, index], columns))
                for index, output in enumerate(values.T)
            ]
        except BaseException:
            self._box = None
            raise
        return self

    @overload
    def predict(
        self, X: ArrayLike, return_std: Literal[False] = False, trend: ArrayLike | None = None
    ) -> Floats: ...

    @overload
    def predict(
        self, X: ArrayLike, return_std: Literal[True], trend: ArrayLike | None = None
    ) -> tuple[Floats, Floats]: ...

    def predict(
        self, X: ArrayLike, return_std: bool = False, trend: ArrayLike | None = None
    ) -> Floats | tuple[Floats, Floats]:
        """The mean and, if asked for, the standard deviation of the noise-free response."""
        points, columns = self._query(X, trend)
        mean = self._stacked([output.mean(points, columns) for output in self._outputs])
        if not return_std:
            return mean
        return mean, self._stacked([output.sd(points, columns) for output in self._outputs])

    def sample(self, X: ArrayLike, draws: int, rng: Seed = 0, trend: ArrayLike | None = None) -> Floats:
        """Joint posterior draws of the noise-free response, as (draws, points)."""
        points, columns = self._query(X, trend)
        generator = np.random.default_rng(rng)
        return self._stacked([output.sample(points, columns, draws, generator) for output in self._outputs])

    @property
    def loo_errors_(self) -> Floats:
        """Each training value less its prediction from the other points, with the same hyperparameters."""
        return self._per_point(lambda process: process.leave_one_out[0])

    @property
    def loo_sd_(self) -> Floats:
        """The standard deviation that the model expects of each leave-one-out error, noise included."""
        return self._per_point(lambda process: process.leave_one_out[1])

    @property
    def noise_sd_(self) -> Floats:
        """The standard deviation of the noise at each training point, as given or as fitted."""
        return self._per_point(lambda process: np.sqrt(process.variance * process.diagonal))

    def describe(self) -> list[dict[str, Any]]:
        """What the data chose, as one plain dictionary for each element of each output."""
        self._fitted_box()
        return [
            {
                "output": index,
                "box": box.tolist(),
                "points": int((rows >= 0).sum()),
                "kernel": KERNELS[process.kernel],
                "length_scales": (1.0 / np.linalg.norm(process.projection, axis=0)).tolist(),
                "noise_sd": float(np.sqrt(process.variance * process.diagonal.mean())),
                "terms": len(process.terms),
                "trend_columns": process.kept.tolist(),
            }
            for index, output in enumerate(self._outputs)
            for box, process, rows in zip(output.partition.boxes, output.processes, output.rows, strict=True)
        ]

    def _fit_output(self, data: Data) -> Piecewise:
        settings = self._safe_settings()
        polynomial = self._marginals is not None and settings.polynomial != "never"
        process = fit_process(data, settings, self._inputs().recurrence if polynomial else None)
        return Piecewise(Partition.whole(*self._fitted_box()), [process], [np.arange(len(data.values))])

    def _safe_settings(self) -> Settings:
        """A polynomial runs wild in the tails beyond the data, and would swamp the moments."""
        settings, marginals = self.settings, self._marginals
        if settings.polynomial != "auto" or marginals is None or not marginals.unbounded:
            return settings
        if marginals.heavy:
            return replace(settings, polynomial="never")
        return replace(settings, degree=min(settings.degree, _DEGREE_IN_TAILS))

    def _query(self, X: ArrayLike, trend: ArrayLike | None) -> tuple[Floats, Floats | None]:
        points = as_points(X, self.n_features_in_)
        if trend is None:
            if self._columns and any(len(one.kept) for output in self._outputs for one in output.processes):
                raise ValueError(
                    "the model was fitted with trend columns; pass them at these points as trend="
                )
            return points, None
        columns = as_columns(trend, len(points), "trend")
        if columns.shape[1] != self._columns:
            raise ValueError(f"trend has {columns.shape[1]} columns, but the fit had {self._columns}")
        return points, columns

    def _per_point(self, measure: Callable[[Process], Floats]) -> Floats:
        return self._stacked([output.per_point(measure) for output in self._outputs])

    def _options(self) -> dict[str, Any]:
        return {name: getattr(self.settings, name) for name in ("kernel", "nugget", "search", "seed")}

    def _state(self) -> Arrays:
        arrays: Arrays = {"counts": np.array([len(self._outputs), self._columns])}
        for index, output in enumerate(self._outputs):
            arrays |= nested(f"output{index}", output.to_arrays())
        return arrays

    def _restore(self, arrays: Arrays) -> None:
        outputs, self._columns = arrays["counts"].tolist()
        self._outputs = [
            Piecewise.from_arrays(unnested(f"output{index}", arrays)) for index in range(outputs)
        ]


class PCK(Kriging):
    """Kriging whose trend is a sparse polynomial chaos expansion, where the data support one.

    `polynomial` is "auto", "always" or "never". Candidate terms have a q-norm of at most `degree`.
    The polynomials are orthonormal under `distributions`, or else on the box around the data.
    """

    def __init__(
        self,
        distributions: Sequence[Any] | None = None,
        *,
        kernel: str = "auto",
        nugget: float | str = "auto",
        search: str = "fast",
        seed: int = 0,
        polynomial: str = "auto",
        degree: int = Settings.degree,
        q: float = Settings.q,
    ) -> None:
        super().__init__(kernel, nugget=nugget, search=search, seed=seed, distributions=distributions)
        self.settings = replace(self.settings, polynomial=polynomial, degree=degree, q=q)

    def _options(self) -> dict[str, Any]:
        return asdict(self.settings)


def noise_by_value(noise: ArrayLike | None, values: Floats) -> Floats | None:
    if noise is None:
        return None
    sd = finite(noise, "noise")
    sd = sd[:, None] if sd.ndim == 1 else sd
    if sd.ndim > 2 or len(sd) not in (1, len(values)) or sd.shape[1] not in (1, values.shape[1]):
        raise ValueError(f"noise has shape {np.shape(noise)}; give one number, one a point, or one a value")
    if (sd < 0.0).any():
        raise ValueError("noise holds a negative number; it is a standard deviation")
    return np.broadcast_to(sd, values.shape)
