"""A device end in a thread of its own."""

import asyncio
import threading
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Self

from ..wire import Transport
from .serving import DeviceEnd, serve


class DeviceThread:
    """A context in which the device listens. `finished` holds the error, should its transport fail."""

    def __init__(self, device: DeviceEnd, transport: Transport, polls: bool = False) -> None:
        self._device, self.transport, self._polls = device, transport, polls
        self._stopping = threading.Event()
        self._listening: Future[None] = Future()
        self._pool = ThreadPoolExecutor(1, "device")

    def __enter__(self) -> Self:
        self.finished = self._pool.submit(self._run)
        try:
            wait([self._listening, self.finished], return_when=FIRST_COMPLETED)
            if not self._listening.done():
                self.finished.result()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self.finished.result()

    def stop(self) -> None:
        """Stop serving and close the transport."""
        self._stopping.set()
        self._pool.shutdown()

    def _run(self) -> None:
        # Windows's default loop cannot watch the sockets of an MQTT client.
        with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        await self.transport.open()
        try:
            self._listening.set_result(None)
            await serve(self._device, self.transport, self._stopping, self._polls)
        finally:
            await self.transport.close()
