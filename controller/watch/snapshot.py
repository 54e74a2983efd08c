"""A copy of the ledger, taken without SQLite's lock.

A process of the lowest priority can be kept waiting for a long time, and the campaign must never wait for it.
"""

import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...substructures.errors import InputError
from ..store.ledger import Ledger

_TRIES, _PAUSE = 20, 0.05


class Snapshot(Ledger):
    def __init__(self, path: Path) -> None:
        content = _between_commits(path)
        self._database, self._in_use = sqlite3.connect(":memory:", check_same_thread=False), threading.Lock()
        weakref.finalize(self, self._database.close)
        self._database.deserialize(content)
        super().__init__(path)

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        with self._in_use:
            yield self._database


def _between_commits(path: Path) -> bytes:
    """The file is whole whenever it has no rollback journal, and every commit changes its header."""
    journal = path.with_name(f"{path.name}-journal")
    for _ in range(_TRIES):
        content = path.read_bytes()
        if not journal.exists() and path.read_bytes() == content:
            return content
        time.sleep(_PAUSE)
    raise InputError(f"{path} is in the middle of a change")
