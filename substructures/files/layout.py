"""Where a text table's data begin, what separates its cells, and what its columns are called."""

import re
from collections.abc import Collection, Sequence

from ..errors import InputError
from .cells import (
    EMPTY_CELL,
    SEPARATORS,
    SPACE,
    Heading,
    filled,
    folded,
    is_comment,
    split_headings,
    stands_for_number,
    to_heading,
    uncommented,
)
from .text import quoted
from .units import is_unit

MOST_TITLE_LINES = 200
_LONGEST_HEADER = 20_000
_TELLING_START = 2_000
_COMMA_DECIMAL = re.compile(r"[-+]?\d+(?:,\d+)?(?:[eE][-+]?\d+)?")


def find_start(lines: Sequence[str], names: Collection[str]) -> tuple[int | None, int]:
    """The index of the line that names the most of `names`, if any does, and that of the first data line."""
    top = lines[:MOST_TITLE_LINES]
    wanted = {folded(name) for name in names}
    scores = [_header_score(line, wanted) for line in top] if wanted else []
    if scores and max(scores)[0]:
        header = scores.index(max(scores))
        below = lines[header + 1 : header + 2]
        return header, header + (2 if below and not _has_number(below[0]) else 1)

    starts = [index for index, line in enumerate(top) if _is_data(line)]
    if not starts:
        raise InputError(f"no row of numbers was found in the first {MOST_TITLE_LINES} lines.")
    # "Channels,3" among the titles looks like data, but words follow it before any row of numbers alone.
    solid = next((index for index in starts if all(map(stands_for_number, _words(top[index])))), starts[0])
    while solid and (_is_data(top[solid - 1]) or is_comment(top[solid - 1])):
        solid -= 1
    return None, next(index for index in starts if index >= solid)


def find_separator(rows: Sequence[str], above: str) -> str:
    """What separates the cells of these sample rows; `above` is the line before them."""
    common = [mark for mark in SEPARATORS if 2 * sum(mark in row.strip(SPACE) for row in rows) > len(rows)]
    if "\t" in common and _tabs_only_align(rows):
        common.remove("\t")
    if "," in common and _commas_are_decimal(rows, above):
        common.remove(",")
    return next((mark for mark in common if mark in above), common[0] if common else SPACE)


def find_headings(above: Sequence[str], separator: str, width: int, named: bool) -> list[Heading]:
    """The headings in the last lines above the data: a row of names, perhaps with a row of units below.

    With `named`, the first of these lines is known to hold the names.
    """
    rows = [_fit(line, separator, width) for line in above[-2:]]
    if named and not rows[0]:
        rows[0] = split_headings(uncommented(above[0]), separator)
    if len(rows) == 2 and rows[0] and (units := _units(above[-1], separator, len(rows[0]))):
        return [_with_unit(to_heading(cell), unit) for cell, unit in zip(rows[0], units, strict=True)]
    if named and len(rows) == 2 and not is_comment(above[-1]):
        raise InputError(
            f"the row below the header, {quoted(above[-1])}, holds neither numbers nor known units. "
            "Correct or remove it."
        )
    return [to_heading(cell) for cell in rows[0 if named else -1]] if rows else []


def _words(line: str) -> list[str]:
    if line == EMPTY_CELL:
        return ["nan"]
    return re.findall(r'[^\s;,|"]+', line[:_TELLING_START])


def _has_number(line: str) -> bool:
    return not is_comment(line) and any(map(stands_for_number, _words(line)))


def _is_data(line: str) -> bool:
    """Half numbers is enough, so that a first row with a bad cell is refused and not skipped as a title."""
    words = _words(line)
    if is_comment(line) or not words or re.search(r"[^\W\d]\s*[=:]", line[:_TELLING_START]):
        return False
    return 2 * sum(map(stands_for_number, words)) >= len(words)


def _header_score(line: str, wanted: set[str]) -> tuple[int, bool, int]:
    """Titles and comments may mention the names too: the header is a plain line with little else in it."""
    splits = [split_headings(uncommented(line[:_LONGEST_HEADER]), mark) for mark in (*SEPARATORS, SPACE)]
    return max(
        (
            len(wanted & {folded(to_heading(cell).name) for cell in cells}),
            not is_comment(line),
            -filled(cells),
        )
        for cells in splits
    )


def _tabs_only_align(rows: Sequence[str]) -> bool:
    ragged = len({row.count("\t") for row in rows}) > 1 and len({len(row.split()) for row in rows}) == 1
    return ragged or not any("\t" in row.strip() for row in rows)


def _commas_are_decimal(rows: Sequence[str], above: str) -> bool:
    """Tells "0,02 -0,31" and a single column of "0,0063" from whole numbers between commas."""
    words = [word for row in rows for word in row.split()]
    if not all(map(_COMMA_DECIMAL.fullmatch, words)):
        return False
    if len(words) > len(rows) or any(re.search(r"^-0,|,0\d|^[^,]*$", word) for word in words):
        return True
    return len(split_headings(above, SPACE)) == 1 and "," not in above


def _fit(line: str, separator: str, width: int) -> list[str]:
    """The line's cells, split in whichever way gives one to each column; none if no way does."""
    bare = uncommented(line)
    splits = [split_headings(text, mark) for mark in (separator, *SEPARATORS) for text in (bare, line)]
    if separator == SPACE or separator not in line:
        splits = [split_headings(bare, SPACE), re.split(r"\s{2,}", bare.strip()), *splits]
    return next((cells[:width] for cells in splits if filled(cells) == width), [])


def _units(line: str, separator: str, width: int) -> list[str]:
    """The cells of a row of units, some of which may be empty; none if the line is something else."""
    for text in (line, uncommented(line)):
        units = [re.sub(r"^\((.*)\)$|^\[(.*)\]$", r"\1\2", cell) for cell in split_headings(text, separator)]
        aligned = len(units) == width or (len(units) > width and filled(units) <= width)
        if aligned and any(units) and all(map(is_unit, units)):
            return units[:width]
    return []


def _with_unit(heading: Heading, unit: str) -> Heading:
    if heading.unit and unit == "-":
        return heading
    if heading.unit and unit and folded(heading.unit) != folded(unit):
        raise InputError(
            f"column {quoted(heading.name)} has the unit {quoted(heading.unit)} in its heading "
            f"and {quoted(unit)} below it. Keep one."
        )
    return Heading(heading.name, heading.unit or unit)
