"""A controller's line to one site: questions repeated until they are answered, under the site's lease."""

import asyncio
import itertools
import secrets
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import Any

from ...drivers import DriverError
from ...drivers.mqtt import Broker
from ...drivers.mqtt.connection import MESSAGE_LIMIT, Connection
from .messages import Answer, Declaration, Kind, Question, Unacceptable, pack, topics, unpack

_SHORTEST_RETRY, _LONGEST_RETRY = 0.2, 4.0
_BEATS_PER_LEASE = 6
_SILENT = "check that `hybridlab site` runs under this name, and that the broker's access list admits both"
type Reply = tuple[Answer, bytes]


class LineError(Exception):
    """The site is silent, serves another controller, or refuses."""


class Line:
    """`timeout` is the silence that counts as the loss of the site. `notify` hears of trouble, and "" of its end."""

    def __init__(self, site: str, broker: Broker, timeout: float, notify: Callable[[str], None]) -> None:
        self._timeout, self._notify = timeout, notify
        requests, replies = topics(site)
        self._connection = Connection(broker, replies, requests, self._hear, min(timeout, 10.0))
        self._sequences = itertools.count(1)
        self._pending: dict[int, asyncio.Future[Reply]] = {}
        self._heart: asyncio.Task[None] | None = None
        self._retry, self._pulse = _SHORTEST_RETRY, 1.0
        self._controller = self._token = self.ledger = self.doubt = ""

    async def open(self) -> Declaration:
        self._controller, self._news, self.doubt = secrets.token_hex(8), asyncio.Event(), ""
        try:
            await self._connection.open()
            answer, _ = await self.ask("status")
            if answer.declaration is None:
                raise LineError("the site does not say what it is")
        except BaseException as error:
            await self._connection.close()
            if isinstance(error, DriverError):
                raise LineError(str(error)) from None
            raise
        self._heart = asyncio.create_task(self._beat())
        return answer.declaration

    async def close(self) -> None:
        if heart := self._heart:
            self._heart = None
            heart.cancel()
            await asyncio.wait([heart])
            # If this is lost, the lease runs out.
            with suppress(LineError, TimeoutError):
                async with asyncio.timeout(min(2 * self._retry, 1.0)):
                    await self._exchange("leave")
        await self._connection.close()

    async def ask(self, kind: Kind, body: bytes = b"", **fields: Any) -> Reply:
        """Wins the lease first if need be, waiting out a holder that has died."""
        if kind != "status":
            self._news.clear()
        beats, asking = None, kind
        while True:
            if asking == kind:
                answer, content = await self._exchange(kind, body, **fields)
            else:
                answer, content = await self._exchange(asking)
            if answer.refusal:
                raise LineError(answer.refusal)
            if answer.holder == "you" and asking == kind:
                return answer, content
            self._token, self._pulse = answer.token, answer.lease / _BEATS_PER_LEASE
            asking = kind if answer.holder == "you" else "status"
            if answer.holder == "another":
                if beats not in (None, answer.beats):
                    raise LineError("the site serves another controller; wait until that one has finished")
                beats = answer.beats
                await asyncio.sleep(self._pulse / 2)

    async def until_news(self) -> None:
        """Wait until the site has something new to say, or might have said it in vain."""
        with suppress(TimeoutError):
            async with asyncio.timeout(self._pulse):
                await self._news.wait()

    async def _exchange(self, kind: Kind, body: bytes = b"", **fields: Any) -> Reply:
        sequence = next(self._sequences)
        question = Question(
            controller=self._controller, sequence=sequence, kind=kind, token=self._token, **fields
        )
        if len(payload := pack(question, body)) > MESSAGE_LIMIT:
            raise LineError(f"the request is larger than the {MESSAGE_LIMIT} bytes that a message may have")
        self._pending[sequence] = reply = asyncio.get_running_loop().create_future()
        # Only the intended waits count as silence, since this process may itself stand still.
        start, pause, waited = monotonic(), self._retry, 0.0
        longest = min(self._timeout / 4, _LONGEST_RETRY)
        try:
            while waited < self._timeout:
                self._connection.send(payload)
                await asyncio.wait([reply], timeout=(pause := min(pause, longest)))
                if reply.done():
                    self._retry = min(max(2 * (monotonic() - start), _SHORTEST_RETRY), longest)
                    self._notify("")
                    return reply.result()
                waited, pause = waited + pause, 1.5 * pause
                if waited >= 2 * longest:
                    self._notify(self._cause)
        finally:
            del self._pending[sequence]
        raise LineError(f"no answer for {self._timeout:g} s: {self._cause}")

    @property
    def _cause(self) -> str:
        return self._connection.trouble or self.doubt or _SILENT

    def _hear(self, payload: bytes) -> None:
        try:
            answer, body = unpack(Answer, payload)
        except Unacceptable as fault:
            answer, body = Answer(**fault.envelope.model_dump(), refusal=str(fault), ledger=self.ledger), b""
        except ValueError:
            return
        if answer.controller != self._controller:
            return
        self.ledger = self.ledger or answer.ledger
        if answer.ledger != self.ledger:
            self.doubt = "a site with another folder answers under this name, and cannot know what has run"
        elif answer.sequence == 0:
            self._news.set()
        elif (reply := self._pending.get(answer.sequence)) and not reply.done():
            reply.set_result((answer, body))

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(self._pulse)
            try:
                await self.ask("status")
            except LineError as error:
                self._notify(str(error))
