"""What study and rig files are made of: sections, quantities with units, and references to parameters."""

import difflib
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal, get_args, get_origin

import numpy as np
from pydantic import BaseModel, ConfigDict, model_validator
from pydantic_core import core_schema

from ...substructures.files.units import to_si

BELOW_ONE = 'must be below 1; write five percent as 0.05 or "5 %"'

Sign = Literal["any", "positive", "not negative"]
type Point = Mapping[str, Any]
"""Each uncertain parameter's value, or its values in several tests."""


class Misplaced(ValueError):
    """A fault at a key below the one that is being validated."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


def suggest(name: str, valid: Iterable[str]) -> str:
    choices = list(valid)
    nearest = difflib.get_close_matches(name, choices, n=1, cutoff=0.5)
    if nearest:
        return f"did you mean '{nearest[0]}'?"
    return f"choose from {', '.join(choices)}" if choices else "none is defined"


class Section(BaseModel):
    """A table of a file. Keys and fixed words may be in any letter case; an unknown key names the nearest."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, defer_build=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        known = {field.alias or name: field for name, field in cls.model_fields.items()}
        tidy = {}
        for written, value in table.items():
            key = written.lower().replace("-", "_")
            if key not in known:
                raise Misplaced(written, f"unknown key; {suggest(key, known)}")
            if key in tidy:
                raise Misplaced(written, "this key is given twice")
            is_word = isinstance(value, str) and _is_word(known[key].annotation)
            tidy[key] = value.strip().lower() if is_word else value
        return tidy


def lower_keys(table: Any) -> dict[str, Any]:
    """For a validator that sees a table before `Section` does. What is no table has no keys."""
    return {key.lower(): value for key, value in table.items()} if isinstance(table, dict) else {}


def _is_word(annotation: Any) -> bool:
    options = [annotation] if get_origin(annotation) is Literal else get_args(annotation)
    return bool(options) and all(get_origin(each) is Literal or each is type(None) for each in options)


@dataclass(frozen=True)
class Reference:
    """`"$name"`: an uncertain parameter, with what the place where it stands asks of it."""

    name: str
    unit: str
    sign: Sign = "any"


def check_sign(value: Any, sign: Sign) -> None:
    if sign == "positive" and np.any(np.less_equal(value, 0)):
        raise ValueError(f"must be above zero, not {np.min(value):g}")
    if sign == "not negative" and np.any(np.less(value, 0)):
        raise ValueError(f"must not be negative, but is {np.min(value):g}")


def parse_number(written: Any, unit: str, sign: Sign = "any") -> float:
    if isinstance(written, bool) or not isinstance(written, int | float | str):
        raise ValueError(f'expected a number, or text with a unit such as "1 {unit or "%"}"')
    if isinstance(written, str) and written.lstrip().startswith("$"):
        raise ValueError("an uncertain parameter can stand only in the structure, an emulator or the motion")
    value = to_si(written, unit) if isinstance(written, str) else float(written)
    if not math.isfinite(value):
        raise ValueError("must be a finite number")
    check_sign(value, sign)
    return value


def parse_value(written: Any, unit: str, sign: Sign = "any") -> float | Reference:
    if isinstance(written, Reference):
        return written
    if isinstance(written, str) and written.lstrip().startswith("$"):
        return Reference(written.strip()[1:], unit, sign)
    return parse_number(written, unit, sign)


@dataclass(frozen=True)
class Parsed:
    """Annotates a field that one function reads, and says how editors should see it."""

    parse: Callable[[Any], Any]
    types: tuple[str, ...] = ("number", "string")
    unit: str | None = None

    def __get_pydantic_core_schema__(self, *_: Any) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(self.parse)

    def __get_pydantic_json_schema__(self, *_: Any) -> dict[str, Any]:
        return {"type": list(self.types)} | ({} if self.unit is None else {"unit": self.unit})


def quantity(unit: str, sign: Sign = "any") -> Parsed:
    """For `Annotated[float, quantity("m")]`: a bare number in SI, or text with a unit of that dimension."""
    return Parsed(partial(parse_number, unit=unit, sign=sign), unit=unit)


def uncertain(unit: str, sign: Sign = "any") -> Parsed:
    """Like `quantity`, but `"$name"` may stand for the number."""
    return Parsed(partial(parse_value, unit=unit, sign=sign), unit=unit)


def as_list(written: Any) -> Any:
    return written if isinstance(written, list) else [written]


def to_plain(value: Any) -> Any:
    """The JSON form of a validated value, which validates to the same again."""
    if isinstance(value, Reference):
        return f"${value.name}"
    if isinstance(value, BaseModel):
        stated = ((name, getattr(value, name)) for name in type(value).model_fields)
        return {name: to_plain(each) for name, each in stated if each is not None}
    if isinstance(value, dict):
        return {key: to_plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [to_plain(each) for each in value]
    return value.tolist() if isinstance(value, np.ndarray) else value


def references(value: Any, key: str = "") -> Iterator[tuple[str, Reference]]:
    """Every `"$name"` below a value, with its key."""
    if isinstance(value, Reference):
        yield key, value
    elif isinstance(value, BaseModel):
        yield from references({name: getattr(value, name) for name in type(value).model_fields}, key)
    elif isinstance(value, dict):
        for name, each in value.items():
            yield from references(each, f"{key}.{name}" if key else name)
    elif isinstance(value, list | tuple):
        for index, each in enumerate(value):
            yield from references(each, f"{key}[{index + 1}]")


def resolve(value: Any, point: Point) -> Any:
    if isinstance(value, list):
        return [resolve(each, point) for each in value]
    return point[value.name] if isinstance(value, Reference) else value


Value = float | Reference

Length = Annotated[float, quantity("m", "positive")]
Velocity = Annotated[float, quantity("m/s", "positive")]
Force = Annotated[float, quantity("N", "positive")]
Mass = Annotated[float, quantity("kg", "not negative")]
Interval = Annotated[float, quantity("s", "positive")]
Duration = Annotated[float, quantity("s", "not negative")]
Angle = Annotated[float, quantity("rad")]
