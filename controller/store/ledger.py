"""The SQLite ledger: a log of events, and the latest version of a few documents."""

import json
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ...substructures.errors import InputError
from .durable import replacing

FORMAT = 1

_SCHEMA = f"""
PRAGMA user_version = {FORMAT};
CREATE TABLE events (
    number INTEGER PRIMARY KEY, time TEXT NOT NULL, kind TEXT NOT NULL, test INTEGER, data TEXT NOT NULL
);
CREATE TABLE documents (name TEXT PRIMARY KEY, content BLOB NOT NULL);
"""


@dataclass(frozen=True)
class Event:
    kind: str
    test: int | None = None
    data: dict[str, Any] = field(default_factory=dict)
    time: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))


def to_json(value: Any) -> str:
    """JSON of plain values and of numpy's."""
    return json.dumps(value, default=lambda array: array.tolist())


class Ledger:
    """Each call opens its own connection, so any thread or process may read while one writes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._connect() as database:
            (found,) = database.execute("PRAGMA user_version").fetchone()
        if found != FORMAT:
            raise InputError(
                f"{path} is of format {found}, and this hybridlab reads format {FORMAT}; upgrade hybridlab"
            )

    @classmethod
    def create(cls, path: Path, documents: Mapping[str, Any]) -> Ledger:
        with replacing(path) as draft:
            with closing(sqlite3.connect(draft)) as database:
                database.executescript(_SCHEMA)
            cls(draft).write(documents=documents)
        return cls(path)

    def write(self, events: Sequence[Event] = (), documents: Mapping[str, Any] | None = None) -> None:
        """All of it is on disk when this returns, or none is. A document is bytes, or else stored as JSON."""
        rows = [(event.time, event.kind, event.test, to_json(event.data)) for event in events]
        contents = [
            (name, each if isinstance(each, bytes) else to_json(each))
            for name, each in (documents or {}).items()
        ]
        with self._connect() as database, database:
            database.executemany("INSERT INTO events (time, kind, test, data) VALUES (?, ?, ?, ?)", rows)
            database.executemany("INSERT OR REPLACE INTO documents VALUES (?, ?)", contents)

    def events(self) -> list[Event]:
        with self._connect() as database:
            rows = database.execute("SELECT kind, test, data, time FROM events ORDER BY number").fetchall()
        return [Event(kind, test, json.loads(data), time) for kind, test, data, time in rows]

    def document(self, name: str, default: Any = None) -> Any:
        with self._connect() as database:
            row = database.execute("SELECT content FROM documents WHERE name = ?", (name,)).fetchone()
        if row is None:
            return default
        return row[0] if isinstance(row[0], bytes) else json.loads(row[0])

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        # With its slashes escaped too, or SQLite would refuse a network share's server as the address's host.
        address = f"file:{quote(os.fsencode(self.path.absolute()), safe='')}?mode=rw"
        try:
            with closing(sqlite3.connect(address, uri=True, timeout=60)) as database:
                database.execute("PRAGMA synchronous = EXTRA")
                yield database
        except sqlite3.Error as error:
            raise InputError(f"{self.path}: the ledger cannot be used ({error})") from None
