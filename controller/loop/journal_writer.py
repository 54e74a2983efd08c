"""The process that copies steps from the shared ring to the journal.

It is run as a script and imports the standard library only, so that it starts at once. It outlives a host that
is killed: when its input closes, it saves what the ring still holds.
"""

import contextlib
import io
import os
import signal
import struct
import sys
import threading
from multiprocessing.shared_memory import SharedMemory

MAGIC = b"HYBJRNL1"
PREAMBLE = struct.Struct("<8sQQ")
"""The magic word, the number of rows, and where they begin."""
PRODUCED, SAVED, ERROR = range(3)
"""The counters in the ring's first row."""
PERIOD = 0.4


def drop_name(memory: SharedMemory) -> None:
    """Without a name the memory goes with its last user. Both processes call this, in case the other dies."""
    with contextlib.suppress(FileNotFoundError):
        memory.unlink()


def write_at(file: io.RawIOBase, offset: int, data: bytes | memoryview) -> None:
    file.seek(offset)
    left = memoryview(data).cast("B")
    while left:
        left = left[file.write(left) :]


def save(ring: memoryview[float], width: int, file: io.RawIOBase, start: int) -> None:
    """Rows first and their count last, so that the count never covers a row that is not on disk.

    The next call flushes that count, even if it has no rows to add.
    """
    capacity = len(ring) // width - 1
    produced, saved = int(ring[PRODUCED]), int(ring[SAVED])
    while saved < produced:
        first = saved % capacity
        rows = min(produced - saved, capacity - first)
        write_at(
            file, start + 8 * width * saved, ring[width * (1 + first) : width * (1 + first + rows)].cast("B")
        )
        saved += rows
    getattr(os, "fdatasync", os.fsync)(file.fileno())
    if saved != ring[SAVED]:
        write_at(file, 0, PREAMBLE.pack(MAGIC, saved, start))
        ring[SAVED] = float(saved)


def main(path: str, name: str, size: str, width: str, start: str) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    with contextlib.closing(SharedMemory(name, track=False)) as memory:
        drop_name(memory)
        assert memory.buf is not None
        # The system may have rounded the size up to whole pages.
        with memory.buf[: int(size)].cast("d") as ring:
            _keep_saving(ring, int(width), path, int(start))


def _keep_saving(ring: memoryview[float], width: int, path: str, start: int) -> None:
    host_gone = threading.Event()

    def wait_for_host() -> None:
        with contextlib.suppress(OSError):
            os.read(0, 1)
        host_gone.set()

    threading.Thread(target=wait_for_host, daemon=True).start()
    try:
        with io.FileIO(path, "r+") as file:
            os.write(1, b".")
            while not host_gone.wait(PERIOD):
                save(ring, width, file, start)
            save(ring, width, file, start)
            os.fsync(file.fileno())
    except OSError as error:
        ring[ERROR] = float(error.errno or 1)


if __name__ == "__main__":
    main(*sys.argv[1:])
