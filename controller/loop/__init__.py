"""The host's side of a test: the connection to the rig, and the station that runs whole tests on it."""

from .arming import Console, Operator, Permit
from .checking import Check, check
from .connection import Connection
from .journal import latest_journal, read_journal
from .movement import Movement
from .numerical import NumericalSide, StudySide
from .recording import Recording
from .running import perform
from .states import State, Stopped
from .station import LocalStation
from .survey import Survey, survey

__all__ = [
    "Check",
    "Connection",
    "Console",
    "LocalStation",
    "Movement",
    "NumericalSide",
    "Operator",
    "Permit",
    "Recording",
    "State",
    "Stopped",
    "StudySide",
    "Survey",
    "check",
    "latest_journal",
    "perform",
    "read_journal",
    "survey",
]
