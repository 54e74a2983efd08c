"""A site's hold on its worker, which runs the tests where the network cannot disturb them."""

import asyncio
import base64
import json
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self

from ..processes import start_child
from .job import LaboratoryError
from .ledger import Ledger
from .messages import Declaration, Order

if TYPE_CHECKING:
    from ..rig import Rig

type Note = dict[str, Any]
type Post = Callable[[Note], None]
_GONE = {"error": "the process that runs the site's tests has ended"}


class Attendant(Protocol):
    """The operator at a site. `loop.Console` is one."""

    async def ask(self, question: str) -> str | None:
        """The answer, or None if nobody is there."""
        ...

    def tell(self, message: str) -> None: ...


class WorkerLaboratory:
    """Given a rig's file, its worker is a process. Given a rig, which suits only dry runs, it is a thread.

    One arming covers `tests` tests. `armed` gives the first arming in advance; a crash cancels it.
    """

    declaration: Declaration

    def __init__(
        self, rig: Path | Rig, ledger: Ledger, attendant: Attendant, tests: int = 1, armed: bool = False
    ) -> None:
        self._rig, self._ledger, self._attendant = rig, ledger, attendant
        self._tests, self._armed = tests, armed
        self._thread: threading.Thread | None = None
        self._asking: asyncio.Task[str | None] | None = None
        self._waiting: Callable[[str], None] = lambda _: None
        self._alive = self.emulated = False

    async def __aenter__(self) -> Self:
        self._ledger.create()
        try:
            await self._start()
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._asking:
            self._asking.cancel()
            await asyncio.wait([self._asking])
        if self._thread:
            self._post({"stop": "the site has ended", "end": True})
            await asyncio.to_thread(self._thread.join)

    async def prepare(self, order: Order, waiting: Callable[[str], None]) -> bytes | None:
        self._waiting = waiting
        declined, self.emulated = await self._call("prepare", order)
        return base64.b64decode(declined)

    async def run(self, order: Order) -> None:
        await self._call("run", order)

    async def salvage(self, order: Order) -> None:
        await self._call("salvage", order)

    def stop(self, reason: str) -> None:
        self._post({"stop": reason})

    async def _start(self) -> None:
        loop, notes = asyncio.get_running_loop(), asyncio.Queue[Note]()
        armed, self._armed, self._notes = self._armed, False, notes

        def hear(note: Note) -> None:
            self._alive &= note is not _GONE
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(notes.put_nowait, note)

        launch = _in_process if isinstance(self._rig, Path) else _in_thread
        self._post, serve = launch(self._rig, self._ledger, hear, self._tests, armed)

        def attend() -> None:
            try:
                serve()
            finally:
                hear(_GONE)

        self._alive, self._thread = True, threading.Thread(target=attend, name="site", daemon=True)
        self._thread.start()
        self.declaration = Declaration.model_validate(await self._outcome("declaration"))

    async def _call(self, name: str, order: Order) -> Any:
        if not self._alive:
            await self._start()
            if order.physical != self.declaration.physical:
                raise LaboratoryError("the site's rig file has changed")
        self._post({"call": name, "order": order.model_dump()})
        return await self._outcome("done")

    async def _outcome(self, key: str) -> Any:
        asking = None
        try:
            while key not in (note := await self._notes.get()):
                if "error" in note:
                    raise LaboratoryError(note["error"])
                if "tell" in note:
                    self._attendant.tell(note["tell"])
                if "ask" in note:
                    asking = asyncio.create_task(self._relay(note["ask"]))
        finally:
            if asking and asking.cancel():
                self._attendant.tell("\nThat test has been withdrawn. Press Enter.")
        return note[key]

    async def _relay(self, question: str) -> None:
        self._waiting(question.rpartition("\n")[2])
        # A line that was typed for a withdrawn test must not answer for this one.
        if self._asking:
            await asyncio.wait([self._asking])
        self._asking = asyncio.create_task(self._attendant.ask(question))
        self._post({"answer": await asyncio.shield(self._asking)})
        self._waiting("")


def _in_thread(
    rig: Any, ledger: Ledger, hear: Post, tests: int, armed: bool
) -> tuple[Post, Callable[[], None]]:
    from .worker import Worker

    worker = Worker(rig, ledger, hear, tests, armed)
    return worker.post, worker.serve


def _in_process(
    rig: Any, ledger: Ledger, hear: Post, tests: int, armed: bool
) -> tuple[Post, Callable[[], None]]:
    arguments = map(str, (rig, ledger.folder, tests, armed))
    process = start_child(
        [sys.executable, "-P", "-m", f"{__package__}.worker_process", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )

    def post(note: Note) -> None:
        with suppress(OSError, ValueError):
            assert process.stdin is not None
            process.stdin.write(json.dumps(note).encode() + b"\n")
            process.stdin.flush()

    def serve() -> None:
        with suppress(BrokenPipeError), process:
            for line in process.stdout or ():
                hear(json.loads(line))

    return post, serve
