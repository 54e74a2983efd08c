"""Measured force-displacement records, for calibrating a law."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from .cells import folded
from .sampling_times import even_step, seconds, settle_step, stated_step
from .series import Series, Signals, choose, menu, parse_signals, settle_unit
from .table import Array
from .text import blaming, read_bytes
from .units import unit_factor

type Column = str | int | None

_FEWEST_SAMPLES = 3


class _Role(NamedTuple):
    name: str
    si_unit: str
    headings: str


_DISPLACEMENT = _Role(
    "displacement", "m", r"[dux]|(.* )?(disp|deform|deflect|elong|stroke|position)\w*( .*)?"
)
_FORCE = _Role("force", "N", r"f|(.* )?(force|load|shear)( .*)?")


@dataclass(frozen=True, eq=False)
class ForceRecord:
    """Samples in metres, newtons and seconds; with `unitless`, the first two are as the file has them."""

    displacement: Array
    force: Array
    time: Array | None = None
    unitless: bool = False
    velocity: Array | None = None
    """Only where one column is plainly headed so, with its unit."""


def read_force_record(
    path: str | Path,
    force_file: str | Path | None = None,
    *,
    displacement: Column = None,
    force: Column = None,
    time: Column = None,
    displacement_units: str | None = None,
    force_units: str | None = None,
    dt: float | None = None,
    unitless: bool = False,
) -> ForceRecord:
    """The record in one file, or in two with the forces in `force_file`.

    `displacement`, `force` and `time` pick columns by name, or by number from 1. Columns and units are
    needed only where the file does not state them.
    """
    if unitless and (displacement_units or force_units):
        raise InputError("--unitless keeps the file's own numbers. Leave it out, or leave out the units.")
    with blaming(path):
        signals = parse_signals(read_bytes(path, "force record"))
        clock = _find_clock(signals, time)
        by_order = not (force_file or displacement or force) and _is_unnamed_pair(signals, clock)
        if by_order:
            displacement, force = (at for at, series in enumerate(signals.series, 1) if series is not clock)
        moved = _find(signals, _DISPLACEMENT, displacement, clock, alone=bool(force_file))
        displacements = _scaled(signals, moved, _DISPLACEMENT, displacement_units, unitless)
        times = _times(signals, clock, dt, displacements.size)
        velocities = None if unitless else _velocities(signals, displacements.size)
    with blaming(force_file or path):
        if force_file:
            signals = parse_signals(read_bytes(force_file, "force record"))
            clock = _find_clock(signals, None)
            _check_same_times(clock, times)
        loaded = _find(signals, _FORCE, force, clock, alone=bool(force_file))
        if loaded is moved:
            raise InputError(
                "one column cannot be both displacement and force. Check --displacement and --force."
            )
        forces = _scaled(signals, loaded, _FORCE, force_units, unitless)
        _check_lengths(displacements, forces)
        if by_order:
            _check_order(displacements, forces)
    return ForceRecord(displacements, forces, times, unitless, velocities)


def _names(signals: Signals) -> list[str]:
    return [series.name for series in signals.series]


def _find_clock(signals: Signals, column: Column) -> Series | None:
    if column is not None:
        return signals.series[choose(_names(signals), column, "column")]
    clocks = [series for series in signals.series if series.is_time]
    if len(clocks) > 1:
        raise InputError(f"several columns hold times. Pick one with --time: {menu(_names(signals))}.")
    return clocks[0] if clocks else None


def _is_unnamed_pair(signals: Signals, clock: Series | None) -> bool:
    others = [series for series in signals.series if series is not clock]
    return len(others) == 2 and all(re.fullmatch(r"(.*:\d)?", series.name) for series in others)


def _find(signals: Signals, role: _Role, column: Column, clock: Series | None, alone: bool) -> Series:
    """The series that plays a role. `alone` says that the file is there for this role only."""
    if column is not None:
        return signals.series[choose(_names(signals), column, "column")]
    others = [series for series in signals.series if series is not clock]
    named = [series for series in others if re.fullmatch(role.headings, folded(series.name))]
    measured = [series for series in others if series.measures(role.si_unit)]
    candidates = [series for series in named if series in measured or not series.unit] or measured or named
    if alone and len(others) == 1:
        return others[0]
    if len(candidates) != 1:
        raise InputError(
            f"the file does not say which column is the {role.name}. Give its name or number with "
            f"--{role.name}. The file has {menu(_names(signals)) or 'no series of numbers'}."
        )
    return candidates[0]


def _scaled(signals: Signals, series: Series, role: _Role, units: str | None, unitless: bool) -> Array:
    if unitless:
        return series.values
    remarks = (
        re.fullmatch(rf"\W*{role.name}[ _]units?\s*[:=]\s*(\S+)\s*", line, re.I) for line in signals.remarks
    )
    stated = series.unit or next((remark[1] for remark in remarks if remark), "")
    if not stated and not units:
        raise InputError(
            f"the file does not state the units of {role.name}. Give them with --{role.name}-units. "
            "`calibrate --unitless` keeps the file's own numbers instead."
        )
    return series.values * settle_unit(stated, units, role.si_unit, f"--{role.name}-units")


def _velocities(signals: Signals, samples: int) -> Array | None:
    headed = [series for series in signals.series if folded(series.name) == "velocity"]
    if len(headed) != 1 or not headed[0].measures("m/s") or headed[0].values.size != samples:
        return None
    return headed[0].values * unit_factor(headed[0].unit, "m/s")


def _times(signals: Signals, clock: Series | None, dt: float | None, samples: int) -> Array | None:
    if clock is None:
        step = settle_step(stated_step(signals.remarks), dt, "--dt")
        return np.arange(samples, dtype=float) * step if step else None
    times = seconds(clock)
    if times.size != samples:
        raise InputError(f"there are {times.size} times but {samples} displacements.")
    # An even grid removes the rounding of printed times, which would otherwise show as noise in velocities.
    if step := settle_step(even_step(times), dt, "--dt"):
        return np.arange(samples, dtype=float) * step
    if (stalls := np.flatnonzero(np.diff(times) <= 0)).size:
        raise InputError(
            f"{clock.place(stalls[0] + 1)}: the time does not increase. Correct it, or give the step with --dt."
        )
    return times - times[0]


def _check_same_times(clock: Series | None, times: Array | None) -> None:
    if clock is None or times is None or clock.values.size != times.size or times.size < 2:
        return
    own = seconds(clock)
    if np.abs(own - own[0] - times).max() > np.diff(times).max():
        raise InputError(
            "the forces were sampled at other times than the displacements. Resample one of them."
        )


def _check_lengths(displacements: Array, forces: Array) -> None:
    if displacements.size != forces.size:
        raise InputError(f"there are {forces.size} forces but {displacements.size} displacements.")
    if forces.size < _FEWEST_SAMPLES:
        raise InputError(f"a force record needs at least {_FEWEST_SAMPLES} samples; this has {forces.size}.")


def _check_order(displacements: Array, forces: Array) -> None:
    """Two unnamed columns are displacement, then force. The other way round, loops would make energy."""
    closed = [np.append(signal, signal[0]) for signal in (forces, displacements)]
    if np.trapezoid(closed[0], closed[1]) < -0.01 * np.ptp(forces) * np.ptp(displacements):
        raise InputError(
            "read as displacement and then force, the two columns describe a specimen that gives out energy. "
            "Say which is which with --displacement and --force, and check their signs."
        )
