"""A bare aiomqtt echo: `python mqtt_echo.py PORT USER PASSWORD_FILE [CA_FILE]`, on this machine."""

import asyncio
import socket
import ssl
import sys
from pathlib import Path

import aiomqtt

DOWN, UP = "hybridlab/devices/bay2/commands", "hybridlab/devices/bay2/replies"


def client(port: int | str, user: str, password_file: str | Path, ca_file: str | Path = "") -> aiomqtt.Client:
    return aiomqtt.Client(
        "127.0.0.1",
        int(port),
        username=user,
        password=Path(password_file).read_text().strip(),
        tls_context=ssl.create_default_context(cafile=ca_file) if ca_file else None,
        socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
    )


async def echo(*login: str) -> None:
    async with client(*login) as far:
        await far.subscribe(DOWN)
        print("ready", flush=True)
        async for message in far.messages:
            await far.publish(UP, message.payload)


if __name__ == "__main__":
    asyncio.run(echo(*sys.argv[1:]))
