"""Measured force histories, thinned to what a calibration needs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...emulators.compiling import Array
from ...emulators.laws import ImpossibleLaw, Law, LawSet

# Reversals smaller than this share of the stroke are noise, or leave no trace in the force.
_SMALLEST_REVERSAL = 0.002
_MOST_BLOCKS = 10_000
_VECTOR = 8


class Record(NamedTuple):
    """One specimen's path from its fresh state. Each array is (points, channels)."""

    displacement: Array
    velocity: Array
    force: Array

    def rows(self, kept: np.ndarray | slice) -> Record:
        return Record(*(signal[kept] for signal in self))


def turning_points(displacement: Array, smallest: float, most: int) -> np.ndarray:
    """The rows of the `most` largest reversals that exceed the share `smallest` of the stroke."""
    from scipy.signal import find_peaks

    # Prominences cost the square of a noisy record's length, so only each block's extremes are searched.
    size = len(displacement) // _MOST_BLOCKS + 1
    blocks = np.pad(displacement, (0, -len(displacement) % size), mode="edge").reshape(-1, size)
    kept = np.unique(np.arange(len(blocks)) * size + [blocks.argmin(axis=1), blocks.argmax(axis=1)])
    least = smallest * np.ptp(displacement)
    found = [find_peaks(sign * displacement[kept], prominence=least) for sign in (1.0, -1.0)]
    rows = kept[np.concatenate([peaks for peaks, _ in found])]
    sizes = np.concatenate([details["prominences"] for _, details in found])
    return np.sort(rows[np.argsort(-sizes, kind="stable")[:most]])


def thinned(record: Record, points: int) -> Record:
    """About `points` rows, spread mostly by travel, and the reversals, which a law remembers."""
    steps = len(record.force)
    if steps <= points:
        return record
    travel = np.abs(np.diff(record.displacement, axis=0, prepend=0.0)).cumsum(axis=0)
    progress = 4 * (travel / np.maximum(travel[-1], 1e-300)).mean(axis=1) + np.linspace(0, 1, steps)
    spread = np.searchsorted(progress, np.linspace(0, progress[-1], points)).clip(max=steps - 1)
    reversals = [turning_points(each, _SMALLEST_REVERSAL, 2 * points) for each in record.displacement.T]
    return record.rows(np.unique(np.concatenate([spread, *reversals])))


class Evidence:
    """Records side by side as one vector, with each channel's force as a share of its `peak`."""

    def __init__(self, records: Sequence[Record], peak: Array | None = None) -> None:
        self.records = list(records)
        self.whole = Record(*map(np.concatenate, zip(*records, strict=True)))
        self.channels = self.whole.force.shape[1]
        self.peak = np.maximum(np.abs(self.whole.force).max(axis=0), 1e-300) if peak is None else peak
        self.measured = (self.whole.force / self.peak).ravel()
        self.starts = np.cumsum([0, *(record.force.size for record in records)])

    def forces(self, laws: Sequence[Law], lanes: int = 1) -> Array:
        """The laws' counterpart of `measured`, as (values, lanes). Lanes that are no law give NaN."""
        # Lanes beyond a whole number of vectors would be run one by one, so the last vector is filled up.
        spare = -lanes % _VECTOR if lanes % _VECTOR > 1 else 0
        filled = [law.lanes(np.arange(lanes + spare) % lanes) for law in laws] if spare else laws
        try:
            specimen = LawSet(filled, self.channels, lanes + spare)
        except ImpossibleLaw as error:
            forces = np.full((len(self.measured), lanes), np.nan)
            if (possible := np.flatnonzero(np.broadcast_to(error.possible, lanes + spare)[:lanes])).size:
                forces[:, possible] = self.forces([law.lanes(possible) for law in laws], len(possible))
            return forces
        forces = specimen.follow(*self.whole[:2], fresh_at=self.starts[:-1] // self.channels)
        return (forces[:, :, :lanes] / self.peak[:, None]).reshape(-1, lanes)

    def squares(self, laws: Sequence[Law], lanes: int = 1) -> Array:
        """Each lane's sum of squared residuals; infinite where it is no law."""
        residuals = self.forces(laws, lanes)
        residuals -= self.measured[:, None]
        squares = np.einsum("ij,ij->j", residuals, residuals)
        return np.where(np.isnan(squares), np.inf, squares)

    def errors(self, laws: Sequence[Law]) -> Array:
        """Each record's RMS force error, as a share of the peak force of them all."""
        squared = (self.forces(laws)[:, 0] - self.measured) ** 2
        return np.sqrt(np.add.reduceat(squared, self.starts[:-1]) / np.diff(self.starts))
