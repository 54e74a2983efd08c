"""The one reader of text tables."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import mode

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .cells import (
    BOUNDARY,
    EMPTY_CELL,
    SPACE,
    Heading,
    begins_with_number,
    filled,
    folded,
    is_comment,
    split_cells,
    to_number,
)
from .layout import find_headings, find_separator, find_start
from .text import quoted, split_lines

type Array = NDArray[np.float64]

_SAMPLE_ROWS = 100
_BLOCK_CELLS = 20_000
_BLANK = ' \t,;|"\xa0\x1a'
_SWAP_MARKS = str.maketrans(",.", ".,")
_PLAIN_START = frozenset("0123456789-+.")
# A cell whose mark can only be a decimal one, unlike the mark in 1,250.
_SURELY_DECIMAL = r"(?<!\S)[-+\u2212]?(?![1-9]\d{{0,2}}[{0}]\d{{3}}(?!\S))\d*[{0}]\d[-+\deEdD]*(?!\S)"


@dataclass(frozen=True)
class Table:
    """Rows of cells, kept as text until a column is asked for, since the others may hold anything."""

    titles: list[str]
    headings: list[Heading]
    rows: list[str]
    line_numbers: Sequence[int]
    separator: str

    @property
    def width(self) -> int:
        return len(self.headings)

    @property
    def ends_short(self) -> bool:
        """Whether the last row has fewer cells than the one before, as when a series is wrapped into rows."""
        widths = [filled(row.split(BOUNDARY)) for row in self.rows[-2:]]
        return widths[-1] < widths[0]

    def has_numbers(self, column: int) -> bool:
        """False for a column of labels or an empty one, judging by its first cells."""
        cells = (row.split(BOUNDARY, column + 1)[column : column + 1] for row in self.rows[:_SAMPLE_ROWS])
        return any(begins_with_number(cell[0]) for cell in cells if cell)

    def where(self, keep: Callable[[Mapping[str, str]], bool]) -> Table:
        """`keep` is given each row's cells by heading, both in lower case."""
        names = [folded(heading.name) for heading in self.headings]
        cells = (dict(zip(names, map(folded, row.split(BOUNDARY)), strict=False)) for row in self.rows)
        kept = [index for index, row in enumerate(cells) if keep(row)]
        return replace(
            self, rows=[self.rows[at] for at in kept], line_numbers=[self.line_numbers[at] for at in kept]
        )

    def numbers(self, columns: Sequence[int]) -> Array:
        """The columns' finite values, with shape (rows, columns)."""
        return self._parse(0, len(self.rows), columns)

    def numbers_by_row(self) -> Array:
        """Every value in reading order. The last row may be short."""
        last = len(self.rows) - 1
        ending = self._parse(last, last + 1, range(filled(self.rows[last].split(BOUNDARY))))
        return np.append(self._parse(0, last, range(self.width)), ending)

    def _parse(self, start: int, stop: int, columns: Sequence[int]) -> Array:
        """Block by block, so that only a block with an odd cell is read cell by cell."""
        values = np.empty((stop - start, len(columns)))
        size = max(1, _BLOCK_CELLS // max(len(columns), self.width))
        for first in range(start, stop, size):
            rows = self.rows[first : min(first + size, stop)]
            block = self._parse_plain(rows, columns)
            if block is None:
                block = [self._parse_row(first + offset, columns) for offset in range(len(rows))]
            values[first - start : first - start + len(rows)] = block
        return values

    def _parse_plain(self, rows: list[str], columns: Sequence[int]) -> Array | None:
        if not all(map(str.strip, rows)):
            return None
        mark = self._decimal_mark
        readable = "\n".join(rows).translate(_SWAP_MARKS).split("\n") if mark == "," else rows
        try:
            values = np.loadtxt(readable, delimiter=BOUNDARY, usecols=columns, comments=None, ndmin=2)
        except ValueError:
            return None
        return values if mark and np.isfinite(values).all() else None

    def _parse_row(self, index: int, columns: Sequence[int]) -> list[float]:
        cells = self.rows[index].split(BOUNDARY) + [""] * self.width
        values = []
        try:
            for column in columns:
                values.append(_to_number(cells[column], self._decimal_mark))
        except InputError as error:
            column = columns[len(values)]
            name = quoted(self.headings[column].name) if self.headings[column].name else column + 1
            raise InputError(f"line {self.line_numbers[index]}, column {name}: {error}") from None
        return values

    @cached_property
    def _decimal_mark(self) -> str:
        """The point or the comma; empty if the file does not show which of them it uses."""
        text = "\n".join(self.rows)
        if "," in text and re.search(_SURELY_DECIMAL.format(","), text):
            return ","
        # Semicolons come from places where 1.250 may mean 1250.
        doubtful = self.separator == ";" and "." in text and not re.search(_SURELY_DECIMAL.format("."), text)
        return "" if doubtful else "."


def parse_table(text: str, names: Collection[str] = ()) -> Table:
    """The table in a text. Column `names`, where the caller expects some, help to find the header."""
    lines = split_lines(text)
    line_numbers = [
        number for number, line in enumerate(lines, 1) if line.strip(_BLANK) or line == EMPTY_CELL
    ]
    lines = [lines[number - 1] for number in line_numbers]
    header, start = find_start(lines, names)
    above = lines[header:start]

    line_numbers, rows = line_numbers[start:], lines[start:]
    comments = {index for index, row in enumerate(rows) if row[0] not in _PLAIN_START and is_comment(row)}
    if comments:
        line_numbers = [number for index, number in enumerate(line_numbers) if index not in comments]
        rows = [row for index, row in enumerate(rows) if index not in comments]
    if not rows:
        raise InputError("there are no rows of numbers below the header.")

    sample = rows[:: max(1, len(rows) // _SAMPLE_ROWS)]
    separator = find_separator(sample, above[0 if header is not None else -1] if above else "")
    rows = _mark_boundaries(rows, line_numbers, separator)
    width = max(filled(row.split(BOUNDARY)) or 1 for row in rows[:_SAMPLE_ROWS])
    headings = find_headings(above, separator, width, named=header is not None)
    # A last column may be empty, and still have a heading.
    headings = headings or find_headings(above, separator, rows[0].count(BOUNDARY) + 1, named=False)
    _check_widths(rows, line_numbers, len(headings) if header is not None else None, separator)
    return Table(lines[:start], headings or [Heading()] * width, rows, line_numbers, separator)


def _mark_boundaries(rows: list[str], line_numbers: Sequence[int], separator: str) -> list[str]:
    text = "\n".join(rows)
    if separator != SPACE and '"' not in text:
        return text.replace(separator, BOUNDARY).split("\n")
    marked = []
    try:
        for row in rows:
            marked.append(BOUNDARY.join(split_cells(row, separator)))
    except InputError as error:
        raise InputError(f"line {line_numbers[len(marked)]}: {error}") from None
    return marked


def _check_widths(rows: list[str], line_numbers: Sequence[int], named: int | None, separator: str) -> None:
    """Refuse rows whose cells would land in the wrong columns."""
    cells = np.array([row.count(BOUNDARY) + 1 for row in rows])
    if (cells == (named or cells[0])).all():
        return
    used = np.array([row.rstrip(BOUNDARY + SPACE).count(BOUNDARY) + 1 for row in rows])
    if named:
        expected = named
        wrong = (used > named) | ((cells > named) & (cells > cells.min()))
        wrong |= (used < named) & (separator == SPACE)
    else:
        expected = mode(used.tolist())
        wrong = (used != expected) & (cells != cells[used == expected][0])
        wrong[-1] &= used[-1] > expected
    if wrong.any():
        index = wrong.argmax()
        found = used[index] if used[index] != expected else cells[index]
        raise InputError(
            f"line {line_numbers[index]} has {found} cells where {expected} are expected: "
            f"{quoted(rows[index].replace(BOUNDARY, separator))}. Look for a missing or extra cell, or a "
            "separator inside a number. A line of remarks begins with #."
        )


def _to_number(cell: str, mark: str) -> float:
    other = {".": ",", ",": ".", "": "[.,]"}[mark].replace(".", r"\.")
    if re.fullmatch(rf"\s*[-+]?[1-9]\d{{0,2}}{other}\d{{3}}\s*", cell):
        raise InputError(
            f"{quoted(cell)} could have a decimal mark or a thousands separator. Save the file with commas "
            "between the cells, decimal points, and no thousands separators."
        )
    if mark == "," and "." in cell and re.fullmatch(r"[-+\d.,\seE]+", cell):
        raise InputError(
            f"{quoted(cell)} has a point, but the file has decimal commas. Use one decimal mark, and no "
            "thousands separator."
        )
    return to_number(cell.replace(",", ".") if mark == "," and cell.count(",") == 1 else cell)
