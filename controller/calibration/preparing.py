"""A measured record as a law needs it: checked, with velocities, and with cycles to leave out."""

import numpy as np
from scipy.signal import savgol_filter

from ...emulators.compiling import Array
from ...substructures.errors import InputError
from ...substructures.files.force_records import ForceRecord
from ..twin.evidence import Record, thinned, turning_points

FEWEST_SAMPLES = 20
MOST_CYCLES = 500
_HELD_OUT_SHARE = 0.25
_SMALLEST_CYCLE = 0.05  # of the displacement's range
_POINTS_A_REVERSAL = 20
_POINTS = (600, 4000)


def prepared(record: ForceRecord, zero: bool, flip: bool) -> Record:
    displacement, force, time = _signals(record)
    if zero:
        displacement, force = displacement - displacement[0], force - force[0]
    force = -force if flip else force
    _check_origin(displacement, force)
    _check_sign(displacement, force, flip)
    turns = reversals(displacement)
    if len(turns) > 2 * MOST_CYCLES:
        raise InputError(f"the record has over {MOST_CYCLES} cycles, which is the limit. Use its first part.")
    velocity = np.zeros_like(force) if time is None else _velocity(displacement, time, turns)
    return Record(displacement[:, None], velocity[:, None], force[:, None])


def reversals(displacement: Array) -> np.ndarray:
    return turning_points(displacement.ravel(), _SMALLEST_CYCLE, 2 * MOST_CYCLES + 1)


def condensed(record: Record) -> Record:
    """Enough of the record to draw each of its loops."""
    return thinned(record, int(np.clip(_POINTS_A_REVERSAL * len(reversals(record.displacement)), *_POINTS)))


def first_held_out(record: Record) -> int | None:
    """The sample after the last reversal that leaves a quarter of the travel, if a whole loop comes before."""
    displacement = record.displacement[:, 0]
    turns = reversals(displacement)
    travel = np.abs(np.diff(displacement[np.r_[0, turns, -1]])).cumsum()
    early = turns[travel[:-1] <= (1 - _HELD_OUT_SHARE) * travel[-1]]
    return int(early[-1]) + 1 if len(early) >= 3 and early[-1] >= FEWEST_SAMPLES else None


def starts_at_rest(record: Record) -> bool:
    return all(
        abs(signal[0, 0]) <= 0.1 * np.abs(signal).max() for signal in (record.displacement, record.force)
    )


def _signals(record: ForceRecord) -> tuple[Array, Array, Array | None]:
    given = {"displacement": record.displacement, "force": record.force, "time": record.time}
    signals = {name: np.asarray(each, dtype=float) for name, each in given.items() if each is not None}
    samples = signals["force"].size
    if samples < FEWEST_SAMPLES:
        raise InputError(f"a calibration needs at least {FEWEST_SAMPLES} samples; this record has {samples}.")
    for name, signal in signals.items():
        if signal.shape != (samples,) or not np.isfinite(signal).all():
            raise InputError(f"the {name} must be one finite number for each of the {samples} samples.")
        if not np.ptp(signal):
            raise InputError(f"the {name} never changes. Check which column it was read from.")
    if "time" in signals and (np.diff(signals["time"]) <= 0).any():
        raise InputError("the times must increase from each sample to the next.")
    return signals["displacement"], signals["force"], signals.get("time")


def _check_origin(displacement: Array, force: Array) -> None:
    for name, signal in (("displacement", displacement), ("force", force)):
        if np.abs(signal).min() > 0.25 * np.ptp(signal):
            raise InputError(
                f"the {name} never comes near zero, where every law begins. If the sensor has an offset and "
                "the specimen starts at rest, --zero takes the first sample as the origin."
            )


def _check_sign(displacement: Array, force: Array, flipped: bool) -> None:
    """A real specimen takes in energy over a closed path, or at least pushes back."""
    closed = [np.append(signal, signal[0]) for signal in (force, displacement)]
    work = np.trapezoid(closed[0], closed[1]) / (np.ptp(force) * np.ptp(displacement))
    if work < -0.05 or (work < 0.01 and np.corrcoef(displacement, force)[0, 1] < 0):
        remedy = "Leave out --flip." if flipped else "Check the columns; if its sign is reversed, add --flip."
        raise InputError(f"the force helps the motion instead of resisting it. {remedy}")


def _velocity(displacement: Array, time: Array, turns: np.ndarray) -> Array:
    """The slope of a cubic through an eighth of a short half-cycle, since plain differences magnify noise."""
    half_cycle = np.quantile(np.diff(np.r_[0, turns, len(time)]), 0.25)
    window = int(np.clip(half_cycle / 8, 5, 501)) | 1
    if np.ptp(np.diff(time)) > 0.01 * np.diff(time).mean():
        return np.gradient(displacement, time)
    return np.asarray(savgol_filter(displacement, window, 3, deriv=1, delta=float(np.diff(time).mean())))
