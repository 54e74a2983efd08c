"""aiomqtt's client, without the turns of the event loop that it spends on each message."""

import asyncio
import logging
import select
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import aiomqtt

from ..errors import LinkError
from .broker import Broker

_KEEPALIVE = 20
_REFUSED_LOGIN = ("Not authorized", "Bad user name or password")
# paho's own log only repeats what `_explain` says better.
_SILENT = logging.Logger("paho", logging.CRITICAL)


class Client(aiomqtt.Client):
    """One connection's lifetime: a used client can report a refused login as a success."""

    def __init__(self, broker: Broker, receiver: Callable[[bytes], None], timeout: float) -> None:
        class Delivery(asyncio.Queue[aiomqtt.Message]):
            def put_nowait(self, item: aiomqtt.Message) -> None:
                # What the broker retained was meant for an earlier time.
                if not item.retain:
                    receiver(item.payload)

        self._broker = broker
        super().__init__(
            *broker.address,
            username=broker.username,
            password=broker.password(),
            tls_context=broker.tls(),
            logger=_SILENT,
            clean_session=True,
            keepalive=_KEEPALIVE,
            timeout=timeout,
            queue_type=Delivery,
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
        )

    async def join(self, topic: str) -> None:
        """Connect and subscribe."""
        try:
            await self._connect()
            (granted,) = await self.subscribe(topic)
        except aiomqtt.MqttError as error:
            raise LinkError(_explain(error, self._broker)) from None
        if getattr(granted, "is_failure", False):
            raise LinkError(f"the access list of the broker {self._broker.url} forbids reading {topic}")

    async def _connect(self) -> None:
        connecting = asyncio.ensure_future(self.__aenter__())
        try:
            await asyncio.shield(connecting)
        except asyncio.CancelledError:
            # A thread is opening the socket, and only then can it be closed.
            await asyncio.gather(connecting, return_exceptions=True)
            raise
        self._client.on_socket_register_write = self._write_at_once

    def send(self, topic: str, payload: bytes) -> None:
        self._client.publish(topic, payload)

    def poll(self, timeout: float) -> bool:
        """Block until a packet has been read or the time is up. False if the connection has gone."""
        connection = self._client.socket()
        if connection is None:
            return False
        if select.select((connection,), (), (), timeout)[0]:
            self._client.loop_read()
            while isinstance(secure := self._client.socket(), ssl.SSLSocket) and secure.pending():
                self._client.loop_read()
        return True

    async def until_lost(self) -> None:
        with suppress(aiomqtt.MqttError):
            await anext(self.messages)

    async def leave(self) -> None:
        """Close the socket, whatever state it is in."""
        self._client.disconnect()
        await asyncio.sleep(0)
        self._client._sock_close()
        # Lets aiomqtt's own task end.
        await asyncio.sleep(0)
        if self._disconnected.done() and not self._disconnected.cancelled():
            self._disconnected.exception()

    def _write_at_once(self, client: Any, _: Any, connection: Any) -> None:
        client.loop_write()
        if client.want_write() and client.socket() is not None:
            self._loop.add_writer(connection.fileno(), client.loop_write)


def _explain(error: aiomqtt.MqttError, broker: Broker) -> str:
    """Why a connection failed, and what to do."""
    cause, name = error.__context__, f"the broker {broker.url}"
    if isinstance(error, aiomqtt.MqttCodeError) and error.rc in _REFUSED_LOGIN:
        who = f"the login of '{broker.username}'" if broker.username else "a client without a login"
        return f"{name} refused {who}; check the username and the password"
    if isinstance(cause, ssl.SSLCertVerificationError):
        remedy = "check the host's name, or give the broker's certificate authority as ca_file"
        return f"the certificate of {name} is not trusted ({cause.verify_message.rstrip('.')}); {remedy}"
    if isinstance(cause, ssl.SSLError | ConnectionResetError):
        return f"{name} broke off the connection ({error}); check that this port speaks TLS"
    if isinstance(cause, TimeoutError):
        return f"{name} did not answer in time; check the port, and whether it needs mqtt:// or mqtts://"
    if isinstance(cause, OSError):
        return f"{name} cannot be reached ({cause.strerror}); check that it runs, and its address"
    return f"{name} cannot be used: {error}"
