"""What a connection records of one movement, a row for each step."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ...emulators.compiling import Array
from ..results import History
from .journal_writer import PRODUCED

type Notes = dict[str, Any]

PER_CHANNEL = ("target", "velocity", "force")
PER_ACTUATOR = ("command", "position", "load")


def column_groups(notes: Notes) -> dict[str, slice]:
    """Where each signal is in a row; `kernels.take_measurement` writes them in this order."""
    widths = dict.fromkeys(PER_CHANNEL, len(notes["channels"]))
    widths |= dict.fromkeys(PER_ACTUATOR, len(notes["actuators"]))
    widths |= {"missed": 1, "extras": len(notes["extras"])}
    ends = np.cumsum(list(widths.values())).tolist()
    return {name: slice(end - width, end) for (name, width), end in zip(widths.items(), ends, strict=True)}


def row_width(notes: Notes) -> int:
    return column_groups(notes)["extras"].stop


@dataclass(frozen=True)
class Recording:
    """`recording[signal]` is (steps, channels or actuators).

    `target`, `velocity` and `force` are the structure's. `command`, `position` and `load` are the actuators',
    in the devices' own coordinates. `missed` and `extras` are the rest.
    """

    notes: Notes
    rows: Array

    def __getitem__(self, signal: str) -> Array:
        return self.rows[:, column_groups(self.notes)[signal]]

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def missed(self) -> int:
        return int(self["missed"].sum())

    @property
    def goal(self) -> Array:
        """Where the actuators should have been, from where they began."""
        return self["target"] @ np.array(self.notes["to_laboratory"]).T

    @property
    def sent(self) -> Array:
        """Their commands, likewise."""
        return self["command"] - self.notes.get("origin", 0.0)

    @property
    def reached(self) -> Array:
        """Their measured displacements, likewise."""
        return self["position"] - self.notes.get("origin", 0.0)

    @property
    def felt(self) -> Array:
        """Their measured forces, less those at the start."""
        return self["load"] - self.notes.get("tare", 0.0)

    def finite(self) -> Recording:
        """Without the last row, if a reading that is not a number stopped the movement there."""
        usable = np.isfinite(self.rows[-1:, : column_groups(self.notes)["missed"].start]).all()
        return self if usable else Recording(self.notes, self.rows[:-1])

    def history(self) -> History:
        """The structure's view, with the laboratory's own signals as extras wherever they say more."""
        extras = dict(zip(self.notes["extras"], self["extras"].T.copy(), strict=True))
        if not self.notes["ideal"]:
            extras |= {f"actuator_{signal}": self[signal].copy() for signal in PER_ACTUATOR}
            extras["missed_steps"] = np.flatnonzero(self["missed"]).astype(float)
        deformation = self.reached @ np.linalg.pinv(self.notes["to_laboratory"]).T
        target, velocity, force = (self[signal].copy() for signal in PER_CHANNEL)
        return History(self.notes["dt"], target, deformation, velocity, force, extras)


class Recorder(Protocol):
    """Where rows go. The first row of `ring` holds its counters."""

    ring: Array

    def note(self, **facts: Any) -> None: ...

    def room(self) -> int:
        """The number of steps up to which there is room by now. Raises `Stopped` if recording has failed."""
        ...

    def close(self, **ending: Any) -> Recording:
        """End with these notes."""
        ...


class Memory:
    """The recorder of a dry run."""

    def __init__(self, notes: Notes) -> None:
        self._notes = dict(notes)
        self.ring = np.zeros((notes["steps"] + 2, row_width(notes)))

    def note(self, **facts: Any) -> None:
        self._notes |= facts

    def room(self) -> int:
        if self.ring[0, PRODUCED] == len(self.ring) - 1:
            self.ring = np.concatenate([self.ring, np.zeros_like(self.ring)])
        return len(self.ring) - 1

    def close(self, **ending: Any) -> Recording:
        return Recording(self._notes | ending, self.ring[1 : 1 + int(self.ring[0, PRODUCED])])
