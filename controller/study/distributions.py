"""The distribution of an uncertain parameter, or the prior of a twin's."""

import math
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import model_validator

from .fields import Misplaced, Parsed, Section, lower_keys, parse_number, quantity
from .model_units import require_si, si_unit_of

_WAYS = {
    "uniform": [{"low", "high"}],
    "log-uniform": [{"low", "high"}],
    "normal": [{"mean", "sd"}, {"mean", "cov"}],
    "lognormal": [{"mean", "sd"}, {"mean", "cov"}, {"median", "log_sd"}],
}
_POSITIVE = {"log-uniform": ["low"], "lognormal": ["mean", "median", "high"]}
WITH_UNIT = ("low", "high", "mean", "sd", "median")
Number = Annotated[float, Parsed(float)]


class Distribution(Section):
    distribution: Literal["uniform", "log-uniform", "normal", "lognormal"]
    low: Number | None = None
    """The lower end; it truncates a normal or lognormal distribution."""
    high: Number | None = None
    """The upper end, likewise."""
    mean: Number | None = None
    """The mean before any truncation."""
    sd: Number | None = None
    """The standard deviation before any truncation."""
    cov: Annotated[float, quantity("", "positive")] | None = None
    """sd / mean, in place of `sd`."""
    median: Number | None = None
    """With `log_sd`, the other way to state a lognormal distribution."""
    log_sd: Annotated[float, quantity("", "positive")] | None = None
    """The standard deviation of the natural logarithm."""
    unit: str = ""
    """The SI unit. It follows from where the parameter stands, or for a script's, from its numbers' units."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        ways = _WAYS[self.distribution]
        stated = {key for key, value in self if value is not None} - {"distribution", "unit"}
        if not any(way <= stated <= way | {"low", "high"} for way in ways):
            order = list(type(self).model_fields)
            needs = ", or ".join(" and ".join(sorted(way, key=order.index)) for way in ways)
            raise ValueError(f"a {self.distribution} distribution takes {needs}")
        if self.low is not None and self.high is not None and self.low >= self.high:
            raise ValueError(f"low ({self.low:g}) must be below high ({self.high:g})")
        for key in ["sd", *_POSITIVE.get(self.distribution, []), *(["mean"] if self.cov else [])]:
            if key in stated and getattr(self, key) <= 0:
                raise Misplaced(key, "must be above zero")
        return self

    @cached_property
    def marginal(self) -> Any:
        """The frozen `scipy.stats` distribution."""
        from .marginals import marginal

        return marginal(self)

    @property
    def normal_form(self) -> tuple[float, float]:
        """The mean and standard deviation of the variable, or of its logarithm, before truncation."""
        if self.median is not None and self.log_sd is not None:
            return math.log(self.median), self.log_sd
        mean = self.mean or 0.0
        sd = self.sd or mean * (self.cov or 0.0)
        if self.distribution == "normal":
            return mean, sd
        log_variance = math.log1p((sd / mean) ** 2)
        return math.log(mean) - log_variance / 2, math.sqrt(log_variance)


def unit_for_script(table: Any, key: str) -> str:
    """That of a parameter which stands nowhere in the study: as stated, or else as its numbers are written."""
    written = lower_keys(table)
    numbers = [written[name] for name in WITH_UNIT if name in written]
    try:
        if "unit" in written:
            return require_si(written["unit"])
        units = [si_unit_of(each) if isinstance(each, str) else "" for each in numbers]
    except ValueError as error:
        raise Misplaced(key, str(error)) from None
    # A bare number would be SI here, where its author may well be thinking in the script's units.
    if any(units) and any(each and not isinstance(each, str) for each in numbers):
        raise Misplaced(key, "write a unit with every one of its numbers, or with none")
    return next(filter(None, units), "")


def in_unit(table: Any, unit: str | None, key: str) -> Any:
    """A distribution's table with its numbers in `unit`, which only the place of use can tell."""
    if not isinstance(table, dict):
        return table
    converted = lower_keys(table)
    if unit is None and "unit" not in converted:
        # Nothing uses it, which is reported once the names have been checked.
        return {"distribution": "uniform", "low": 0, "high": 1}
    if unit is not None:
        converted["unit"] = unit
    for name in WITH_UNIT:
        if name in converted:
            try:
                converted[name] = parse_number(converted[name], converted["unit"])
            except ValueError as error:
                raise Misplaced(f"{key}.{name}" if key else name, str(error)) from None
    return converted
