"""A station's recordings: one for each test, and one for each movement of our own around it."""

import contextlib
import re
import tempfile
import time
from collections import Counter
from pathlib import Path

from ...emulators.compiling import Array
from ...substructures.errors import InputError
from ..results import StationUnavailable, TestRequest
from .journal import Journal, read_journal
from .recording import PER_ACTUATOR, Memory, Notes, Recording


class Logbook:
    """Keeps journals in `folder` if the rig is `live`, and otherwise touches no file."""

    def __init__(self, folder: str | Path | None, live: bool) -> None:
        if live and folder is None:
            folder = tempfile.mkdtemp(prefix="hybridlab-journals-")
        self.folder, self._live = Path(folder or ""), live
        self._own: list[tuple[Path | None, Recording]] = []
        self._handed_over: list[Path] = []

    def open(self, request: TestRequest, notes: Notes) -> Journal | Memory:
        path, purpose = self._path(request), notes["purpose"]
        notes = notes | {"number": request.number, "parameters": dict(request.parameters)}
        if not self._live:
            return Memory(notes)
        if purpose != "test":
            path = path.with_suffix(f".{purpose}-{time.time_ns()}.journal")
        elif self.begun(request) is not None:
            raise StationUnavailable(f"{path} shows that this test has run, so it is not run again")
        try:
            path.unlink(missing_ok=True)
            return Journal(path, notes)
        except OSError as error:
            raise StationUnavailable(f"{path}: no journal can be kept here: {error.strerror}") from None

    def begun(self, request: TestRequest) -> Recording | None:
        """What the journal holds of a test, if the devices were ever armed for it."""
        with contextlib.suppress(FileNotFoundError, NotADirectoryError, InputError):
            if self._live and "began" in (recording := read_journal(self._path(request))).notes:
                return recording
        return None

    def keep(self, recorder: Journal | Memory, recording: Recording) -> None:
        """A movement of our own, until the next result takes it along."""
        self._own.append((recorder.path if isinstance(recorder, Journal) else None, recording))

    def hand_over(self) -> dict[str, Array]:
        """Those movements, as a history's extras. A second probe is "probe_2"."""
        extras, seen = {}, Counter[str]()
        for _, recording in self._own:
            purpose = recording.notes["purpose"]
            seen[purpose] += 1
            name = purpose if seen[purpose] == 1 else f"{purpose}_{seen[purpose]}"
            extras |= {f"{name}.{signal}": recording[signal].copy() for signal in PER_ACTUATOR}
        self._handed_over, self._own = [path for path, _ in self._own if path], []
        return extras

    def discard(self, request: TestRequest) -> None:
        for path in [self._path(request), *self._handed_over] if self._live else ():
            # On Windows a file cannot go while someone watches it.
            with contextlib.suppress(OSError):
                path.unlink()

    def _path(self, request: TestRequest) -> Path:
        campaign = re.sub(r"[^A-Za-z0-9_-]", "_", request.campaign)[:64] or "test"
        return self.folder / f"{campaign}-{request.number:04d}.journal"
