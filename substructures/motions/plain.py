"""Records without an agency's header: columns of text, MATLAB variables, lists in JSON."""

import re
from collections.abc import Sequence

import numpy as np

from ..errors import InputError
from ..files.cells import folded
from ..files.sampling_times import even_step, seconds, stated_step
from ..files.series import Series, Signals
from ..files.table import Array, Table
from ..files.units import converts
from .channel import Channel, not_acceleration

ROW_BY_ROW = "rows"

_OTHER_QUANTITIES = {"a velocity": ("m/s", "vel"), "a displacement": ("m", "disp")}
_LONGEST_STEP = 0.5  # s; a column that rises faster counts samples, or milliseconds
_FEWEST_COUNTED = 20
_UNITS_REMARK = re.compile(
    r"(?:\bunits?\s*(?:of|[:=])|^\W*(?:ground )?accel\w*\s*(?:\bin\b|[(\[]))\s*([^\s,;()\]]+)", re.IGNORECASE
)


def read_plain(signals: Signals, wanted: str | int | None) -> list[Channel]:
    """A channel for each series of accelerations, or one for all if the rows wrap a single series."""
    table, remarks = signals.table, signals.remarks
    units, dt = _stated_units(remarks), stated_step(remarks)
    if table and (wanted == ROW_BY_ROW or (wanted is None and _wraps_one_series(table))):
        return [Channel(lambda: _without_count(table.numbers_by_row()), dt, units, "", ROW_BY_ROW)]

    series = signals.series
    clocks = [one for one in series if one.is_time] or [one for one in series if _rises(one, len(series))]
    steps = [step for clock in clocks if (step := _step(clock))]
    others = [one for one in series if one not in clocks and not _counts(one)]
    if not others:
        raise InputError("the file holds no series of accelerations.")
    kinds = [_other_quantity(one) for one in others]
    if all(kinds):
        raise not_acceleration(kinds[0])
    return [
        Channel(
            lambda one=one: _without_count(one.values),
            steps[0] if steps else dt,
            one.unit or units,
            "",
            one.name,
        )
        for one, kind in zip(others, kinds, strict=True)
        if not kind
    ]


def _without_count(values: Array) -> Array:
    """Many programs write the number of samples above them."""
    if values.size <= _FEWEST_COUNTED:
        return values
    if values.size - 2 in values[:2]:
        raise InputError(
            f"its first numbers, {values[0]:g} and {values[1]:g}, seem to be a count and a time step. "
            "Begin their lines with #, and give dt."
        )
    return values[1:] if values[0] == values.size - 1 else values


def _stated_units(remarks: Sequence[str]) -> str:
    stated = {match[1].rstrip(".") for line in remarks for match in _UNITS_REMARK.finditer(line[:500])}
    accelerations = {unit for unit in stated if converts(unit, "m/s2")}
    for quantity, (si_unit, _) in _OTHER_QUANTITIES.items():
        if not accelerations and any(converts(unit, si_unit) for unit in stated):
            raise not_acceleration(quantity)
    return accelerations.pop() if len(accelerations) == 1 else ""


def _wraps_one_series(table: Table) -> bool:
    """Whether unnamed rows carry on from each other, as in files with five values to a line."""
    if table.width < 2 or any(name for name, _ in table.headings):
        return False
    if not all(table.has_numbers(column) for column in range(table.width)):
        return False
    values = table.numbers_by_row()
    grid = values[: values.size // table.width * table.width].reshape(-1, table.width)
    if len(grid) < 3:
        return len(table.rows) == 1 or table.ends_short
    if any(_mostly_rises(column) for column in grid.T):
        return False
    # One series changes about as little from a row's end to the next row as from one column to the next.
    steps = [*np.abs(np.diff(grid, axis=1)).mean(axis=0), np.abs(grid[1:, 0] - grid[:-1, -1]).mean()]
    return max(steps) < 0.8 * np.abs(np.diff(grid, axis=0)).mean() and max(steps) < 2 * min(steps)


def _mostly_rises(values: Array) -> bool:
    return values.size > 1 and bool(np.mean(np.diff(values) > 0) > 0.9)


def _rises(series: Series, among: int) -> bool:
    return not series.unit and (among > 1 or series.values.size > 20) and _mostly_rises(series.values)


def _counts(series: Series) -> bool:
    return not series.unit and series.values.size > 2 and bool(np.all(np.diff(series.values) == 1))


def _step(clock: Series) -> float | None:
    times = seconds(clock)
    step = even_step(times)
    if step is None and times.size > 1:
        gaps = np.diff(times)
        at = int(np.abs(gaps - np.median(gaps)).argmax())
        raise InputError(
            f"{clock.place(at + 1)}: the time goes from {times[at]:g} to {times[at + 1]:g}, but its usual "
            f"step is {np.median(gaps):g}. A record must be evenly sampled: correct it, or resample it."
        )
    return step if step and (clock.unit or step < _LONGEST_STEP) else None


def _other_quantity(series: Series) -> str:
    for quantity, (si_unit, prefix) in _OTHER_QUANTITIES.items():
        named = re.search(rf"\b{prefix}", folded(series.name)) and not series.measures("m/s2")
        if named or series.measures(si_unit):
            return quantity
    return ""
