"""Requests and their answers, over a transport that may lose either."""

from collections import deque
from time import perf_counter

from ..errors import LinkError
from .framing import Decoder, encode
from .messages import HEADER, HELLO, INFO, STATUS
from .transport import Transport

_MOST_WAITING = 1 << 16


class Link:
    """`inbox` holds, in order, the messages that answered no request."""

    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self.decoder = Decoder()
        self.inbox: deque[bytes] = deque(maxlen=_MOST_WAITING)
        self.retry = 0.1
        self._sequence = 0

    async def ask(self, kind: int, test_id: int, body: bytes, timeout: float) -> bytes:
        """Repeat a request until it is answered, and return the answer's body."""
        self._sequence += 1
        request = encode(HEADER.pack(kind, test_id, self._sequence) + body)
        answer = HEADER.pack(INFO if kind == HELLO else STATUS, test_id, self._sequence)
        expected = answer if kind == HELLO else answer + bytes([kind])
        deadline = perf_counter() + timeout
        while (now := perf_counter()) < deadline:
            await self.transport.write(request)
            if message := await self._wait_for(expected, min(now + self.retry, deadline)):
                return message[HEADER.size :]
        raise self.silence(timeout)

    async def listen(self, seconds: float) -> None:
        """Wait for this long, or until something arrives."""
        self.inbox.extend(self.decoder.feed(await self.transport.read(seconds)))

    def silence(self, timeout: float) -> LinkError:
        problem = f"the device on {self.transport.name} gave no answer for {timeout:g} s"
        if self.transport.trouble:
            return LinkError(f"{problem}: {self.transport.trouble}")
        if noise := self.decoder.take_noise():
            return LinkError(
                f"{problem}, but sent {noise[-60:]!r}; it may have restarted, "
                "or use another baud rate or other firmware"
            )
        return LinkError(f"{problem}; check that it is switched on and connected")

    async def _wait_for(self, prefix: bytes, deadline: float) -> bytes | None:
        answer = None
        while answer is None:
            left = max(deadline - perf_counter(), 0.0)
            for message in self.decoder.feed(await self.transport.read(left)):
                if message.startswith(prefix):
                    answer = message
                else:
                    self.inbox.append(message)
            if not left:
                break
        return answer
