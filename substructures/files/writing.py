"""The one writer of CSV files."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from pydantic_core import to_json

_FORMULA_STARTS = ("=", "+", "-", "@")
_ROWS_AT_ONCE = 10_000


def write_csv(
    target: TextIO | str | Path, columns: Mapping[str, Any], units: Mapping[str, str] | None = None
) -> None:
    """Write equally long sequences under headings like "k1 (N/m)". Numbers keep every digit; NaN is left empty."""
    if len({len(column) for column in columns.values()}) > 1:
        raise ValueError("the columns differ in length")
    if isinstance(target, str | Path):
        with Path(target).open("w", encoding="utf-8", newline="") as file:
            return write_csv(file, columns, units)
    writer = csv.writer(target, lineterminator="\n")
    units = units or {}
    writer.writerow(as_text(f"{name} ({units[name]})" if units.get(name) else name) for name in columns)
    for start in range(0, max(map(len, columns.values()), default=0), _ROWS_AT_ONCE):
        block = [column[start : start + _ROWS_AT_ONCE] for column in columns.values()]
        if all(map(_is_all_numbers, block)):
            target.write(_rows_of_numbers(block))
        else:
            writer.writerows(zip(*map(_cells, block), strict=True))


def as_text(text: str) -> str:
    """The text on one line, behind an apostrophe if a spreadsheet would run it as a formula."""
    text = " ".join(text.splitlines())
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def _is_all_numbers(column: Any) -> bool:
    return isinstance(column, np.ndarray) and column.dtype.kind in "iuf" and bool(np.isfinite(column).all())


def _rows_of_numbers(block: list[Any]) -> str:
    """By way of JSON, whose writer finds a number's shortest digits several times faster than Python does."""
    rows = list(zip(*(column.tolist() for column in block), strict=True))
    return to_json(rows)[2:-2].replace(b"],[", b"\n").decode() + "\n"


def _cells(column: Any) -> list[Any]:
    if _is_all_numbers(column):
        return column.tolist()
    return [as_text(cell) if isinstance(cell, str) else cell if cell == cell else None for cell in column]
