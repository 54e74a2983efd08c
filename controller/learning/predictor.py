"""Every response of a study as a function of its parameters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ...emulators.compiling import Array
from ..store import TestRecord
from ..study import Study
from ..surrogate import PCK, Kriging, Surrogate, fit_best


@dataclass(frozen=True)
class Predictor:
    """Points are (points, parameters), and results (points, responses), in the study's order."""

    surrogates: dict[str, Surrogate]

    def predict(self, points: Array, responses: Sequence[str] | None = None) -> tuple[Array, Array]:
        """Mean and standard deviation."""
        pairs = [
            self.surrogates[name].predict(points, return_std=True) for name in responses or self.surrogates
        ]
        return np.column_stack([mean for mean, _ in pairs]), np.column_stack([sd for _, sd in pairs])

    def mean(self, points: Array, response: str) -> Array:
        return self.surrogates[response].predict(points)

    def sample(self, points: Array, response: str, draws: int, rng: np.random.Generator) -> Array:
        """(draws, points): surfaces that the tests so far cannot tell apart."""
        return self.surrogates[response].sample(points, draws, rng)

    @property
    def loo_errors(self) -> Array:
        return np.column_stack([surrogate.loo_errors_ for surrogate in self.surrogates.values()])

    def describe(self) -> dict[str, Any]:
        return {name: surrogate.describe() for name, surrogate in self.surrogates.items()}

    def to_arrays(self) -> dict[str, Any]:
        each = enumerate(self.surrogates.values())
        arrays = {f"{index}/{key}": array for index, one in each for key, array in one.to_arrays().items()}
        return arrays | {"responses": np.array(list(self.surrogates))}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> Self:
        def part(prefix: str) -> dict[str, Any]:
            return {key.removeprefix(prefix): each for key, each in arrays.items() if key.startswith(prefix)}

        names = enumerate(arrays["responses"].tolist())
        return cls({name: Surrogate.from_arrays(part(f"{index}/")) for index, name in names})


def tested_points(study: Study, tests: Sequence[TestRecord]) -> Array:
    rows = [[test.parameters[name] for name in study.parameters] for test in tests]
    return np.reshape(rows, (len(tests), len(study.parameters)))


def tested_responses(study: Study, tests: Sequence[TestRecord]) -> Array:
    rows = [[test.responses[name] for name in study.responses] for test in tests]
    return np.reshape(rows, (len(tests), len(study.responses)))


def fit_surrogate(study: Study, points: Array, values: Array) -> Surrogate:
    distributions = study.inputs.distributions
    if study.campaign.surrogate == "kriging":
        return Kriging("gaussian", distributions=distributions).fit(points, values)
    if study.campaign.surrogate == "pck":
        return PCK(distributions).fit(points, values)
    return fit_best(points, values, distributions)


def fit_predictor(
    study: Study, tests: Sequence[TestRecord], twins: dict[str, Any], previous: Predictor | None, seed: int
) -> Predictor:
    points, values = tested_points(study, tests), tested_responses(study, tests)
    return Predictor(
        {
            name: fit_surrogate(study, points, column)
            for name, column in zip(study.responses, values.T, strict=True)
        }
    )
