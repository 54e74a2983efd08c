"""The wire protocol over a broker: frames go down `TOPIC/commands` and come back up `TOPIC/replies`."""

import asyncio
import logging
from collections import deque
from statistics import median
from time import perf_counter

from ..errors import Refused
from ..protocol import Arming, DeviceInfo, Status
from ..wire import WireDriver
from .broker import Broker, check_topic
from .connection import Connection

# A wait this short blocks the event loop, whose timers are too coarse for a device's clock.
_BRIEF_WAIT = 0.002
_MOST_WAITING = 4096
_LONGEST_PAYLOAD = 16 * 1024
_EMPTY_FRAME = b"\xc0"
_STALL = 0.025
# Two messages that a busy broker reads together leave in one packet, which hides the stall.
_APART = 0.008
_STALL_TRIALS, _ENOUGH_PROMPT = 7, 3
_BASELINE_QUERIES, _BASELINE_TIME = 10, 0.2
_UNHEARD = "check that it is switched on, has this topic, and that the broker's access list admits both"
_NO_DELAY = "set `set_tcp_nodelay true` in Mosquitto's configuration (TCP_NODELAY in another broker)"
_log = logging.getLogger("hybridlab.mqtt")


class MqttTransport:
    """The host's end, or with `device` the device's. It reconnects by itself."""

    advice = "use a broker on the laboratory's own network, or send whole tests to a `hybridlab site`"

    def __init__(self, broker: Broker, topic: str, device: bool = False, timeout: float = 10.0) -> None:
        self.name = f"topic {check_topic(topic)} at {broker.url}"
        down, up = f"{topic}/commands", f"{topic}/replies"
        hears, speaks = (down, up) if device else (up, down)
        self._connection = Connection(broker, hears, speaks, self._take, timeout)
        self._arrived: deque[bytes] = deque(maxlen=_MOST_WAITING)
        self._waiting: asyncio.Future[None] | None = None
        self._ever_heard = False

    @property
    def trouble(self) -> str:
        return self._connection.trouble or ("" if self._ever_heard else _UNHEARD)

    async def open(self) -> None:
        self._arrived.clear()
        await self._connection.open()

    async def write(self, data: bytes) -> None:
        self._connection.send(data)

    async def read(self, timeout: float) -> bytes:
        arrived = self._arrived
        if not arrived:
            if not self._connection.poll(timeout if timeout < _BRIEF_WAIT else _BRIEF_WAIT):
                await self._wait(timeout)
            elif not arrived and timeout > _BRIEF_WAIT:
                await self._wait(timeout - _BRIEF_WAIT)
        data = b"".join(arrived)
        arrived.clear()
        return data

    async def close(self) -> None:
        await self._connection.close()

    async def _wait(self, timeout: float) -> None:
        self._waiting = asyncio.get_running_loop().create_future()
        await asyncio.wait([self._waiting], timeout=timeout)
        self._waiting = None

    def _take(self, payload: bytes) -> None:
        if len(payload) <= _LONGEST_PAYLOAD:
            self._arrived.append(payload)
            self._ever_heard = True
            if self._waiting is not None and not self._waiting.done():
                self._waiting.set_result(None)


class MqttDriver(WireDriver):
    """A device behind a broker. `stall` is the time for which the broker was found to hold messages back."""

    def __init__(
        self, broker: Broker, topic: str, connect_timeout: float = 10.0, timeout: float = 5.0
    ) -> None:
        super().__init__(MqttTransport(broker, topic, timeout=connect_timeout), connect_timeout, timeout)
        self.stall = 0.0
        self._broker = broker

    async def connect(self) -> DeviceInfo:
        info = await super().connect()
        try:
            self.stall = await self._measure_stall()
        except BaseException:
            await self.close()
            raise
        if self.stall:
            _log.warning("%s", self._stall_notice)
        return info

    async def arm(self, arming: Arming) -> Status:
        # The round trip alone would pass: only a target that follows a heartbeat is held back.
        if arming.clock == "real-time" and self.stall > arming.dt / 2:
            raise Refused(f"{self._stall_notice}, or use lockstep")
        return await super().arm(arming)

    @property
    def _stall_notice(self) -> str:
        delay = f"{self.stall * 1e3:.0f} ms"
        problem = f"a message that closely follows another waits {delay} at the broker {self._broker.url}"
        return f"{problem}; {_NO_DELAY}"

    async def _measure_stall(self) -> float:
        """Under Nagle's algorithm the second of two messages nearly always waits; a busy link delays only some."""
        alone, seconds = float("inf"), []
        end = perf_counter() + _BASELINE_TIME
        for _ in range(_BASELINE_QUERIES):
            if perf_counter() < end:
                alone = min(alone, await self._time_query(b""))
        for _ in range(_STALL_TRIALS):
            alone = min(alone, await self._time_query(b""), await self._time_query(b""))
            seconds.append(await self._time_query(_EMPTY_FRAME))
            if sum(second - alone < _STALL for second in seconds) >= _ENOUGH_PROMPT:
                return 0.0
        return median(seconds) - alone

    async def _time_query(self, before: bytes) -> float:
        if before:
            await self._transport.write(before)
            await asyncio.sleep(_APART)
        start = perf_counter()
        await self.status()
        return perf_counter() - start
