"""Named columns of numbers: points files and imported tests."""

import logging
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

import numpy as np

from ..errors import InputError
from .cells import folded
from .table import Array, Table, parse_table
from .text import blaming, decode, listed, quoted, read_bytes
from .units import unit_factor


def read_columns(
    path: str | Path,
    units: Mapping[str, str],
    optional: Collection[str] = (),
    ignore_others: bool = False,
    keep: Callable[[Mapping[str, str]], bool] | None = None,
) -> dict[str, Array]:
    """The columns that `units` names, each in the SI unit given there, in the file's order.

    Names in `optional` may be absent. Another column of numbers is refused if it could be an absent one
    misspelt, and otherwise passed over with a logged warning; `ignore_others` does neither.
    `keep` picks rows by their cells.
    """
    with blaming(path):
        table = parse_table(decode(read_bytes(path, "table")), units)
        table = table if keep is None else table.where(keep)
        found = _match_names(table, units)
        absent = [name for name in units if name not in found]
        if missing := [name for name in absent if name not in optional] or (not found and absent):
            raise InputError(f"there is no column named {listed(missing, ' or ')}. {_describe_header(table)}")
        others = [] if ignore_others else _other_numeric_columns(table, found.values())
        if others and absent:
            raise InputError(
                f"unknown column {listed(others)}. Rename it to {listed(absent, ' or ')}, or remove it."
            )
        values = table.numbers(list(found.values()))
        columns = {
            name: _converted(column, name, table.headings[index].unit, units[name])
            for (name, index), column in zip(found.items(), values.T, strict=True)
        }
    if others:
        logging.getLogger(__name__).warning("%s: ignoring the unknown column %s.", path, listed(others))
    return columns


def _match_names(table: Table, names: Collection[str]) -> dict[str, int]:
    found: dict[str, int] = {}
    for index, (heading, _) in enumerate(table.headings):
        alike = [name for name in names if folded(name) == folded(heading)]
        matches = [heading] if heading in names else alike
        if len(matches) > 1:
            raise InputError(
                f"column {quoted(heading)} could be {listed(matches, ' or ')}. Spell it exactly."
            )
        if matches and found.setdefault(matches[0], index) != index:
            raise InputError(f"two columns are named {quoted(matches[0])}. Remove one.")
    return found


def _other_numeric_columns(table: Table, used: Collection[int]) -> list[str]:
    named = [(index, name) for index, (name, _) in enumerate(table.headings) if name and index not in used]
    return [name for index, name in named if table.has_numbers(index)]


def _converted(values: Array, name: str, unit_text: str, unit: str) -> Array:
    with blaming(f"column {quoted(name)}"), np.errstate(over="ignore"):
        converted = values * (unit_factor(unit_text, unit) if unit_text else 1.0)
        if not np.isfinite(converted).all():
            raise InputError("a number is too large.")
    return converted


def _describe_header(table: Table) -> str:
    names = [name for name, _ in table.headings if name]
    return f"The header has {listed(names)}." if names else "Put a row of column names above the numbers."
