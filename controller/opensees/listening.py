"""The ports that a model's elements connect to."""

import os
import socket
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from ...substructures.errors import InputError

LOOPBACK = "127.0.0.1"


@contextmanager
def listening(ports: Sequence[int], host: str = LOOPBACK) -> Iterator[list[socket.socket]]:
    """A port of 0 stands for any that is free."""
    with ExitStack() as stack:
        yield [stack.enter_context(_listen(host, port)) for port in ports]


def _listen(host: str, port: int) -> socket.socket:
    if not host.strip():
        raise InputError("the address to listen on is empty; give one of this machine's")
    try:
        return socket.create_server((host, port))
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such IPv4 address"
        raise InputError(
            f"cannot listen on {host}:{port} ({cause}); choose another port or address"
        ) from None
