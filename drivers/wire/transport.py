"""What carries frames between a host and a device."""

from typing import Protocol


class Transport(Protocol):
    """Either end of a link, which may lose, repeat, split or corrupt what it carries.

    A failure that waiting will not cure is a `LinkError`.
    """

    name: str
    """For messages: "port COM4"."""
    advice: str
    """How to make this link faster."""

    @property
    def trouble(self) -> str:
        """What the transport knows to be wrong while it tries to recover by itself; otherwise empty."""
        ...

    async def open(self) -> None: ...

    async def write(self, data: bytes) -> None:
        """Send whole frames, or drop them if they cannot leave now: the protocol repeats what matters."""

    async def read(self, timeout: float) -> bytes:
        """Whatever has arrived, or nothing once `timeout` seconds have passed. Zero polls."""
        ...

    async def close(self) -> None:
        """Never raises, even if the link was never opened."""
