"""Quantities as people type them, converted to SI."""

import itertools
import math
import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from ..errors import InputError
from .unit_definitions import DEFINITIONS, GRAVITY, READABLE, SECOND_MEANINGS

__all__ = ["GRAVITY", "converts", "is_unit", "readable_unit", "split_quantity", "to_si", "unit_factor"]

_LONGEST = 80
_MOST_WORDS = 6
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_QUANTITY = re.compile(rf"({_NUMBER})(?:\s*/\s*({_NUMBER}))?\s*(.*)", re.DOTALL)
_WORD = re.compile(r"[^\W\d]+")
_POWER = r"(?:\^-?\d(?:\.\d+)?)?"
# One digit to a power and one level of brackets: pint would set out to evaluate m^9^9^9.
_FACTOR = rf"(?:{_WORD.pattern}{_POWER}|\({_WORD.pattern}{_POWER}(?:[*/]{_WORD.pattern}{_POWER})*\){_POWER})"
_EXPRESSION = re.compile(rf"{_FACTOR}(?:[*/]{_FACTOR})*")
_RESPELLINGS = (
    (r"^-?$|^1$|^dimensionless$", "one"),
    (r"^1?\s*/", "one/"),
    (r"%", "percent"),
    (r"°", "deg"),
    (r"\*\*", "^"),
    (r"\^\s*\((-?[\d.]+)\)", r"^\1"),
    (r"\s*([*/^])\s*", r"\1"),
    (r"(?<=[^\W\d])(?=-?\d)", "^"),
    (r"(?<=[\w)])(?:\s*[-·⋅.]\s*|\s+)(?=[^\W\d]|\()", "*"),
)


def to_si(text: str, unit: str) -> float:
    """The value of a quantity such as "500 kN/m" in `unit`. A bare number is in `unit` already."""
    number, unit_text = split_quantity(text)
    value = number * unit_factor(unit_text, unit) if unit_text else number
    if not math.isfinite(value):
        raise InputError(f'"{text}" is too large a number.')
    return value


def split_quantity(text: str) -> tuple[float, str]:
    """The number and the unit's text: (500.0, "kN/m"). The number may be a fraction, as in "1/1024 s"."""
    if len(text) > _LONGEST:
        raise InputError(f'"{text[:20]}..." is too long to be a number with a unit.')
    match = _QUANTITY.fullmatch(text.replace("\N{MINUS SIGN}", "-").strip())
    if not match:
        raise InputError(f'"{text}" does not begin with a number. Write a quantity like "2.5 kN".')
    number, divisor, unit_text = match.groups()
    if re.match(r"[,'\u2019]\d", unit_text) or re.match(r"\d{3}", unit_text):
        raise InputError(
            f'"{text}" has a decimal comma or a thousands separator. '
            "Write the number with a decimal point and no separator, like 1250.5."
        )
    if divisor and float(divisor) == 0:
        raise InputError(f'"{text}" divides by zero.')
    return float(number) / float(divisor or 1), unit_text


@lru_cache(maxsize=256)
def unit_factor(unit_text: str, unit: str) -> float:
    """How many of `unit` make one `unit_text`: 1000.0 for ("kN/m", "N/m"). A ratio's `unit` is ""."""
    if unit_text == unit:
        return 1.0
    for given, wanted in itertools.product(_meanings(unit_text), _meanings(unit)):
        if given.dimensionality == wanted.dimensionality:
            # Fifteen digits drop the round-off of chained factors, so that a kN/mm is exactly 1e6 N/m.
            return float(f"{_registry().convert(1.0, given, wanted):.15g}")
    needed = f"a unit like {unit}" if unit not in ("", "1") else "a plain number or a percentage"
    raise InputError(f'"{unit_text}" has the wrong dimension: {needed} is needed here.')


def converts(unit_text: str, unit: str) -> bool:
    """Whether the text spells a unit with the dimension of `unit`."""
    try:
        return bool(unit_text and unit_factor(unit_text, unit))
    except InputError:
        return False


def is_unit(text: str) -> bool:
    """Whether the text spells a unit of any dimension."""
    try:
        return bool(list(_meanings(text)))
    except InputError:
        return False


def readable_unit(si_unit: str, typical_value: float) -> tuple[str, float]:
    """The unit that an engineer would show, and its size in SI: display `value / factor`."""
    choices = list(READABLE.get(re.sub(r"[\s*^]", "", si_unit), {si_unit: 1.0}).items())
    # People say 1500 kN and 1500 kN/m, so the largest units start later.
    fitting = [
        (label, size) for label, size in choices if size * (10 if size == 1e6 else 1) <= abs(typical_value)
    ]
    return fitting[-1] if fitting else choices[0]


def _meanings(unit_text: str) -> Iterator[Any]:
    """Each pint unit that the text could mean, likeliest first."""
    expression = unicodedata.normalize("NFKC", unit_text[:_LONGEST]).replace("\N{MINUS SIGN}", "-").strip()
    for pattern, replacement in _RESPELLINGS:
        expression = re.sub(pattern, replacement, expression)
    words = _WORD.findall(expression)
    if len(unit_text) > _LONGEST or len(words) > _MOST_WORDS or not _EXPRESSION.fullmatch(expression):
        raise InputError(f'"{unit_text[:_LONGEST]}" is not a unit. Write one like "kN/m" or "m/s^2".')
    names = [_defined_name(word) for word in words]
    options = [[name, SECOND_MEANINGS[name]] if name in SECOND_MEANINGS else [name] for name in names]
    for chosen in itertools.product(*options):
        yield _registry().parse_units(_WORD.sub("{}", expression).format(*chosen))


def _defined_name(word: str) -> str:
    spellings = _spellings()
    if word in spellings:
        return spellings[word]
    if word.lower() in ("ton", "tons", "tonf"):
        raise InputError(f'"{word}" is ambiguous. Write "t" for 1000 kg, or use kg, lb, kN or kip.')
    alike = [spelling for spelling in spellings if spelling.lower() == word.lower()]
    if len({spellings[spelling] for spelling in alike}) == 1:
        return spellings[alike[0]]
    if alike:
        raise InputError(f'"{word}" is ambiguous. Write {" or ".join(alike)}.')
    raise InputError(f'"{word}" is not a known unit. Use units such as mm, in, kN, kip, kg, t, s, Hz or g.')


@cache
def _spellings() -> dict[str, str]:
    definitions = [line.split(" = ") for line in DEFINITIONS]
    return {spelling: name for name, _, *aliases in definitions for spelling in (name, *aliases[1:])}


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry(DEFINITIONS)  # pyright: ignore[reportArgumentType]
