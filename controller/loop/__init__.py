"""The host's side of a test: the connection to the rig, and the station that runs whole tests on it."""

from .arming import Console, Operator, Permit
from .checking import Check, Demand, check
from .connection import Connection
from .journal import latest_journal, read_journal
from .movement import Movement
from .numerical import NumericalSide, StudySide
from .recording import Recording
from .running import perform
from .states import State, Stopped
from .station import LocalStation

__all__ = [
    "Check",
    "Connection",
    "Console",
    "Demand",
    "LocalStation",
    "Movement",
    "NumericalSide",
    "Operator",
    "Permit",
    "Recording",
    "State",
    "Stopped",
    "StudySide",
    "check",
    "latest_journal",
    "perform",
    "read_journal",
]
