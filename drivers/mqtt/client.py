"""aiomqtt's client, without the turns of the event loop that it spends on each message."""

import asyncio
import logging
import select
import socket
import ssl
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import aiomqtt
import paho.mqtt.client as paho

from ..errors import LinkError
from .broker import Broker

_KEEPALIVE = 20
_LAST_WAIT = 0.05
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

        self._broker, self._event_loop = broker, asyncio.get_running_loop()
        if sys.platform == "win32" and isinstance(self._event_loop, asyncio.ProactorEventLoop):
            raise LinkError(
                "MQTT cannot use Windows's default event loop; "
                "call hybridlab.controller.blocking.block_on in place of asyncio.run"
            )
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
        # The one private name that is used: the paho client underneath, which can send and wait at once.
        # A step then takes 0.6 to 0.7 of the time of a bare echo through aiomqtt's own calls (docs/figures.md).
        self._paho: paho.Client = self._client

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
            await asyncio.wait([connecting])
        except asyncio.CancelledError:
            # A thread is opening the socket, and only then can it be closed.
            await asyncio.gather(connecting, return_exceptions=True)
            raise
        connecting.result()
        self._paho.on_socket_register_write = self._write_at_once

    def send(self, topic: str, payload: bytes) -> None:
        self._paho.publish(topic, payload)

    def poll(self, timeout: float) -> bool:
        """Block until a packet has been read or the time is up. False if the connection has gone."""
        connection = self._paho.socket()
        if connection is None:
            return False
        if select.select((connection,), (), (), timeout)[0]:
            self._paho.loop_read()
            while isinstance(secure := self._paho.socket(), ssl.SSLSocket) and secure.pending():
                self._paho.loop_read()
        return True

    async def until_lost(self) -> None:
        with suppress(aiomqtt.MqttError):
            await anext(self.messages)

    async def leave(self) -> None:
        """Close the socket, whatever state it is in."""
        self._paho.disconnect()
        await asyncio.sleep(0)
        if isinstance(connection := self._paho.socket(), socket.socket):
            # The farewell is still unsent. paho closes a socket that it fails to write to.
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
            self._paho.loop_write()
        # Lets aiomqtt's own task end, and takes the error of a lost connection, which asyncio would log.
        with suppress(TimeoutError):
            await asyncio.wait_for(self.until_lost(), _LAST_WAIT)

    def _write_at_once(self, client: paho.Client, _: Any, connection: Any) -> None:
        client.loop_write()
        if client.want_write() and client.socket() is not None:
            self._event_loop.add_writer(connection.fileno(), client.loop_write)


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
