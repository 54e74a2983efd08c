"""What each specimen has been through."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..rig import Rig
from .recording import Recording


@dataclass
class Wear:
    serial_number: str = ""
    travel: float = 0.0
    """Of its actuators, in the laboratory's metres; our own movements count too."""
    energy: float = 0.0
    tests: int = 0
    stated: str = ""
    """The rig file's serial number at the time, so that a change there is noticed."""


def known_wear(rig: Rig, carried: dict[str, Any]) -> dict[str, Wear]:
    """An emulator's specimen is fresh in every test."""
    found = {}
    for name, setup in rig.specimens.items():
        before = carried.get(name) if setup.physical else None
        # The file may since have caught up with a number that was typed at the terminal.
        if before and setup.serial_number in (before["stated"], before["serial_number"]):
            found[name] = Wear(**before | {"stated": setup.serial_number})
        else:
            found[name] = Wear(setup.serial_number, stated=setup.serial_number)
    return found


def add_wear(wear: dict[str, Wear], recording: Recording) -> None:
    recording = recording.finite()
    # The target's path, since a sensor's noise would add travel of its own.
    travel = np.abs(np.diff(recording.goal, axis=0)).sum(axis=0)
    load = recording["load"]
    energy = (np.diff(recording["position"], axis=0) * (load[1:] + load[:-1])).sum(axis=0) / 2
    first = 0
    for name, actuators in recording.notes["specimens"].items():
        place, first = slice(first, first + actuators), first + actuators
        wear[name].travel += float(travel[place].max())
        wear[name].energy += float(energy[place].sum())
        wear[name].tests += recording.notes["purpose"] == "test" and len(recording) > 0
