"""Runs a device end on a transport, by the wall clock."""

import asyncio
import os
import threading
from functools import partial
from time import perf_counter, sleep
from typing import Protocol

from ..wire import Transport

_LONGEST_BACKLOG = 0.05
_SHORTEST_SLEEP = 0.0005
_give_way = getattr(os, "sched_yield", partial(sleep, 0))


class DeviceEnd(Protocol):
    """What `Device` offers."""

    @property
    def period(self) -> float: ...

    @property
    def streaming(self) -> bool:
        """Whether a real-time test is under way."""
        ...

    def receive(self, data: bytes) -> bytes: ...

    def tick(self, overrun: bool = False) -> bytes: ...


async def serve(
    device: DeviceEnd, transport: Transport, stopping: threading.Event | None = None, polls: bool = False
) -> None:
    """Serve an open transport until cancelled, or until `stopping` is set.

    A serial transport blocks for moments, so give each device an event loop of its own. With `polls` it keeps
    a core busy during a real-time test whose step is so short that waking a core can take longer.
    """
    due = now = perf_counter()
    slipped = 0
    while True:
        if polls and device.streaming and device.period < _SHORTEST_SLEEP:
            # The system needs this core too, to carry the last answer to the host.
            _give_way()
            data = await transport.read(0.0)
        else:
            data = await transport.read(due - now if due > now else 0.0)
        if data and (answer := device.receive(data)):
            await transport.write(answer)
        if (now := perf_counter()) < due:
            continue
        # When this process stalls, a real-time clock slips: a burst of ticks would leave the host no time.
        overrun = now - due > (device.period if device.streaming else _LONGEST_BACKLOG)
        # Each tick that the stall swallowed marks a later one as late, so that the count stays true.
        slipped = slipped + overrun * int((now - due) / device.period) if device.streaming else 0
        if answer := device.tick(slipped > 0):
            await transport.write(answer)
        slipped -= slipped > 0
        due = (now if overrun else due) + device.period
        if stopping is not None and stopping.is_set():
            return
        if not device.streaming:
            await asyncio.sleep(0)
        now = perf_counter()
