"""A site's folder: the studies that it was sent, the tests that it began, and their results."""

import hashlib
import secrets
import socket
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..results import TestResult
from ..store.durable import replacing
from .messages import PIECE, Order
from .packing import pack_result, unpack_result


class Ledger:
    """No name of a file is a controller's text: each is a digest or a number."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.journals = folder / "journals"
        self._measured: tuple[Path, int, str] | None = None

    def create(self) -> str:
        """Make the folder if need be, and return what tells it from any other, a copy of it included."""
        for part in ("studies", "tests"):
            (self.folder / part).mkdir(parents=True, exist_ok=True)
        if not (identity := self.folder / "identity").exists():
            _write(identity, secrets.token_hex(8).encode())
        place = identity.read_text(), socket.gethostname(), str(self.folder.resolve())
        return hashlib.sha256(ascii(place).encode()).hexdigest()[:16]

    def study(self, digest: str) -> Path:
        return self.folder / "studies" / f"{digest}.json"

    def keep_study(self, content: bytes) -> None:
        _write(self.study(hashlib.sha256(content).hexdigest()), content)

    def begin(self, order: Order) -> None:
        """On disk before anything moves: from now on this test never starts again."""
        _write(self._path(order, ".started"), order.model_dump_json().encode())

    def begun(self, order: Order) -> Order | None:
        """The order under which the test of this campaign and number was begun."""
        path = self._path(order, ".started")
        return Order.model_validate_json(path.read_bytes()) if path.exists() else None

    def keep_result(self, order: Order, result: TestResult) -> None:
        _write(self._path(order, ".npz"), pack_result(result))

    def measure_result(self, order: Order) -> tuple[int, str] | None:
        """Its size and digest, if it is stored."""
        path = self._path(order, ".npz")
        if not path.exists():
            return None
        if self._measured is None or self._measured[0] != path:
            with path.open("rb") as file:
                self._measured = path, path.stat().st_size, hashlib.file_digest(file, "sha256").hexdigest()
        return self._measured[1:]

    def piece(self, order: Order, offset: int) -> bytes:
        with self._path(order, ".npz").open("rb") as file:
            file.seek(offset)
            return file.read(PIECE)

    def unfinished(self) -> list[Order]:
        """The tests that were begun and have no result."""
        marks = (self.folder / "tests").glob("*.started")
        return [
            Order.model_validate_json(mark.read_bytes())
            for mark in marks
            if not mark.with_suffix(".npz").exists()
        ]

    def carried(self) -> dict[str, Any]:
        """What the last test here left for the next: the specimens' wear, and the compensator."""
        results = (self.folder / "tests").glob("*.npz")
        for path in sorted(results, key=lambda path: path.stat().st_mtime_ns, reverse=True):
            with path.open("rb") as file, suppress(ValueError):
                if carried := unpack_result(file, history=False).carried:
                    return carried
        return {}

    def _path(self, order: Order, suffix: str) -> Path:
        return self.folder / "tests" / f"{campaign_key(order)}-{order.number:04}{suffix}"


def campaign_key(order: Order) -> str:
    return hashlib.sha256(order.campaign.encode()).hexdigest()[:16]


def _write(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)
