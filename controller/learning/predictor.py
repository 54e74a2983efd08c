"""Every response of a study as a function of its parameters."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from ...emulators.compiling import Array
from ..store import TestRecord
from ..study import Study
from ..surrogate import PCK, Kriging, fit_best
from ..surrogate.arrays import nested, unnested
from ..twin.trend import Trend

_TESTS_TO_TELL_NOISE = 8


@dataclass(frozen=True)
class Predictor:
    """Points are (points, parameters), and results (points, responses), in the study's order."""

    surrogates: dict[str, Kriging]
    trend: Trend | None = None
    followed: tuple[str, ...] = ()
    """The responses whose surrogate holds only their departure from the twin's."""

    def predict(self, points: Array, responses: Sequence[str] | None = None) -> tuple[Array, Array]:
        """Mean and standard deviation."""
        means, sds = [], []
        for name in responses or self.surrogates:
            columns, base, copying_error = self._guidance(points, name)
            mean, sd = self.surrogates[name].predict(points, return_std=True, trend=columns)
            means.append(base + mean)
            sds.append(np.sqrt(sd**2 + copying_error**2 + self._hidden.get(name, 0.0) ** 2))
        return np.column_stack(means), np.column_stack(sds)

    def mean(self, points: Array, response: str) -> Array:
        columns, base, _ = self._guidance(points, response)
        return base + self.surrogates[response].predict(points, trend=columns)

    def sample(self, points: Array, response: str, draws: int, rng: np.random.Generator) -> Array:
        """(draws, points): surfaces that the tests so far cannot tell apart."""
        columns, base, _ = self._guidance(points, response)
        if self.trend and response in self.followed:
            guide = self.trend.guides[list(self.surrogates).index(response)]
            base = guide.response.sample(points, draws, rng)
            base += self._hidden.get(response, 0.0) * rng.standard_normal((draws, 1))
        return base + self.surrogates[response].sample(points, draws, rng, trend=columns)

    @property
    def loo_errors(self) -> Array:
        return np.column_stack([surrogate.loo_errors_ for surrogate in self.surrogates.values()])

    def uses_twin(self, response: str) -> bool:
        return response in self.followed or bool(self._kept_columns[response])

    def describe(self) -> dict[str, Any]:
        return {
            name: [element | {"twin": self.uses_twin(name)} for element in surrogate.describe()]
            for name, surrogate in self.surrogates.items()
        }

    def to_arrays(self) -> dict[str, Any]:
        arrays = {"responses": np.array(list(self.surrogates)), "followed": np.array(self.followed, str)}
        for index, surrogate in enumerate(self.surrogates.values()):
            arrays |= nested(str(index), surrogate.to_arrays())
        return arrays | (nested("trend", self.trend.to_arrays()) if self.trend else {})

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> Self:
        names, trend = enumerate(arrays["responses"].tolist()), unnested("trend", arrays)
        return cls(
            {name: Kriging.from_arrays(unnested(str(index), arrays)) for index, name in names},
            Trend.from_arrays(trend) if trend else None,
            tuple(arrays["followed"].tolist()),
        )

    @cached_property
    def _kept_columns(self) -> dict[str, set[int]]:
        return {
            name: {column for element in surrogate.describe() for column in element["trend_columns"]}
            for name, surrogate in self.surrogates.items()
        }

    @cached_property
    def _hidden(self) -> dict[str, float]:
        """How large a departure from the twin may be passing for noise: the standard error of a plane through it."""
        hidden = {}
        for name in self.followed:
            noise, terms = self.surrogates[name].noise_sd_, self.surrogates[name].n_features_in_ + 1
            if len(noise) >= _TESTS_TO_TELL_NOISE:
                hidden[name] = float(noise.mean() * np.sqrt(terms / (len(noise) + terms)))
        return hidden

    def _guidance(self, points: Array, response: str) -> tuple[Array | None, Array | float, float]:
        """The surrogate's trend columns, what to add to its prediction, and the error that they bring."""
        if self.trend is None or not self.uses_twin(response):
            return None, 0.0, 0.0
        guide, kept = self.trend.guides[list(self.surrogates).index(response)], self._kept_columns[response]
        columns = guide.columns(points, sensitivities=bool(kept - {0}))
        return columns if kept else None, columns[:, 0] if response in self.followed else 0.0, guide.error


def tested_points(study: Study, tests: Sequence[TestRecord]) -> Array:
    rows = [[test.parameters[name] for name in study.parameters] for test in tests]
    return np.reshape(rows, (len(tests), len(study.parameters)))


def tested_responses(study: Study, tests: Sequence[TestRecord]) -> Array:
    rows = [[test.responses[name] for name in study.responses] for test in tests]
    return np.reshape(rows, (len(tests), len(study.responses)))


def fit_surrogate(
    study: Study, points: Array, values: Array, trend: Array | None = None, nugget: float | str = "auto"
) -> Kriging:
    distributions = study.inputs.distributions
    if study.campaign.surrogate == "kriging":
        ordinary = Kriging("gaussian", nugget=nugget, distributions=distributions)
        return ordinary.fit(points, values, trend=trend)
    if study.campaign.surrogate == "pck":
        return PCK(distributions, nugget=nugget).fit(points, values, trend=trend)
    return fit_best(points, values, distributions, trend=trend, nugget=nugget)


def fit_predictor(study: Study, tests: Sequence[TestRecord], trend: Trend | None = None) -> Predictor:
    """A twin that explains a response is subtracted from it: few tests cannot afford to fit a coefficient of one."""
    points, values = tested_points(study, tests), tested_responses(study, tests)
    tables = trend.columns_at_tests(study, points) if trend else [None] * len(study.responses)
    surrogates, followed = {}, []
    for name, measured, columns in zip(study.responses, values.T, tables, strict=True):
        if columns is None or not np.var(measured - columns[:, 0]) < np.var(measured):
            surrogates[name] = fit_surrogate(study, points, measured, columns)
            continue
        followed.append(name)
        # The first departures from a twin may as well be noise as not, and cannot choose among columns.
        options = (None, 1.0) if len(tests) < _TESTS_TO_TELL_NOISE else (columns, "auto")
        surrogates[name] = fit_surrogate(study, points, measured - columns[:, 0], *options)
    return Predictor(surrogates, trend, tuple(followed))
