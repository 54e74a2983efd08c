"""A broker inside this process, for dry runs. It needs the `broker` extra."""

import asyncio
import hmac
import logging
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial

from amqtt.broker import Broker
from amqtt.plugins.base import BaseAuthPlugin
from amqtt.session import Session

LOOPBACK = "127.0.0.1"


class Logins(BaseAuthPlugin):
    """Even on loopback, other users of the machine stay out."""

    @dataclass
    class Config(BaseAuthPlugin.Config):
        passwords: dict[str, str] = field(default_factory=dict)

    async def authenticate(self, *, session: Session) -> bool:
        expected = self._get_config_option("passwords", {}).get(session.username)
        given = session.password or ""
        return expected is not None and hmac.compare_digest(expected.encode(), given.encode())


@asynccontextmanager
async def embedded_broker(
    passwords: dict[str, str], port: int = 0, tls: ssl.SSLContext | None = None
) -> AsyncIterator[int]:
    """Serves these users on 127.0.0.1, and yields the port."""
    for chatty in ("amqtt", "transitions"):
        logging.getLogger(chatty).setLevel(logging.CRITICAL)
    # The socket is ours, so amqtt's default of listening on every interface never applies.
    listeners = {"default": {"type": "external", "bind": LOOPBACK}}
    broker = Broker({"listeners": listeners, "plugins": {f"{__name__}.Logins": {"passwords": passwords}}})
    await broker.start()
    try:
        serve = partial(broker.stream_connected, listener_name="default")
        server = await asyncio.start_server(serve, LOOPBACK, port, ssl=tls)
        try:
            yield server.sockets[0].getsockname()[1]
        finally:
            server.close()
    finally:
        await broker.shutdown()
