"""Mass, damping and stiffness matrices from text, MATLAB and Matrix Market files."""

import io
import re
from pathlib import Path

import numpy as np

from ..errors import InputError
from .matlab import is_matlab, matlab_shapes, matlab_variable, real_array
from .table import Array, parse_table
from .text import blaming, decode, listed, quoted, read_bytes, split_lines

MOST_ROWS = 5_000


def read_matrix(path: str | Path, variable: str | None = None) -> Array:
    """A dense square matrix, in the file's own units. `variable` picks one of several in a MATLAB file."""
    with blaming(path):
        content = read_bytes(path, "matrix file")
        if is_matlab(content):
            matrix = _from_matlab(content, variable)
        elif variable:
            raise InputError(f"only a MATLAB file has variables. Remove the variable {quoted(variable)}.")
        else:
            text = decode(content)
            is_market = re.match(r"\s*%%MatrixMarket", text, re.IGNORECASE)
            matrix = _from_market(text.lstrip()) if is_market else _from_table(text)
        _check_shape(*matrix.shape)
        if not np.isfinite(matrix).all():
            row, column = np.argwhere(~np.isfinite(matrix))[0] + 1
            raise InputError(f"the entry in row {row}, column {column} is not a finite number.")
    return matrix


def _check_shape(rows: int, columns: int) -> None:
    if max(rows, columns) > MOST_ROWS:
        raise InputError(f"the matrix is {rows} by {columns}; the limit is {MOST_ROWS:,}. Condense it first.")
    if rows != columns or not rows:
        raise InputError(
            f"the matrix has {rows} rows and {columns} columns, but must be square. Look for a missing or "
            "extra row or column. A list of entries needs a Matrix Market header."
        )


def _from_matlab(content: bytes, variable: str | None) -> Array:
    shapes = matlab_shapes(content)
    candidates = [name for name, (rows, columns) in shapes.items() if rows == columns > 1] or list(shapes)
    if not variable and len(candidates) > 1:
        raise InputError(f"the file holds {listed(candidates)}. Say which variable to read.")
    return matlab_variable(content, variable or candidates[0])


def _from_market(text: str) -> Array:
    import scipy.io

    banner, *lines = split_lines(text.replace("\N{NO-BREAK SPACE}", " "))
    if re.search("pattern|complex", banner, re.IGNORECASE):
        raise InputError("this Matrix Market file holds a pattern or complex numbers, not real values.")
    # scipy reads "2,5" and "2.5D3" as far as it can, and says nothing.
    number = r"[-+]?\d+" if "integer" in banner.lower() else r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
    entry = re.compile(rf"\d+\s+\d+\s+{number}" if "coordinate" in banner.lower() else number)
    numbered = [(at, line.strip()) for at, line in enumerate(lines, 2) if line.strip()[:1] not in ("", "%")]
    for at, line in numbered[1:]:
        if not entry.fullmatch(line):
            raise InputError(f"line {at}: {quoted(line)} is not a Matrix Market entry with a plain number.")
    clean = "\n".join([f"%%MatrixMarket{banner[14:].lower()}", *(line for _, line in numbered), ""]).encode()
    try:
        rows, columns, entries, *_ = scipy.io.mminfo(io.BytesIO(clean))
        _check_shape(rows, columns)
        if "coordinate" in banner.lower() and entries != len(numbered) - 1:
            raise InputError(f"the header announces {entries} entries, but {len(numbered) - 1} follow.")
        matrix = scipy.io.mmread(io.BytesIO(clean), spmatrix=False)
    except InputError:
        raise
    except (ValueError, OverflowError) as error:
        raise InputError(f"this is not a valid Matrix Market file ({error}).") from None
    if "general" not in banner.lower() and "coordinate" in banner.lower():
        _check_one_triangle([line for _, line in numbered[1:]])
    return real_array(matrix)


def _check_one_triangle(entries: list[str]) -> None:
    """An entry on both sides of the diagonal of a symmetric file would be counted twice."""
    places = {tuple(map(int, entry.split()[:2])) for entry in entries}
    if any(row != column and (column, row) in places for row, column in places):
        raise InputError('the file says "symmetric" but lists both triangles. Write "general", or keep one.')


def _from_table(text: str) -> Array:
    table = parse_table(text)
    labelled = not table.has_numbers(0)
    columns = range(int(labelled), table.width)
    if any(unit for _, unit in table.headings):
        raise InputError(
            "a matrix takes no units from its headings. Remove them, and give the unit in the study."
        )
    if max(len(table.rows), len(columns)) > MOST_ROWS or not columns:
        _check_shape(len(table.rows), len(columns))
    return table.numbers(columns)
