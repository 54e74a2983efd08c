"""Child processes that the terminal's keys do not reach, on every system."""

import ctypes
import io
import os
import signal
import struct
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO, Any, BinaryIO

# Of Windows: JOBOBJECT_EXTENDED_LIMIT_INFORMATION with JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, and its class.
_KILL_ON_CLOSE, _EXTENDED_LIMITS = struct.pack("16xI124x", 0x2000), 9
_SET_QUOTA_AND_TERMINATE = 0x101


def start_child(
    command: Sequence[str | os.PathLike[str]], *, same_session: bool = False, **options: Any
) -> subprocess.Popen[Any]:
    """`subprocess.Popen`, away from the terminal: the keys that stop or pause a test are for this process alone.

    A child that lowers its priority needs `same_session`, since Linux may share the processor out by session first.
    """
    if sys.platform != "win32":
        apart: dict[str, Any] = {"process_group": 0} if same_session else {"start_new_session": True}
        return subprocess.Popen(command, **apart, **options)
    # Ctrl-Break reaches every process of a console, whatever its group, so the child gets a hidden one.
    options["creationflags"] = subprocess.CREATE_NO_WINDOW
    if "stderr" in options:
        return subprocess.Popen(command, **options)
    # From there it cannot write to ours.
    reader, writer = os.pipe()
    threading.Thread(target=_relay, args=(os.fdopen(reader, "rb"),), daemon=True).start()
    with os.fdopen(writer, "wb") as errors:
        return subprocess.Popen(
            command, stderr=errors, env=os.environ | {"PYTHONIOENCODING": "utf-8"}, **options
        )


def _relay(errors: IO[bytes]) -> None:
    with io.TextIOWrapper(errors, "utf-8", "replace") as lines:
        for line in lines:
            # The child would block if we stopped reading.
            with suppress(OSError, ValueError):
                print(line, end="", file=sys.stderr, flush=True)


def take_parent_pipe() -> BinaryIO:
    """In a child, the pipe that came as its standard input, which is then empty.

    On Windows a library that loads looks at the standard input, and waits for any thread that is reading it.
    """
    pipe = os.fdopen(os.dup(0), "rb")
    with io.FileIO(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    return pipe


def tree_killer(child: subprocess.Popen[bytes]) -> Callable[[], object]:
    """A function, to be called once, that kills a child of `start_child` and whatever that has started.

    On Windows they are also killed when this process dies.
    """
    if sys.platform == "win32":
        kernel32 = ctypes.WinDLL("kernel32")
        kernel32.CreateJobObjectW.restype = kernel32.OpenProcess.restype = ctypes.c_void_p
        job = ctypes.c_void_p(kernel32.CreateJobObjectW(None, None))
        kernel32.SetInformationJobObject(job, _EXTENDED_LIMITS, _KILL_ON_CLOSE, len(_KILL_ON_CLOSE))
        process = ctypes.c_void_p(kernel32.OpenProcess(_SET_QUOTA_AND_TERMINATE, False, child.pid))
        kernel32.AssignProcessToJobObject(job, process)
        kernel32.CloseHandle(process)

    def kill() -> None:
        if sys.platform == "win32":
            kernel32.CloseHandle(job)
        elif child.returncode is None:
            with suppress(OSError):
                os.killpg(child.pid, signal.SIGKILL)
        child.kill()
        child.wait()

    return kill
