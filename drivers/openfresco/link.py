"""The connecting end of an OpenFresco protocol, in SI."""

import asyncio
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ...emulators.compiling import Array
from ..errors import LinkError, Refused
from . import wire

_RETRY = 0.05
_SIZE = wire.USUAL_FRAME_SIZE


@dataclass(frozen=True)
class Peer:
    """A lab controller or an OpenSees `adapter` element, neither of which can say anything about itself."""

    host: str
    port: int
    channels: int = 1
    length: float = 1.0
    """Its unit of length, in metres."""
    force: float = 1.0
    """Its unit of force, in newtons."""
    adapter: bool = False
    measures: Collection[str] = ("displacement", "force")
    """What its replies hold."""
    connect_timeout: float = 10.0
    timeout: float = 30.0

    def __str__(self) -> str:
        return f"the {'OpenSees adapter' if self.adapter else 'OpenFresco controller'} at {self.host}:{self.port}"


class Link:
    def __init__(self, peer: Peer) -> None:
        self._peer, self._owed = peer, 0
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None
        sizes = [peer.channels] * 4 + [1]
        self._counts = [
            size * (name in peer.measures) for name, size in zip(wire.QUANTITIES, sizes, strict=True)
        ]

    async def open(self) -> None:
        peer = self._peer
        if sum(self._counts) > _SIZE:
            raise Refused(
                f"the readings of {peer.channels} channels do not fit in a frame of {_SIZE} numbers"
            )
        deadline = time.monotonic() + peer.connect_timeout
        while self._streams is None:
            try:
                async with asyncio.timeout(max(deadline - time.monotonic(), _RETRY)):
                    self._streams = await asyncio.open_connection(peer.host, peer.port)
            except (OSError, UnicodeError) as error:
                if not isinstance(error, ConnectionRefusedError) or time.monotonic() > deadline:
                    raise LinkError(
                        f"cannot reach {peer} ({str(error) or 'no answer'}); start it first, and check host and port"
                    ) from None
                await asyncio.sleep(_RETRY)
        self._owed = 0
        self._streams[1].write(wire.HEADER.pack(peer.channels, 0, 0, 0, 0, *self._counts, _SIZE))

    async def exchange(self, displacement: Sequence[float] | None = None) -> Array:
        """Command a displacement, if one is given. Returns each channel's displacement, then each one's force."""
        peer = self._peer
        if self._streams is None:
            raise LinkError(f"{peer} is not connected")
        reader, writer = self._streams
        request = _frame(wire.GET_FORCE if peer.adapter else wire.GET_MEASUREMENTS)
        if displacement is not None:
            request = _frame(wire.SET_TRIAL, *(each / peer.length for each in displacement)) + request
        writer.write(request)
        # A wait that was cancelled leaves its reply behind, and replies carry no number.
        self._owed, reply = self._owed + 1, b""
        try:
            async with asyncio.timeout(peer.timeout):
                while self._owed:
                    reply = await reader.readexactly(8 * _SIZE)
                    self._owed -= 1
        except TimeoutError:
            await self.close()
            raise LinkError(f"{peer} did not answer within {peer.timeout:g} s") from None
        except OSError, asyncio.IncompleteReadError:
            await self.close()
            raise LinkError(f"{peer} has closed the connection") from None
        values, first_force = np.frombuffer(reply, "<f8"), sum(self._counts[:3])
        forces = values[first_force : first_force + peer.channels]
        with np.errstate(all="ignore"):
            return np.array([values[: peer.channels] * peer.length, forces * peer.force])

    async def close(self) -> None:
        streams, self._streams = self._streams, None
        if streams is not None:
            writer = streams[1]
            if not writer.is_closing():
                writer.write(_frame(wire.END))
            writer.close()
            with suppress(OSError):
                await asyncio.wait_for(writer.wait_closed(), self._peer.connect_timeout)


def _frame(*values: float) -> bytes:
    return np.array(values, "<f8").tobytes().ljust(8 * _SIZE, b"\0")
