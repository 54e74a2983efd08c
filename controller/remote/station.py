"""A site as a campaign sees it."""

import asyncio
import hashlib
import io
import logging
import secrets
import time
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import ValidationError

from ...drivers.mqtt import Broker
from ...substructures.errors import InputError
from ..results import OutcomeUnknown, StationUnavailable, TestRequest, TestResult
from .line import Line, LineError
from .messages import PIECE, RESULT_LIMIT, Answer, Declaration, Kind, Order, first_fault
from .packing import pack_study, unpack_result

if TYPE_CHECKING:
    from ..study import Study

TIMEOUT = 60.0
_PIECES_AT_ONCE = 4
log = logging.getLogger("hybridlab.remote")

Activity = Literal["offline", "idle", "preparing", "waiting", "ready", "running", "sending"]


@dataclass(frozen=True)
class SiteState:
    site: str
    state: Activity
    detail: str = ""
    test: int | None = None
    physical: bool = True
    since: float = field(default_factory=time.time, compare=False)


class RemoteStation:
    """`physical`, `clock` and `specimens` are what the site declares once the station is open.

    `timeout` is the silence after which the site counts as lost.
    If `emulated` is given, the site must declare the same.
    """

    def __init__(
        self,
        name: str,
        broker: Broker,
        study: Study,
        *,
        timeout: float = TIMEOUT,
        emulated: bool | None = None,
    ) -> None:
        self.name, self.physical, self.emulated = name, True, False
        self.clock = self.memory = ""
        self.specimens: dict[str, dict[str, str]] = {}
        self.state = self._last = SiteState(name, "offline")
        self._study, self._expect_emulated = study, emulated
        self._content = pack_study(study)
        self._digest = hashlib.sha256(self._content).hexdigest()
        self._line = Line(name, broker, timeout, self._heed)
        self._unnamed, self._attempt = secrets.token_hex(16), ""

    async def __aenter__(self) -> Self:
        try:
            declared = await self._line.open()
        except LineError as error:
            self._show("offline", str(error))
            raise StationUnavailable(str(error)) from None
        self.physical, self.clock, self.specimens = declared.physical, declared.clock, declared.specimens
        self.emulated, self.memory = not self.physical, self._line.ledger
        if misfit := self._misfit(declared):
            await self._line.close()
            self._show("offline", misfit)
            raise StationUnavailable(misfit)
        log.info("The site %s is %s", self.name, declared)
        self._show("idle")
        return self

    async def __aexit__(self, *_: Any) -> None:
        await self._line.close()
        if self.state.state != "offline":
            self._show("offline", (self.state.state == "idle" and self.state.detail) or "released")

    async def prepare(self, request: TestRequest) -> TestResult | None:
        try:
            return await self._prepare(self._order(request))
        except LineError as error:
            self._show("idle", str(error))
            raise StationUnavailable(str(error)) from None

    async def run(self, request: TestRequest) -> TestResult:
        order = self._order(request)
        try:
            while (result := await self._await_result("run", order)) is None:
                # The site has restarted, or heard nothing for long. Its ledger says that the test never began.
                if declined := await self.prepare(request):
                    return declined
        except asyncio.CancelledError:
            log.warning(
                "asking the site %s to stop test %d; until it answers, the test may go on",
                self.name,
                order.number,
            )
            if (result := await self._await_result("stop", order)) is None:
                raise
            result.pause = result.pause or "interrupted"
        return result

    async def recover(self, request: TestRequest) -> TestResult | None:
        """Waits for a test that is still running."""
        return await self._await_result("outcome", self._order(request))

    def discard(self, request: TestRequest) -> None:
        """The site keeps its own copy of every result."""

    def _misfit(self, declared: Declaration) -> str:
        if self._expect_emulated is declared.physical:
            return f"the site is {declared}, but its rig file here says emulated = {str(declared.physical).lower()}"
        if declared.specimens.keys() != self._study.specimens.keys():
            needed = ", ".join(self._study.specimens) or "none"
            return f"the site is {declared}, but the study's specimens are: {needed}; use the same names"
        return ""

    def _order(self, request: TestRequest) -> Order:
        stated = {
            key: getattr(request, key)
            for key in ("number", "parameters", "amplitude", "twin", "seed", "emulated")
        }
        campaign = request.campaign or self._unnamed
        try:
            return Order(campaign=campaign, study=self._digest, physical=self.physical, **stated)
        except ValidationError as error:
            raise InputError(f"a site cannot take this test: {first_fault(error)}") from None

    async def _prepare(self, order: Order) -> TestResult | None:
        self._attempt = secrets.token_hex(8)
        while True:
            if self._line.doubt:
                raise LineError(self._line.doubt)
            answer, body = await self._line.ask("prepare", order=order, attempt=self._attempt)
            match answer.stage:
                case "ready" | "running" | "done":
                    self.emulated = answer.emulated or not self.physical
                    return self._show("ready", test=order.number)
                case "declined":
                    self.emulated = answer.emulated or not self.physical
                    self._show("idle")
                    return self._read(body, order)
                case "failed":
                    raise LineError(f"the site says: {answer.detail}")
                case "needs study":
                    await self._send_study(order)
                case stage:
                    self._show("waiting" if stage == "waiting" else "preparing", answer.detail, order.number)
                    await self._line.until_news()

    async def _send_study(self, order: Order) -> None:
        sent, size = 0, len(self._content)
        while sent < size:
            piece = self._content[sent : sent + PIECE]
            answer, _ = await self._line.ask("study", piece, order=order, offset=sent, size=size)
            if answer.stage != "unknown":
                return
            sent = answer.size

    async def _await_result(self, kind: Kind, order: Order) -> TestResult | None:
        """None if the test has not begun."""
        try:
            while True:
                answer, _ = await self._line.ask(kind, order=order, attempt=self._attempt)
                if answer.stage == "unknown":
                    return self._show("idle")
                if answer.stage == "failed":
                    raise LineError(answer.detail)
                if answer.stage == "done" and (content := await self._fetch(order, answer)):
                    self._show("idle")
                    return self._read(content, order)
                self._show("running", test=order.number)
                await self._line.until_news()
        except LineError as error:
            self._show("offline", str(error), order.number)
            remedy = "it is not run again; resume once the site is back to fetch its result"
            raise OutcomeUnknown(f"test {order.number} may have run, but {error}; {remedy}") from None

    async def _fetch(self, order: Order, result: Answer) -> bytes | None:
        """None if the site has no time for it now."""
        if result.size > RESULT_LIMIT:
            raise LineError(f"its result is over {RESULT_LIMIT / 1e6:g} MB, and stays in the site's folder")
        self._show("sending", test=order.number)
        content, offsets = bytearray(), range(0, result.size, PIECE)
        for first in range(0, len(offsets), _PIECES_AT_ONCE):
            batch = offsets[first : first + _PIECES_AT_ONCE]
            asked = (self._line.ask("piece", order=order, offset=offset) for offset in batch)
            for reply in await asyncio.gather(*asked, return_exceptions=True):
                if isinstance(reply, BaseException):
                    raise reply
                if reply[0].stage != "done":
                    return None
                content += reply[1]
        if hashlib.sha256(content).hexdigest() != result.digest:
            raise LineError("its result arrived damaged")
        return bytes(content)

    def _read(self, content: bytes, order: Order) -> TestResult:
        try:
            result = unpack_result(io.BytesIO(content))
        except ValueError as error:
            raise LineError(f"its result cannot be read ({str(error)!r:.200})") from None
        if result.parameters != order.parameters or not _fits(result, self._study):
            raise LineError("the result that the site sent belongs to another test or study")
        responses = {name: value for name, value in result.responses.items() if name in self._study.responses}
        return replace(
            result, responses=responses, site=self.name, emulated=result.emulated or not self.physical
        )

    def _heed(self, trouble: str) -> None:
        if trouble and (self.state.state, self.state.detail) != ("offline", trouble):
            log.warning("the site %s has fallen silent: %s", self.name, trouble)
        self._publish(replace(self._last, state="offline", detail=trouble) if trouble else self._last)

    def _show(self, state: Activity, detail: str = "", test: int | None = None) -> None:
        if state == "waiting" and self._last.state != state:
            log.warning("the site %s waits for its operator: %s", self.name, detail)
        shown = SiteState(self.name, state, detail, test, self.physical)
        self._last = replace(shown, state="idle", detail="") if state == "offline" else shown
        self._publish(shown)

    def _publish(self, state: SiteState) -> None:
        if state != self.state:
            self.state = replace(state, since=time.time())


def _fits(result: TestResult, study: Study) -> bool:
    if (history := result.history) is None:
        return result.status == "stopped"
    shapes = {each.shape for each in (history.target, history.displacement, history.velocity, history.force)}
    if len(shapes) > 1 or history.force.shape[1:] != (study.channels,):
        return False
    return history.steps == study.steps if result.status == "completed" else history.steps <= study.steps
