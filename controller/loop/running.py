"""One movement from arming to its recording, whatever ends it."""

import contextlib
import signal
import threading
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from .connection import Connection
from .movement import Movement
from .recording import Memory, Recorder, Recording
from .states import State, Stopped

type Drive = Callable[[Connection], Awaitable[None]]

_STOPPING = {"SIGINT": "Ctrl-C", "SIGTERM": "SIGTERM", "SIGHUP": "the terminal's closing"}
_PAUSING = ("SIGTSTP", "SIGBREAK")
_PAUSED = "Pausing. The same key goes on, and Ctrl-C stops."
_LONGEST_REASON = 2000


async def perform(
    connection: Connection, movement: Movement, drive: Drive, recorder: Recorder | None = None
) -> Recording:
    """The recording's notes hold `reason`, which is empty if the movement was completed, and `out_of_range`."""
    recorder = recorder or Memory(connection.describe(movement))
    reason, out_of_range = "the program was interrupted", False
    try:
        async with connection.armed(movement, recorder):
            await drive(connection)
        reason = "" if connection.state is State.READY else "the model went on after the rig had stopped"
    except Stopped as stop:
        reason, out_of_range = str(stop) or "the model stopped the test", stop.out_of_range
    except Exception as error:
        reason = f"{type(error).__name__}: {error}"
    finally:
        recording = recorder.close(reason=reason[:_LONGEST_REASON], out_of_range=out_of_range)
    return recording


@contextlib.contextmanager
def signals_stop(connection: Connection, tell: Callable[[str], None]) -> Iterator[None]:
    """Ctrl-C and SIGTERM stop the test in good order. Ctrl-Z, which would freeze the host, pauses it."""

    def stop(number: int, _: Any) -> None:
        connection.request_stop(f"interrupted by {_STOPPING[signal.Signals(number).name]}")

    def pause(*_: Any) -> None:
        if not connection.real_time:
            connection.request_pause(not connection.pause_request)
            tell(_PAUSED if connection.pause_request else "Going on.")

    handlers = dict.fromkeys(_STOPPING, stop) | dict.fromkeys(_PAUSING, pause)
    before = {}
    if threading.current_thread() is threading.main_thread():
        for name in handlers.keys() & signal.Signals.__members__.keys():
            # Whoever started us with nohup wants the test to outlive the terminal.
            if name != "SIGHUP" or signal.getsignal(signal.Signals[name]) != signal.SIG_IGN:
                before[signal.Signals[name]] = signal.signal(signal.Signals[name], handlers[name])
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
