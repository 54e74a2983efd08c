"""The cells of a text table: separators, numbers and headings."""

import csv
import math
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from ..errors import InputError
from .text import quoted

# Stands between cells once a row is split, so that a quoted comma is an ordinary character.
# Regular expressions count it as white space.
BOUNDARY = "\x1f"
SPACE = " "
# How a spreadsheet writes an empty cell that is alone in its row.
EMPTY_CELL = '""'
SEPARATORS = (";", "\t", ",", "|")

NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eEdD][-+]?\d+)?"
_SPREADSHEET_ERROR = r"#(?:N/A|NV|[A-Z]+(?:/0)?[!?]|#{3,}(?=[,;\t]))"
_MISSING = re.compile(rf"{_SPREADSHEET_ERROR}|[-+]?(?:nan|inf|infinity)|n/?a|null|none|\?", re.IGNORECASE)
_NUMERIC = re.compile(r"[-+\u2212]?[.,]?\d[\d.,'\s]*(?:[eEdD][-+]?\d+)?")
_COMMENT = re.compile(rf"\s*(?!{_SPREADSHEET_ERROR})(?:#+|%+|//|!|```)")
_HEADING = re.compile(r"([^(\[]*)[(\[](.*)[)\]]")
_SPACED_HEADING = re.compile(r'"[^"]*"|[^\s(\[]*\s*(?:\(\S*\)|\([^)]*\)|\[[^\]]*\])|\S+')
_LONGEST_HEADING = 200


class Heading(NamedTuple):
    name: str = ""
    unit: str = ""


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def uncommented(line: str) -> str:
    marker = _COMMENT.match(line)
    return line[marker.end() :] if marker else line


def stands_for_number(cell: str) -> bool:
    """True of a number however it is spelt, and of what programs write for a missing one."""
    plain = unicodedata.normalize("NFKC", cell[:_LONGEST_HEADING])
    return bool(_NUMERIC.fullmatch(plain.strip("()-")) or _MISSING.fullmatch(plain))


def begins_with_number(cell: str) -> bool:
    """True of "2.5 kN" as well."""
    return any(map(stands_for_number, cell.split(maxsplit=1)[:1]))


def to_number(cell: str) -> float:
    """The finite number in a cell that has a decimal point."""
    plain = unicodedata.normalize("NFKC", cell[:_LONGEST_HEADING]).replace("\N{MINUS SIGN}", "-").strip()
    if not plain:
        raise InputError("the cell is empty. Fill it in, or remove the row.")
    if len(cell.strip()) < _LONGEST_HEADING and re.fullmatch(NUMBER, plain):
        value = float(plain.lower().replace("d", "e"))
        if math.isfinite(value):
            return value
    if _NUMERIC.fullmatch(plain) and re.search(r"[.,'\s]\d{3}(?!\d)", plain):
        raise InputError(f"{quoted(cell)} has a thousands separator. Save the numbers without one.")
    raise InputError(
        f"{quoted(cell)} is not a finite number. Cells hold bare numbers, units go in the heading, "
        "and a line of remarks begins with #."
    )


def split_cells(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split() if separator == SPACE else line.split(separator)
    try:
        line = line.replace("\t", SPACE).strip() if separator == SPACE else line.rstrip(SPACE)
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        raise InputError("a quotation mark is unmatched, or a cell holds a line break. Remove it.") from None


def split_headings(line: str, separator: str) -> list[str]:
    """Like `split_cells`, but "force (kN)" is one cell, and a title that cannot be split has none."""
    if separator == SPACE:
        cells = _SPACED_HEADING.findall(line) if len(line) < 100 * _LONGEST_HEADING else []
        return [cell.strip(' "') for cell in cells]
    try:
        return [cell.strip() for cell in split_cells(line, separator)]
    except InputError:
        return []


def to_heading(cell: str) -> Heading:
    """The name and the unit in "k1 (kN/m)" or "k1 [kN/m]"."""
    cell = unicodedata.normalize("NFKC", cell[:_LONGEST_HEADING]).strip().removeprefix("'")
    match = _HEADING.fullmatch(cell)
    return Heading(match[1].strip(), match[2].strip()) if match else Heading(cell)


def folded(name: str) -> str:
    """A name without what spreadsheets and people change: letter case, and how words are joined."""
    return re.sub(r"[\s_-]+", " ", name).strip().casefold()


def filled(cells: Sequence[str]) -> int:
    """The number of cells, not counting empty ones at the end."""
    return max((count for count, cell in enumerate(cells, 1) if cell.strip()), default=0)
