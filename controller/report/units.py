"""Numbers in the units that people use. Without numpy, so that `status` stays quick."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from ...substructures.files import readable_unit

type Estimate = Mapping[str, Any]
"""A `value`, with the `low` and `high` ends of its interval."""

MISSING = "\N{EN DASH}"
_LARGEST_DRIFT = 0.2


@dataclass(frozen=True)
class Unit:
    label: str = ""
    size: float = 1.0
    digits: int = 3

    @classmethod
    def fitting(cls, si_unit: str, largest: float) -> Self:
        return cls(*readable_unit(si_unit, largest))

    def number(self, value: float | None) -> str:
        return self.numbers(value)[0]

    def amount(self, value: float | None) -> str:
        number = self.number(value)
        return number if number == MISSING else self.labelled(number)

    def roughly(self, value: float) -> str:
        return replace(self, digits=2).amount(value)

    def stated(self, value: float) -> str:
        """A number that someone chose, such as a limit: in full, and without trailing zeros."""
        return self.labelled(f"{value / self.size:.6g}")

    def span(self, low: float, high: float) -> str:
        return " to ".join(self.numbers(low, high))

    def parts(self, estimate: Estimate) -> tuple[str, str]:
        """Such as ("46.0 mm", "43.5 to 48.3")."""
        value, low, high = self.numbers(estimate["value"], estimate["low"], estimate["high"])
        return self.labelled(value), f"{low} to {high}"

    def interval(self, estimate: Estimate) -> str:
        return "{} ({})".format(*self.parts(estimate))

    def title(self, name: str) -> str:
        return f"{name} ({self.label})" if self.label else name

    def labelled(self, number: str) -> str:
        return f"{number} {self.label}" if self.label not in ("", "%") else number + self.label

    def numbers(self, *values: float | None) -> list[str]:
        """All to one decimal place, which is finer if they would otherwise look alike."""
        scaled = [math.nan if each is None else each / self.size for each in values]
        finite = [each for each in scaled if math.isfinite(each)]
        largest = max(map(abs, finite), default=0.0)
        if not 1e-4 <= largest < 1e7:
            form = f".{self.digits}g"
        else:
            places = self.digits - 1 - math.floor(math.log10(float(f"{largest:.{self.digits}g}")))
            places += 0 < max(finite) - min(finite) < 2 * 10.0**-places
            form = f"z.{max(places, 0)}f"
        return [format(each, form) if math.isfinite(each) else MISSING for each in scaled]


class _Percent(Unit):
    """Each number has its own decimals, so that a small probability does not read as none."""

    def numbers(self, *values: float | None) -> list[str]:
        return [self._percent(each) for each in values]

    def _percent(self, share: float | None) -> str:
        if share is None or not math.isfinite(share):
            return MISSING
        nearest_end = min(abs(share), abs(1 - share))
        places = 2 if nearest_end < 0.00095 else abs(share) < 0.0995 or nearest_end < 0.0095
        return f"{100 * share:z.{0 if nearest_end < 5e-5 else places:d}f}"


PERCENT = _Percent("%", 0.01)


def percent(share: float) -> str:
    return "under 0.01%" if 0 < share < 5e-5 else PERCENT.amount(share)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def campaign_units(status: Mapping[str, Any]) -> dict[str, Unit]:
    """One unit for each parameter and response, throughout."""
    tests = [*status["tests"], *status["pending"]] or [*status["shakedowns"], *status["withdrawn"]]
    units = {}
    for name, si_unit in status["units"].items():
        is_response = name in status["response_names"]
        values = (test["responses" if is_response else "parameters"].get(name) or 0.0 for test in tests)
        largest = max(filter(math.isfinite, map(abs, values)), default=0.0)
        is_drift = is_response and not si_unit and largest < _LARGEST_DRIFT
        units[name] = Unit("%", 0.01) if is_drift else Unit.fitting(si_unit, largest)
    return units
