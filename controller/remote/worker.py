"""Runs a site's tests on its rig, with no network of its own. It hears and says small dictionaries.

Hears: `call` ("prepare", "run" or "salvage") with an `order`; `stop`; `answer`; `end`.
Says: `declaration`; `ask`; `tell`; and for each call either `done` or `error`.
"""

import asyncio
import base64
import json
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from typing import Any

from filelock import FileLock, Timeout

from ...substructures.errors import InputError
from ..loop import Console, LocalStation
from ..loop.states import MAY_MOVE
from ..loop.wording import amounts
from ..results import StationUnavailable, TestRequest, TestResult
from ..rig import Rig
from ..study import Study, study_from_json
from ..study.assembly import check_signs
from .laboratory import Note
from .ledger import Ledger, campaign_key
from .messages import Order, printable
from .packing import pack_result, require_sendable

# A worker whose site was killed needs a moment to stop its test.
_LOCK_PATIENCE = 5.0


class _Operator(Console):
    """The person at the site's terminal, which another process holds."""

    def __init__(self, say: Callable[[Note], None], tests: int, armed: bool) -> None:
        super().__init__(tests, armed)
        self._say = say
        # A site stands idle under its arming, and anyone may have been in the bay meanwhile.
        self.permit.grace = 0.0
        self._client: tuple[str, ...] = ()
        self._armed_for: tuple[str, ...] = ()
        self._answer: asyncio.Future[str | None] | None = None

    @property
    def offer(self) -> int:
        """A site has no last test, so every arming covers as many."""
        return self._tests

    def introduce(self, order: Order, study: Study) -> None:
        """An arming given at the terminal is for the study that was shown there, and for one run of its campaign."""
        self._client = order.sender, order.campaign, order.study
        if self._armed_for not in ((), self._client) and self.permit.tests:
            self.permit.cancel("it was given for another campaign, or an earlier run of this one")
        heading = f"Test {order.number} of '{study.name:.80}', at {order.amplitude:.0%} amplitude."
        self.tell(printable(f"{heading} {amounts(order.parameters, study.units)}"))

    async def arm(self, briefing: str) -> None:
        await super().arm(briefing)
        self._armed_for = self._client
        if not self.permit.tests:
            remedy = "only its operator can arm it: at the site's terminal, or with `site --arm` if nothing tripped"
            raise StationUnavailable(f"{self.permit.lapse or 'the rig is not armed'}; {remedy}")

    async def ask(self, question: str) -> str | None:
        self._answer = asyncio.get_running_loop().create_future()
        self._say({"ask": question})
        return await self._answer

    def hear(self, answer: str | None) -> None:
        if self._answer and not self._answer.done():
            self._answer.set_result(answer)

    def tell(self, message: str) -> None:
        self._say({"tell": message})


class Worker:
    """`serve` blocks, and `post` may be called from any thread. With `armed`, the first `tests` tests are armed."""

    def __init__(
        self, rig: Rig, ledger: Ledger, say: Callable[[Note], None], tests: int = 1, armed: bool = False
    ) -> None:
        self._rig, self._ledger, self._say = rig, ledger, say
        self._operator = _Operator(say, tests, armed)
        self._loop = asyncio.SelectorEventLoop()
        self._calls: asyncio.Queue[Note] = asyncio.Queue()
        self._opened = AsyncExitStack()
        self._station: LocalStation | None = None
        self._preparing: asyncio.Task[Any] | None = None
        self._request = TestRequest({})
        self._carried: dict[str, Any] = {}
        self._study = self._stopping = ""

    def serve(self) -> None:
        lock = FileLock(self._ledger.folder / "lock", timeout=_LOCK_PATIENCE)
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            try:
                with lock:
                    runner.run(self._serve())
            except Timeout:
                self._say({"error": f"{self._ledger.folder} is in use by another site; stop that one first"})

    def post(self, note: Note) -> None:
        if "call" in note:
            self._stopping = ""
        if "stop" in note:
            # A real-time test does not visit the event loop.
            self._stopping = note["stop"]
            if station := self._station:
                with suppress(RuntimeError):
                    station.stop(note["stop"])
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._hear, note)

    def _hear(self, note: Note) -> None:
        if "answer" in note:
            self._operator.hear(note["answer"])
        moving = self._station is not None and self._station.connection.state in MAY_MOVE
        if "stop" in note and self._preparing and not moving:
            self._preparing.cancel()
        if "call" in note or "end" in note:
            self._calls.put_nowait(note)

    async def _serve(self) -> None:
        async with self._opened:
            if "error" in (salvaged := await self._obey({"call": "salvage"})):
                self._operator.tell(salvaged["error"])
            self._say({"declaration": _declare(self._rig)})
            while "end" not in (note := await self._calls.get()):
                self._say(await self._obey(note))

    async def _obey(self, note: Note) -> Note:
        try:
            if note["call"] == "prepare":
                self._preparing = asyncio.create_task(self._prepare(Order.model_validate(note["order"])))
                await asyncio.wait([self._preparing])
                if self._preparing.cancelled():
                    return {"error": self._stopping}
                return {"done": self._preparing.result()}
            if note["call"] == "run":
                await self._run(Order.model_validate(note["order"]))
            if note["call"] == "salvage":
                for order in self._ledger.unfinished():
                    await self._salvage(order, "the site ended in the middle of the test")
        except Exception as error:
            return {"error": _explain(error)}
        return {"done": ""}

    async def _prepare(self, order: Order) -> tuple[str, bool]:
        if self._stopping:
            raise StationUnavailable(self._stopping)
        station = await self._open(order)
        if order.parameters.keys() != station.study.parameters.keys():
            raise InputError("the test's parameters are not those of its study")
        check_signs(station.study, order.parameters)
        self._operator.introduce(order, station.study)
        self._request = self._request_for(order)
        declined = await station.prepare(self._request)
        return base64.b64encode(pack_result(declined)).decode() if declined else "", station.emulated

    async def _run(self, order: Order) -> None:
        assert self._station is not None
        try:
            result = await self._station.run(self._request)
        except Exception as error:
            await self._salvage(order, _explain(error))
        else:
            self._keep(order, result)

    async def _salvage(self, order: Order, reason: str) -> None:
        if self._operator.permit.used:
            self._operator.permit.cancel(reason)
        await self._close()
        result = await (await self._open(order)).recover(self._request_for(order))
        lost = TestResult("stopped", order.parameters, reason=reason, emulated=not order.physical)
        self._keep(order, result or lost)

    def _keep(self, order: Order, result: TestResult) -> None:
        self._ledger.keep_result(order, result)
        if self._station:
            self._station.discard(self._request_for(order))
        self._operator.tell(f"Test {order.number} {result.status}. {result.reason or result.pause}".strip())
        if left := self._operator.permit.tests * self._rig.physical:
            self._operator.tell(f"Still armed for {left} test(s): keep the bay clear. Ctrl-C disarms.")

    def _request_for(self, order: Order) -> TestRequest:
        """Wear and compensator come from this site's own results, whatever a controller remembers."""
        twin = {name: [law.model_dump() for law in laws] for name, laws in order.twin.items()}
        key = campaign_key(order)
        return TestRequest(
            order.parameters,
            order.number,
            key,
            order.amplitude,
            twin,
            self._carried,
            order.seed,
            order.emulated,
        )

    async def _open(self, order: Order) -> LocalStation:
        if self._station is None or self._study != order.study:
            await self._close()
            study = study_from_json(json.loads(self._ledger.study(order.study).read_bytes()))
            require_sendable(study)
            station = LocalStation(study, self._rig, self._ledger.journals, self._operator)
            self._station, self._study = await self._opened.enter_async_context(station), order.study
            self._carried = self._ledger.carried() if self._rig.physical else {}
        return self._station

    async def _close(self) -> None:
        self._station = None
        await self._opened.aclose()


def _declare(rig: Rig) -> Note:
    specimens = {
        name: {
            key: getattr(setup, key) or ""
            for key in ("serial_number", "identity", "calibration", "after_test")
        }
        for name, setup in rig.specimens.items()
    }
    return {"physical": rig.physical, "clock": rig.clock, "specimens": specimens}


def _explain(error: Exception) -> str:
    plain = isinstance(error, InputError | StationUnavailable)
    return str(error) if plain else f"{type(error).__name__}: {error}"
