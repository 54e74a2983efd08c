"""Real brokers on loopback, in processes of their own, with TLS and passwords.

HYBRIDLAB_TEST_BROKER=mosquitto picks Mosquitto with the shipped configuration; the default is amqtt.
"""

import asyncio
import os
import shutil
import socket
import ssl
import subprocess
import sys
import time
from pathlib import Path

import pytest
import trustme

from hybridlab.drivers.mqtt import Broker

ROOT = Path(__file__).parents[1]
SHIPPED = ROOT / "examples" / "mosquitto"
KIND = os.environ.get("HYBRIDLAB_TEST_BROKER", "amqtt")
MOSQUITTO = shutil.which("mosquitto", path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"]))
USERS = ("controller", "north", "south", "bay1", "bay2")


needs_mosquitto = pytest.mark.skipif(KIND != "mosquitto", reason="HYBRIDLAB_TEST_BROKER is not mosquitto")


def password_of(user):
    return f"secret-of-{user}"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class BrokerProcess:
    """`settings` replace lines of the shipped Mosquitto configuration; None removes one."""

    def __init__(self, folder, kind=KIND, users=USERS, tls=True, **settings):
        self.folder, self.kind, self.users, self.tls, self.port = Path(folder), kind, users, tls, free_port()
        self._settings = settings | ({} if tls else dict.fromkeys(["certfile", "keyfile", "tls_version"]))
        self.folder.mkdir(parents=True, exist_ok=True)
        authority = trustme.CA()
        certificate = authority.issue_cert("127.0.0.1")
        authority.cert_pem.write_to_path(self.folder / "ca.crt")
        certificate.cert_chain_pems[0].write_to_path(self.folder / "broker.crt")
        certificate.private_key_pem.write_to_path(self.folder / "broker.key")
        for user in users:
            (self.folder / f"{user}.password").write_text(password_of(user) + "\n")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self, users=None):
        users = self._admitted = self.users if users is None else users
        command = self._mosquitto(users) if self.kind == "mosquitto" else self._amqtt(users)
        with (self.folder / "broker.log").open("w") as log:
            environment = os.environ | {"PYTHONPATH": str(ROOT)}
            self._process = subprocess.Popen(
                command, cwd=self.folder, env=environment, stdout=log, stderr=log
            )
        while self._process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            time.sleep(0.02)
        raise RuntimeError((self.folder / "broker.log").read_text())

    def kill(self):
        self._process.kill()
        self._process.wait()

    def restore(self):
        """After a test that may have killed it, or changed its users."""
        if self._process.poll() is not None or self._admitted != self.users:
            self.kill()
            self.start()

    def login(self, user, port=None):
        url = f"mqtt{'s' * self.tls}://127.0.0.1:{port or self.port}"
        authority = self.folder / "ca.crt" if self.tls else None
        return Broker(url, user, self.folder / f"{user}.password", ca_file=authority)

    def keys(self, user, port=None):
        """That login, as lines of a rig file."""
        login = self.login(user, port)
        keys = {
            "broker": login.url,
            "username": user,
            "password_file": login.password_file,
            "ca_file": login.ca_file,
        }
        return "".join(f"{key} = '{value}'\n" for key, value in keys.items() if value)

    def _mosquitto(self, users):
        # Started by root, Mosquitto would change to a user who cannot read this folder.
        settings = {"listener": f"{self.port} 127.0.0.1", "user": "root"} | self._settings
        shipped = (SHIPPED / "mosquitto.conf").read_text().splitlines()
        lines = [f"{key} {value}" for key, value in settings.items() if value is not None]
        lines += [line for line in shipped if line.partition(" ")[0] not in settings]
        (self.folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        shutil.copy(SHIPPED / "access.acl", self.folder)
        (self.folder / "passwords").write_text("".join(f"{user}:{password_of(user)}\n" for user in users))
        subprocess.run(
            ["mosquitto_passwd", "-U", "passwords"], cwd=self.folder, check=True, capture_output=True
        )
        return [MOSQUITTO, "-c", "mosquitto.conf"]

    def _amqtt(self, users):
        return [sys.executable, "-m", __name__, str(self.port), "tls" if self.tls else "plain", *users]


@pytest.fixture(scope="session")
def standing_broker(tmp_path_factory):
    with BrokerProcess(tmp_path_factory.mktemp("broker")) as running:
        yield running


@pytest.fixture
def broker(standing_broker):
    standing_broker.restore()
    return standing_broker


@pytest.fixture
def lax_broker(broker, tmp_path):
    """One that retains messages and passes large ones, as the shipped configuration does not."""
    if KIND != "mosquitto":
        yield broker
        return
    with BrokerProcess(tmp_path / "lax", retain_available=None, max_packet_size=None) as running:
        yield running


async def publish(login, topic, *payloads, retain=False):
    """As any other program would. Returns once the broker has taken them."""
    import aiomqtt

    options = {"username": login.username, "password": login.password(), "tls_context": login.tls()}
    async with aiomqtt.Client(*login.address, **options) as client:
        for payload in payloads:
            await client.publish(topic, payload, qos=1, retain=retain)


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


async def _serve_amqtt(port, security, *users):
    from hybridlab.drivers.mqtt.embedded import embedded_broker

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain("broker.crt", "broker.key")
    passwords = {user: password_of(user) for user in users}
    async with embedded_broker(passwords, int(port), context if security == "tls" else None):
        await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(_serve_amqtt(*sys.argv[1:]))
