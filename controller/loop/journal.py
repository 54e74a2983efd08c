"""The file that a live movement is recorded in, so that no crash can take its history.

A journal is a preamble, then notes as lines of JSON that add to one another, then rows of little-endian doubles.
All its space is reserved before arming, and only the count of rows in the preamble is ever overwritten.
"""

import contextlib
import errno
import io
import json
import os
import shutil
import subprocess
import sys
from multiprocessing.shared_memory import SharedMemory
from pathlib import Path
from typing import Any

import numpy as np

from ...substructures.errors import InputError
from ..processes import start_child
from . import journal_writer
from .journal_writer import ERROR, MAGIC, PREAMBLE, PRODUCED, SAVED, write_at
from .recording import Notes, Recording, row_width
from .states import Stopped

RING_ROWS = 2**16
_ROOM_FOR_NOTES = 2**15
_WRITER_PATIENCE = 30.0


class Journal:
    """A recorder whose steps go through shared memory to a writer process. Raises `OSError` if there is no room."""

    def __init__(self, path: Path, notes: Notes) -> None:
        self.path = path
        self._notes: Notes = {}
        self._steps, self._width = notes["steps"], row_width(notes)
        self._next_note = PREAMBLE.size
        self._start = (len(json.dumps(notes)) // 4096 + 1) * 4096 + _ROOM_FOR_NOTES
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = io.FileIO(path, "x+")
        try:
            _reserve(self._file, self._start + 8 * self._width * self._steps, path.parent)
            write_at(self._file, 0, PREAMBLE.pack(MAGIC, 0, self._start))
            self.note(**notes)
            os.fsync(self._file.fileno())
            self._start_writer()
        except BaseException:
            self._file.close()
            path.unlink()
            raise

    def note(self, **facts: Any) -> None:
        self._notes |= facts
        line = json.dumps(facts).encode() + b"\n"
        if self._next_note + len(line) > self._start:
            raise OSError(errno.EFBIG, "the journal has no room for more notes")
        write_at(self._file, self._next_note, line)
        self._next_note += len(line)

    def room(self) -> int:
        counters = self._shared
        if counters[ERROR]:
            raise Stopped(f"the journal cannot be written: {os.strerror(int(counters[ERROR]))}")
        if self.writer.poll() is not None:
            raise Stopped("the process that writes the journal has ended")
        if counters[PRODUCED] == self._steps:
            raise Stopped(f"the test asks for more than the {self._steps} steps that it announced")
        return min(int(counters[SAVED]) + len(self.ring) - 1, self._steps)

    def close(self, **ending: Any) -> Recording:
        self._end_writer()
        with contextlib.suppress(OSError):
            journal_writer.save(self._shared, self._width, self._file, self._start)
            self.note(**ending)
            os.fsync(self._file.fileno())
        self._file.close()
        # The newest rows are still in the ring, whether or not the disk took them.
        produced, capacity = int(self._shared[PRODUCED]), len(self.ring) - 1
        older = max(produced - capacity, 0)
        rows = self.ring[1 + np.arange(older, produced) % capacity]
        if older:
            rows = np.concatenate([read_journal(self.path).rows[:older], rows])
        return Recording(self._notes | ending, rows)

    def discard(self) -> None:
        """For a movement that never began."""
        self._end_writer()
        self._file.close()
        self.path.unlink(missing_ok=True)

    def _start_writer(self) -> None:
        length = self._width * (min(self._steps, RING_ROWS) + 1)
        memory = _RingMemory(8 * length)
        try:
            values = np.frombuffer(memory, count=length)
            values[:] = 0.0  # Fault every page in now, and not during the test.
            self.ring, self._shared = values.reshape(-1, self._width), values.data.cast("B").cast("d")
            arguments = map(str, (self.path, memory.name, 8 * length, self._width, self._start))
            self.writer = start_child(
                [sys.executable, "-I", "-S", journal_writer.__file__, *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
            if not (self.writer.stdout and self.writer.stdout.read(1)):
                self._end_writer()
                raise OSError(errno.EIO, "the process that writes the journal did not start")
        finally:
            journal_writer.drop_name(memory)

    def _end_writer(self) -> None:
        try:
            # A byte, since a forked child may hold the pipe open too.
            self.writer.communicate(b".", timeout=_WRITER_PATIENCE)
        except subprocess.TimeoutExpired:
            self.writer.kill()
            self.writer.communicate()


class _RingMemory(SharedMemory):
    """New shared memory, which stays open for as long as an array is made of it."""

    def __init__(self, size: int) -> None:
        # Linux grants more than it has, and kills the process that touches it.
        if sys.platform == "linux" and shutil.disk_usage("/dev/shm").free < size:
            raise OSError(errno.ENOSPC, f"/dev/shm has no room for the {size / 1e6:.1f} MB that it needs")
        super().__init__(create=True, size=size, track=False)

    def __buffer__(self, flags: int) -> memoryview:
        assert self.buf is not None
        return self.buf[:]


def _reserve(file: io.FileIO, size: int, folder: Path) -> None:
    # The stored history needs as much again, once the test has ended.
    if shutil.disk_usage(folder).free < 2 * size:
        raise OSError(errno.ENOSPC, f"{os.strerror(errno.ENOSPC)}: {2 * size / 1e6:.1f} MB are needed")
    block = bytes(2**20)
    for offset in range(0, size, len(block)):
        write_at(file, offset, block[: size - offset])


def read_journal(path: str | Path, first: int = 0) -> Recording:
    """The notes, and the rows from `first` on. Another process may be writing the journal meanwhile."""
    with Path(path).open("rb") as file:
        magic, count, start = PREAMBLE.unpack(file.read(PREAMBLE.size).ljust(PREAMBLE.size, b"\0"))
        size = os.fstat(file.fileno()).st_size
        lines = file.read(start - PREAMBLE.size).split(b"\n")[:-1] if PREAMBLE.size < start <= size else []
        if magic != MAGIC or not lines:
            raise InputError(f"{path}: this is not a journal, or its test never began")
        notes: Notes = {}
        for line in lines:
            with contextlib.suppress(ValueError):  # A power cut can tear the last note.
                notes |= json.loads(line)
        width = row_width(notes)
        count = min(count, (size - start) // (8 * width))
        file.seek(start + 8 * width * first)
        values = np.fromfile(file, "<f8", width * max(count - first, 0))
    return Recording(notes, values.reshape(-1, width))


def latest_journal(folder: str | Path) -> Path | None:
    """The journal that was written to last: that of the running movement, if there is one."""
    written = []
    for path in Path(folder).glob("*.journal"):
        with contextlib.suppress(FileNotFoundError):
            written.append((path.stat().st_mtime_ns, path))
    return max(written)[1] if written else None
