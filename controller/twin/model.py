"""Laws whose parameters have priors, seen as a function on the unit cube."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from ...emulators.compiling import Array
from ...emulators.laws import Law
from ..study.distributions import Distribution

type Table = dict[str, Any]
"""A law as a study's `twin` states it, in SI: a prior is a distribution's table."""

_REACH = 6.0  # standard deviations to either side of a normal prior


@dataclass(frozen=True)
class _Prior:
    """Flat or normal between two ends, in the parameter or in its logarithm."""

    logarithmic: bool
    low: float
    high: float
    centre: float
    spread: float = math.inf

    @classmethod
    def read(cls, table: Table) -> _Prior:
        logarithmic = table["distribution"].startswith("log")
        low, high = table.get("low", -math.inf), table.get("high", math.inf)
        if logarithmic:
            low, high = math.log(low) if low > 0 else -math.inf, math.log(high)
        if table["distribution"].endswith("uniform"):
            return cls(logarithmic, low, high, (low + high) / 2)
        centre, spread = Distribution.model_validate(table).normal_form
        nearest = min(max(centre, low), high)
        ends = max(low, nearest - _REACH * spread), min(high, nearest + _REACH * spread)
        return cls(logarithmic, *ends, centre, spread)


def _priors_of(table: Table) -> Iterator[tuple[str, Table]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield key, value
        elif isinstance(value, list):
            yield from ((f"{key}[{i}]", each) for i, each in enumerate(value, 1) if isinstance(each, dict))


def _filled(value: Any, numbers: Iterator[Any]) -> Any:
    if isinstance(value, list):
        return [_filled(each, numbers) for each in value]
    return next(numbers) if isinstance(value, dict) else value


class Model:
    """A point has one coordinate from 0 to 1 for each prior, in which that prior is flat or normal."""

    def __init__(self, tables: Sequence[Table]) -> None:
        self.tables = list(tables)
        found = [list(_priors_of(table)) for table in tables]
        self.places = [slice(*ends) for ends in pairwise([0, *accumulate(map(len, found))])]
        self.names = [
            f"{index + 1}.{key}" if len(tables) > 1 else key
            for index, priors in enumerate(found)
            for key, _ in priors
        ]
        priors = [_Prior.read(table) for each in found for _, table in each]
        self._logarithmic = np.array([prior.logarithmic for prior in priors], dtype=bool)
        self._low = np.array([prior.low for prior in priors])
        self._span = np.array([prior.high for prior in priors]) - self._low
        self.centre = (np.array([prior.centre for prior in priors]) - self._low) / self._span
        self.precision = (self._span / np.array([prior.spread for prior in priors])) ** 2

    def __len__(self) -> int:
        return len(self.names)

    def values(self, points: Array) -> Array:
        """The parameters in SI."""
        values = self._low + points * self._span
        return np.exp(values, out=values, where=self._logarithmic)

    def point(self, values: Sequence[float] | Array) -> Array:
        """The inverse of `values`, or the nearest point within the priors."""
        plain = np.array(values, dtype=float)
        np.log(plain.clip(1e-300), out=plain, where=self._logarithmic)
        return ((plain - self._low) / self._span).clip(0.0, 1.0)

    def laws(self, points: Array) -> list[Law]:
        """At one point, or with a lane for each row of `points`."""
        values = self.values(points)
        numbers = iter(values.tolist() if values.ndim == 1 else values.T)
        return [Law(table["law"], _parameters(table, numbers), table.get("along")) for table in self.tables]

    def penalty(self, points: Array) -> Array:
        """Minus twice the log prior."""
        return (points - self.centre) ** 2 @ self.precision


def _parameters(table: Mapping[str, Any], numbers: Iterator[Any]) -> dict[str, Any]:
    return {key: _filled(value, numbers) for key, value in table.items() if key not in ("law", "along")}
