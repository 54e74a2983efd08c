"""The person who answers for the bay, and the arming that they give."""

import asyncio
import contextlib
import os
import sys
import threading
import time
from dataclasses import dataclass
from typing import Protocol


@dataclass
class Permit:
    """An arming: it covers a number of tests, and expires."""

    tests: int = 0
    given: float = 0.0
    used: bool = False
    lapse: str = ""
    """Why the last arming ended early."""
    spent: int = 0
    """Tests begun under this arming and all earlier ones."""
    declined: bool = False
    """Whether someone answered the last request, and did not arm."""
    grace: float = 300.0
    """For this long, an interlock's fault that an unused arming finds is taken to be older than it."""

    def grant(self, tests: int) -> None:
        self.tests, self.given, self.used, self.lapse = tests, time.time(), False, ""

    def spend(self) -> None:
        self.tests, self.spent, self.used = self.tests - 1, self.spent + 1, True
        if not self.tests:
            self.lapse = "the last arming is used up"

    def cancel(self, why: str) -> None:
        self.tests, self.lapse = 0, f"arming was cancelled: {why}"

    def holds(self, lifetime: float) -> bool:
        if self.tests > 0 and not 0 <= time.time() - self.given <= lifetime:
            self.tests, self.lapse = 0, "the last arming has expired"
        return self.tests > 0


class Operator(Protocol):
    permit: Permit

    async def arm(self, briefing: str) -> None:
        """Called when the permit does not hold. Grant it, or return without doing so."""

    async def ask(self, question: str) -> str | None:
        """The operator's answer, or None if nobody is there."""
        ...

    def tell(self, message: str) -> None: ...


class Console:
    """The operator at this process's terminal. `armed` is the `--arm` option: one arming for `tests` tests."""

    def __init__(self, tests: int = 1, armed: bool = False) -> None:
        self.permit, self._tests, self._used = Permit(), tests, armed
        if armed:
            self.permit.grant(tests)

    @property
    def offer(self) -> int:
        """How many tests the next arming may cover: those that are left."""
        return max(self._tests - self.permit.spent, 1)

    async def arm(self, briefing: str) -> None:
        question = f"Is the bay clear? Type yes to arm {self.offer} test(s), or a smaller number:"
        typed = await self.ask(f"{briefing}\n{question}")
        answer = (typed or "").lower()
        if answer in ("y", "yes"):
            self.permit.grant(self.offer)
        elif answer.isdecimal():
            self.permit.grant(min(int(answer), self.offer))
        self.permit.declined = typed is not None and not self.permit.tests

    async def ask(self, question: str) -> str | None:
        if not (sys.stdin and sys.stdin.isatty()):
            return None
        if self._used:
            _forget_typing()
        self._used = True
        print(question, end=" ", file=sys.stderr, flush=True)
        line = await _read_line()
        return line.decode(sys.stdin.encoding, "replace").strip() if line else None

    def tell(self, message: str) -> None:
        # The terminal may be gone, or a signal may come in mid-print.
        with contextlib.suppress(OSError, RuntimeError):
            print(message, file=sys.stderr, flush=True)


def _forget_typing() -> None:
    """A yes that was typed during a test must not answer a question that nobody has read."""
    if sys.platform == "win32":
        import msvcrt

        while msvcrt.kbhit():
            msvcrt.getwch()
    else:
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)


async def _read_line() -> bytes:
    """In a daemon thread, since the default executor's would keep the process alive after Ctrl-C."""
    loop = asyncio.get_running_loop()
    line: asyncio.Future[bytes] = loop.create_future()

    def read() -> None:
        typed = b""
        with contextlib.suppress(OSError):
            typed = os.read(sys.stdin.fileno(), 1024)
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(lambda: line.done() or line.set_result(typed))

    threading.Thread(target=read, daemon=True).start()
    return await line
