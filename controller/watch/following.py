"""Keeps up with the journal of the running movement, reading each of its rows once."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ...emulators.compiling import Array
from ...substructures.errors import InputError
from ..loop import Recording, latest_journal, read_journal
from ..loop.recording import Notes
from ..report.thinning import rows_to_draw

_MOST_ROWS = 6000


@dataclass
class Progress:
    """A movement so far. Every row counts toward `missed` and `peaks`, but few are kept."""

    notes: Notes
    rows: Array
    kept_steps: Array = field(default_factory=lambda: np.zeros(0))
    steps: int = 0
    missed: int = 0
    peaks: dict[str, Array] = field(default_factory=dict)
    """By limit, the largest magnitude that each actuator has reached."""
    written: float = 0.0
    """When the journal last changed."""

    @property
    def kept(self) -> Recording:
        return Recording(self.notes, self.rows)

    def add(self, new: Recording) -> None:
        self.notes = new.notes
        for name, values in limited_signals(new).items():
            before = self.peaks.get(name, np.zeros(values.shape[1]))
            self.peaks[name] = np.fmax.reduce(np.abs(np.vstack([before, values])))
        self.rows = np.vstack([self.rows, new.rows])
        self.kept_steps = np.append(self.kept_steps, self.steps + np.arange(len(new), dtype=float))
        self.steps, self.missed = self.steps + len(new), self.missed + new.missed
        if len(self.rows) > 2 * _MOST_ROWS:
            rows = rows_to_draw(np.hstack([self.kept["position"], self.kept["load"]]), _MOST_ROWS)
            self.rows, self.kept_steps = self.rows[rows], self.kept_steps[rows]


def limited_signals(recording: Recording) -> dict[str, Array]:
    """What the host holds against each limit, as (steps, actuators)."""
    notes = recording.notes
    return {
        "stroke": recording["position"],
        "velocity": recording["velocity"] @ np.array(notes["to_laboratory"]).T / notes["time_scale"],
        "force": recording["load"],
        "tracking": recording.reached - recording.goal,
    }


class Follower:
    def __init__(self, journals: Path) -> None:
        self._journals = journals
        self._path: Path | None = None
        self._progress: Progress | None = None

    def latest(self) -> Progress | None:
        path = latest_journal(self._journals)
        known = self._progress if path == self._path else None
        self._path, self._progress = path, None
        if path is None:
            return None
        try:
            written, new = path.stat().st_mtime, read_journal(path, known.steps if known else 0)
            if known and known.steps and new.notes.get("began") != known.notes["began"]:
                known, new = None, read_journal(path)
        except InputError, OSError:
            return None  # It is being made, or has just become a history.
        self._progress = known or Progress(new.notes, new.rows[:0])
        self._progress.add(new)
        self._progress.written = written
        return self._progress
