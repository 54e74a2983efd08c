"""The campaign folder: a SQLite ledger of events, and an HDF5 history for each test."""

from .folder import Folder
from .ledger import Event
from .records import TestRecord
from .status import read_status

__all__ = ["Event", "Folder", "TestRecord", "read_status"]
