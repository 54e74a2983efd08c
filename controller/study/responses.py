"""What a study measures in each test, and what was observed on the real structure."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationInfo, model_validator

from .fields import Length, Misplaced, Parsed, Section, parse_number
from .loading import locate
from .structure import Between

_UNITS = {
    "displacement": "m",
    "deformation": "m",
    "drift": "m",
    "acceleration": "m/s^2",
    "force": "N",
    "energy": "J",
    "velocity": "m/s",
    "moment": "N*m",
    "stress": "Pa",
    "ratio": "",
}
MOST_OBSERVED_SAMPLES = 100_000
Written = Annotated[Any, Parsed(lambda written: written)]


class Response(Section):
    peak: Literal["displacement", "deformation", "drift", "acceleration", "force"] | None = None
    """The largest magnitude. Displacement is relative to the ground, acceleration absolute."""
    residual: Literal["displacement", "deformation", "drift"] | None = None
    """The magnitude that is left after free vibration."""
    dissipated: Literal["energy"] | None = None
    """The work done on a specimen."""
    returned: (
        Literal["displacement", "velocity", "acceleration", "force", "moment", "stress", "energy", "ratio"]
        | None
    ) = None
    """The kind of quantity that an OpenSees script returns under this name. Its largest magnitude is taken."""
    of: int | str | None = None
    """A node; for drift, a storey; for deformation, force and energy, a specimen."""
    between: Between | None = None
    """In place of `of`, for deformation and drift: two nodes."""
    channel: Annotated[int, Field(ge=1)] | None = None
    """Which channel of a specimen that has several."""
    height: Length | None = None
    """Makes a drift a ratio, by dividing by it."""
    limit: Written = None
    """Reports give the probability of exceeding this."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(kind is not None for kind in (self.peak, self.residual, self.dissipated, self.returned)) != 1:
            raise ValueError(
                'give one of peak, residual, dissipated and returned, as in { peak = "displacement", of = 1 }'
            )
        if self.returned and (self.of is not None or self.between or self.channel):
            raise ValueError("what a script returns takes no `of`, `between` or `channel`")
        if not self.returned and (self.of is None) == (self.between is None):
            raise ValueError("give one of `of` and `between`")
        if self.between and self.quantity not in ("deformation", "drift"):
            raise Misplaced("between", "only a deformation or a drift lies between nodes; use `of`")
        of_specimen = self.quantity in ("deformation", "force", "energy")
        if self.of is not None and isinstance(self.of, str) != of_specimen:
            raise Misplaced(
                "of", f"{self.quantity} needs {'a specimen name' if of_specimen else 'a node number'}"
            )
        if isinstance(self.of, int) and self.of < 1:
            raise Misplaced("of", "nodes count from 1")
        if self.height and self.quantity != "drift":
            raise Misplaced("height", "only a drift takes a height")
        if self.limit is None:
            return self
        return self.model_copy(update={"limit": _number(self.limit, self.unit, "limit")})

    @property
    def quantity(self) -> str:
        return self.peak or self.residual or self.returned or "energy"

    @property
    def unit(self) -> str:
        return "" if self.height else _UNITS[self.quantity]

    @property
    def sign(self) -> Literal["any", "not negative"]:
        return "any" if self.dissipated else "not negative"

    @property
    def least(self) -> float:
        """A surrogate may dip below zero, but a magnitude cannot."""
        return -np.inf if self.dissipated else 0.0


class Observation(Section):
    """A response as measured on the real structure: its value, or its whole history."""

    value: Written = None
    sd: Written = None
    """The measurement's standard deviation. For a history it may be left out, and is then inferred."""
    file: str | None = None
    """In place of `value`: a table with the columns `time` and `value`, the signed history of that quantity."""
    times: list[float] | None = None
    """With `values`, in place of `file`."""
    values: list[Written] | None = None

    def in_unit(self, response: Response, info: ValidationInfo) -> Self:
        """With its numbers in the response's unit, and its file read."""
        unit = response.unit
        sd = None if self.sd is None else _number(self.sd, unit, "sd", "positive")
        if sum(way is not None for way in (self.value, self.file, self.values)) != 1:
            raise ValueError("give one of value, file and values")
        if self.value is not None:
            if sd is None:
                raise Misplaced("sd", "a value needs its standard deviation; add it")
            value = _number(self.value, unit, "value", response.sign)
            return self.model_copy(update={"value": value, "sd": sd})
        if self.file is not None:
            from ...substructures.files.columns import read_columns

            table = read_columns(locate(self.file, info), {"time": "s", "value": unit})
            times, values = table["time"].tolist(), table["value"].tolist()
        else:
            times, values = self.times or [], [_number(each, unit, "values") for each in self.values or []]
        if (
            not 2 <= len(times) == len(values) <= MOST_OBSERVED_SAMPLES
            or times[0] < 0
            or np.any(np.diff(times) <= 0)
        ):
            raise ValueError(
                f"a history needs 2 to {MOST_OBSERVED_SAMPLES:,} rising times from 0 on, each with a value"
            )
        return self.model_copy(update={"times": times, "values": values, "sd": sd, "file": None})


def _number(written: Any, unit: str, key: str, sign: Any = "any") -> float:
    try:
        return parse_number(written, unit, sign)
    except ValueError as error:
        raise Misplaced(key, str(error)) from None
