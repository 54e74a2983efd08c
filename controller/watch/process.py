"""The page's own process, which gets only the time that no test wants."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ...substructures.errors import InputError
from ..processes import start_child
from ..store import Folder

_IDLE_PRIORITY_CLASS = 0x40


def serve(folder: str | Path, port: int = 0, *, announce: Callable[[str], object]) -> None:
    """Serve until interrupted. This process is left at the lowest priority for good."""
    from .server import PageServer

    with PageServer(folder, port) as server:
        _give_way()
        announce(server.url)
        server.serve_forever()


@contextmanager
def serving(folder: str | Path) -> Iterator[str]:
    """Serve from a new process while the block lasts. Gives the page's address."""
    Folder(folder)
    # -P, so that no file in the working folder is imported in a library's place.
    command = [sys.executable, "-P", "-m", str(__package__), str(Path(folder).resolve())]
    with start_child(command, same_session=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            if not (url := process.stdout and process.stdout.readline().decode().strip()):
                raise InputError("the live page did not start; run without it")
            yield url
        finally:
            process.kill()


def _give_way() -> None:
    """Threads that start later inherit this."""
    os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    if sys.platform == "win32":
        from ctypes import c_void_p, windll

        windll.kernel32.SetPriorityClass(c_void_p(-1), _IDLE_PRIORITY_CLASS)
    else:
        os.nice(19)
    if sys.platform == "linux":
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
