"""Sampled signals from a text table, a MATLAB file or a JSON file, in one form."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..errors import InputError
from .cells import NUMBER, folded, stands_for_number, to_heading
from .matlab import is_matlab, matlab_shapes, matlab_variable
from .table import Array, Table, parse_table
from .text import blaming, decode, quoted, shortened
from .units import converts, unit_factor

MOST_SERIES = 1_000
# A text table of a few long rows has a signal in each row.
_MOST_SERIES_IN_ROWS = 4
_FEWEST_SAMPLES_IN_ROWS = 20
_TIME_NAME = re.compile(
    r"t|((elapsed|running|test) )?times?( ?(s|sec|stamp))?|sec(ond)?s?|zeit|temps|t(i?empo)"
)


@dataclass(frozen=True, eq=False)
class Series:
    """One signal, in the file's own unit. Its values are parsed when first asked for."""

    name: str
    unit: str
    load: Callable[[], Array]
    line_numbers: Sequence[int] = ()

    @cached_property
    def values(self) -> Array:
        values = self.load()
        if not np.isfinite(values).all():
            raise InputError(f"{self.place(int(np.isfinite(values).argmin()))} is not a finite number.")
        return values

    @property
    def is_time(self) -> bool:
        return self.measures("s") or bool(_TIME_NAME.fullmatch(folded(self.name)))

    def measures(self, si_unit: str) -> bool:
        return converts(self.unit, si_unit)

    def place(self, index: int) -> str:
        return f"line {self.line_numbers[index]}" if self.line_numbers else f"sample {index + 1}"


@dataclass(frozen=True)
class Signals:
    """A file's series, the remarks above them, and the text table that they came from, if any."""

    series: list[Series]
    remarks: list[str] = field(default_factory=list)
    table: Table | None = None


def parse_signals(content: bytes) -> Signals:
    if is_matlab(content):
        return _from_matlab(content)
    text = decode(content)
    if re.match(r'(?:\s*(?://|```).*\n)?\s*(\{\s*["/]|\[\s*[-\d\[{])', text):
        return _from_json(text)
    return _from_table(parse_table(text))


def choose(names: Sequence[str], wanted: str | int, what: str) -> int:
    """The index of the name that the user means: by the name, its first word, or its number from 1."""
    key = folded(str(wanted))
    if key.isdecimal() and len(key) < 9 and 1 <= int(key) <= len(names) and key not in names:
        return int(key) - 1
    for matches in (
        [name == str(wanted) for name in names],
        [folded(name) == key for name in names],
        [folded(name).split(" ")[0] == key for name in names],
    ):
        if sum(matches) == 1:
            return matches.index(True)
    raise InputError(f"{quoted(str(wanted))} does not pick one {what}. The file has {menu(names)}.")


def menu(names: Sequence[str]) -> str:
    return shortened(
        [f"{number}: {quoted(name) if name else 'unnamed'}" for number, name in enumerate(names, 1)]
    )


def settle_unit(stated: str, given: str | None, si_unit: str, option: str) -> float:
    """The factor to SI, from the unit that the file states or the one that the user gives with `option`."""
    if not stated and not given:
        raise InputError(f"the file does not state its units. Give them with {option}.")
    with blaming(option if given else "the unit in the file"):
        factor = unit_factor(given or stated, si_unit)
    if given and converts(stated, si_unit) and unit_factor(stated, si_unit) != factor:
        raise InputError(
            f"the file says that its units are {quoted(stated)}, not {quoted(given)}. Leave out {option}."
        )
    return factor


def _from_table(table: Table) -> Signals:
    if (
        len(table.rows) <= _MOST_SERIES_IN_ROWS
        and table.width > _FEWEST_SAMPLES_IN_ROWS
        and not table.ends_short
    ):
        return Signals(_from_array("", table.numbers(range(table.width))), table.titles, table)
    _check_count(table.width)
    series = [
        Series(name, unit.strip("-"), lambda column=column: table.numbers([column])[:, 0], table.line_numbers)
        for column, (name, unit) in enumerate(table.headings)
        if table.has_numbers(column)
    ]
    return Signals(series, table.titles, table)


def _from_matlab(content: bytes) -> Signals:
    every = matlab_shapes(content)
    shapes = {name: shape for name, shape in every.items() if min(shape) and max(shape) > 1}
    steps = [name for name, shape in every.items() if name.lower() == "dt" and shape == (1, 1)]
    _check_count(sum(map(min, shapes.values())))

    def load(name: str, index: int) -> Array:
        return _in_rows(matlab_variable(content, name))[index]

    return Signals(
        [
            Series(_part_name(name, index, min(shape)), "", partial(load, name, index))
            for name, shape in shapes.items()
            for index in range(min(shape))
        ],
        [f"dt: {matlab_variable(content, name).item()!r}" for name in steps],
    )


def _from_json(text: str) -> Signals:
    """Lists of numbers or of rows, by key. "force units" gives the unit of "force"; "dt" is a remark."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"this is not valid JSON ({error}).") from None
    entries: dict[str, Any] = document if isinstance(document, dict) else {"": document}
    words = {folded(key): value for key, value in entries.items() if isinstance(value, str)}
    series = []
    for key, value in entries.items():
        if isinstance(value, list) and not all(map(_is_label, value)):
            name, unit = to_heading(key)
            unit = unit or words.get(f"{folded(name)} units") or words.get(f"{folded(name)} unit", "")
            series += _from_array(name, _json_array(key, value), unit)
    if "dt" in entries and not re.match(NUMBER, str(entries["dt"])):
        raise InputError(f'"dt" must be a number of seconds, not {quoted(str(entries["dt"]))}.')
    remarks = [f"{key}: {value}" for key, value in entries.items() if isinstance(value, str | int | float)]
    return Signals(series, remarks)


def _is_label(item: Any) -> bool:
    return isinstance(item, str) and not stands_for_number(item)


def _json_array(key: str, value: list[Any]) -> Array:
    try:
        array = np.array(value, dtype=float)
    except ValueError, TypeError, OverflowError:
        array = None
    if array is None or array.ndim > 2:
        raise InputError(f"{quoted(key)} must be a list of numbers, or of equally long rows of numbers.")
    return array


def _from_array(name: str, array: Array, unit: str = "") -> list[Series]:
    rows = _in_rows(array)
    _check_count(len(rows))
    return [Series(_part_name(name, index, len(rows)), unit, row.copy) for index, row in enumerate(rows)]


def _part_name(name: str, index: int, parts: int) -> str:
    return f"{name}:{index + 1}" if name and parts > 1 else name


def _in_rows(array: Array) -> Array:
    """The array with a signal in each row: signals have more samples than there are signals."""
    array = np.atleast_2d(array)
    return array if array.shape[1] > array.shape[0] else array.T


def _check_count(count: int) -> None:
    if count > MOST_SERIES:
        raise InputError(f"the file has {count:,} series; the limit is {MOST_SERIES:,}.")
