"""A connection to a broker that restores itself, and knows why it is down."""

import asyncio
import logging
from collections.abc import Callable
from typing import TYPE_CHECKING

from ..errors import DriverError
from .broker import Broker

if TYPE_CHECKING:
    from .client import Client

MESSAGE_LIMIT = 256 * 1024
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 2.0
_log = logging.getLogger("hybridlab.mqtt")


class Connection:
    """Hears one topic and speaks on another, at QoS 0 in a clean session.

    Nothing is queued or retained, so no old message can come back to life; its users repeat what gets lost.
    `receiver` never gets more than `MESSAGE_LIMIT` bytes. It must not call `send`: paho holds a lock meanwhile.
    """

    def __init__(
        self,
        broker: Broker,
        hears: str,
        speaks: str,
        receiver: Callable[[bytes], None],
        timeout: float = 10.0,
    ) -> None:
        self.broker, self.hears, self.speaks = broker, hears, speaks
        self.trouble = "the connection is not open"
        """Why the broker cannot be used now; empty if it can."""
        self._receiver, self._timeout = receiver, timeout
        self._client: Client | None = None
        self._keeper: asyncio.Task[None] | None = None

    async def open(self) -> None:
        """The first attempt must succeed: a wrong address or password does not heal."""
        await self._connect()
        self._keeper = asyncio.create_task(self._keep())

    def send(self, payload: bytes) -> None:
        """Publish at once. While the broker is away, the message is lost."""
        if self._client is not None:
            self._client.send(self.speaks, payload)

    def poll(self, timeout: float) -> bool:
        """Wait for a message without the event loop, whose timers are too coarse. False if disconnected."""
        return self._client is not None and self._client.poll(timeout)

    async def close(self) -> None:
        if keeper := self._keeper:
            self._keeper = None
            keeper.cancel()
            await asyncio.wait([keeper])
        await self._leave("the connection is closed")

    async def _connect(self) -> None:
        from .client import Client

        client = Client(self.broker, self._deliver, self._timeout)
        try:
            await client.join(self.hears)
        except BaseException:
            await client.leave()
            raise
        self._client, self.trouble = client, ""

    async def _leave(self, reason: str) -> None:
        client, self._client, self.trouble = self._client, None, reason
        if client is not None:
            await client.leave()

    async def _keep(self) -> None:
        while self._client is not None:
            await self._client.until_lost()
            await self._leave(f"the connection to the broker {self.broker.url} was lost")
            _log.warning("%s; reconnecting", self.trouble)
            await self._reconnect()
            _log.warning("the broker %s is back", self.broker.url)

    async def _reconnect(self) -> None:
        pause = _FIRST_PAUSE
        while self._client is None:
            await asyncio.sleep(pause)
            pause = min(1.5 * pause, _LONGEST_PAUSE)
            try:
                await self._connect()
            except DriverError as error:
                if str(error) != self.trouble:
                    _log.warning("%s", error)
                self.trouble = str(error)

    def _deliver(self, payload: bytes) -> None:
        if len(payload) > MESSAGE_LIMIT:
            _log.warning("ignored %d bytes on %s: the limit is %d", len(payload), self.hears, MESSAGE_LIMIT)
        elif payload:
            self._receiver(payload)
