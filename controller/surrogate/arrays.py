"""Array types, and the checks on what users pass in."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Floats = NDArray[np.float64]
type Integers = NDArray[np.int64]
type Arrays = dict[str, NDArray[Any]]
type Seed = int | np.random.Generator | None


def finite(values: ArrayLike, name: str) -> Floats:
    """`values` as a contiguous array of finite floats."""
    try:
        array = np.ascontiguousarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers: {error}") from None
    good = np.isfinite(array)
    if not good.all():
        raise ValueError(f"{name} holds NaN or infinity in row {np.argwhere(~good)[0, 0]}; drop that row")
    # Compiled code treats read-only arrays as another type, and would compile again.
    return array if array.flags.writeable else array.copy()


def as_points(values: ArrayLike, inputs: int | None = None) -> Floats:
    """One point a row. A flat array is one point if it is as long as `inputs`, else one input."""
    points = finite(values, "X")
    if points.ndim == 1:
        points = points.reshape(1, -1) if len(points) == inputs else points.reshape(-1, 1)
    if points.ndim != 2 or points.shape[1] == 0 or inputs not in (None, points.shape[1]):
        raise ValueError(f"X has shape {np.shape(values)}; it must be (points, {inputs or 'inputs'})")
    return points


def as_columns(values: ArrayLike, rows: int, name: str) -> Floats:
    """A (rows, columns) array; a flat array is one column."""
    columns = finite(values, name)
    if columns.ndim > 2 or len(columns) != rows:
        raise ValueError(f"{name} has shape {columns.shape}; it needs one row for each of the {rows} points")
    return columns[:, None] if columns.ndim == 1 else columns


def nested(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def unnested(prefix: str, arrays: Arrays) -> Arrays:
    start = f"{prefix}."
    return {name.removeprefix(start): array for name, array in arrays.items() if name.startswith(start)}
