"""A campaign folder."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...substructures.errors import InputError
from ..results import TestResult
from .ledger import Event, Ledger
from .records import TestRecord

LEDGER = "campaign.sqlite"
_LOCK = ".lock"
_CHANGES_THE_DATA = ("completed", "stopped", "withdrawn", "restudied")


class Folder:
    """The ledger as it stood on opening, and what this object has written since."""

    def __init__(self, path: str | Path, ledger: Ledger | None = None) -> None:
        self.path = Path(path)
        if not (self.path / LEDGER).is_file():
            raise InputError(
                f"{self.path} holds no campaign; name the folder that `run --out` or `next --study` began"
            )
        self.ledger = ledger or Ledger(self.path / LEDGER)
        self.about: dict[str, Any] = self.ledger.document("about")
        self.events: list[Event] = []
        self.tests: dict[int, TestRecord] = {}
        self.revision = 0
        """How often the data to learn from have changed."""
        for event in self.ledger.events():
            self._apply(event)

    def write(self, *events: Event, documents: Mapping[str, Any] | None = None) -> None:
        self.ledger.write(events, documents)
        self.about = (documents or {}).get("about", self.about)
        for event in events:
            self._apply(event)

    def finish(self, number: int, result: TestResult) -> None:
        """Store a result, its history first."""
        if result.history is not None:
            from .histories import write_history

            write_history(self.history_path(number), result, result.history)
        self.write(Event(result.status, number, result.to_json()))

    @property
    def journals(self) -> Path:
        return self.path / "journals"

    def history_path(self, number: int) -> Path:
        return self.path / "histories" / f"test-{number:04d}.h5"

    @property
    def physical(self) -> bool | None:
        """Whether its tests run outside this process. None until the first one starts, and then fixed."""
        return self._first_start().get("physical")

    @property
    def emulated(self) -> bool | None:
        """Whether its forces are computed, here or by an emulated device. Fixed likewise."""
        return self._first_start().get("emulated")

    def _first_start(self) -> dict[str, Any]:
        return next((event.data for event in self.events if event.kind == "started"), {})

    def _apply(self, event: Event) -> None:
        self.events.append(event)
        self.revision += event.kind in _CHANGES_THE_DATA
        if event.test is None:
            return
        if event.kind == "proposed":
            self.tests[event.test] = TestRecord(event.test, self.history_path(event.test), **event.data)
        self.tests[event.test].apply(event)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """The right to write in a folder, which the system takes back if the process dies."""
    from filelock import FileLock, Timeout

    lock = FileLock(path / _LOCK, thread_local=False)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"{path} is in use by another hybridlab process; wait for it to end, or stop it"
        ) from None
    try:
        yield
    finally:
        lock.release()
