"""Addresses, logins, certificates and the access list."""

import asyncio
import gc
import sys
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

import pytest
import trustme

from hybridlab.drivers import LinkError, Refused
from hybridlab.drivers.mqtt import PASSWORD_VARIABLE, Broker, check_topic
from hybridlab.drivers.mqtt.connection import MESSAGE_LIMIT, Connection
from tests.brokers import needs_mosquitto, password_of, publish, until

REQUESTS, REPLIES = "hybridlab/sites/north/requests", "hybridlab/sites/north/replies"


@asynccontextmanager
async def listening(login, hears=REQUESTS, speaks=REPLIES):
    connection = Connection(login, hears, speaks, (heard := []).append, timeout=60)
    try:
        await connection.open()
        yield connection, heard
    finally:
        await connection.close()


# Constructing a Broker connects to nothing.
@pytest.mark.parametrize(
    ("url", "username", "message"),
    [
        ("mqtt://broker.invalid", "north", "needs TLS"),
        ("mqtt://192.0.2.1:1883", "north", "needs TLS"),
        ("mqtt://0.0.0.0", "north", "needs TLS"),
        ("mqtt://127.0.0.1.invalid", "north", "needs TLS"),
        ("mqtt://localhost.invalid", "north", "needs TLS"),
        ("mqtts://broker.invalid", None, "needs a login"),
        ("mqtts://north:hunter2@broker.invalid", "north", "may hold no login"),
        ("mqtts://broker.invalid?password=hunter2", "north", "address is mqtts://HOST:PORT"),
        ("mqtts://north:hunter2", "north", "address is mqtts://HOST:PORT"),
        ("ws://127.0.0.1", None, "address is mqtts://HOST:PORT"),
        ("127.0.0.1:1883", None, "address is mqtts://HOST:PORT"),
    ],
)
def test_an_unsafe_address_is_refused_without_repeating_a_secret(url, username, message):
    with pytest.raises(Refused, match=message) as caught:
        Broker(url, username)
    assert "hunter2" not in str(caught.value)


def test_loopback_needs_nothing_and_tls_always_verifies():
    assert Broker("mqtt://localhost").address == ("localhost", 1883)
    assert Broker("MQTT://[::1]:1900/").address == ("::1", 1900)
    context = Broker("mqtts://broker.invalid", "north").tls()
    assert context.check_hostname and context.verify_mode.name == "CERT_REQUIRED"


@pytest.mark.parametrize("content", [b"open sesame", b"open sesame\r\n", b"\xef\xbb\xbfopen sesame\nnote\n"])
def test_a_password_file_as_editors_save_it(tmp_path, content):
    (tmp_path / "password").write_bytes(content)
    login = Broker("mqtt://127.0.0.1", "north", tmp_path / "password")
    assert login.password() == "open sesame" and "sesame" not in repr(login)


def test_a_password_from_the_environment(monkeypatch):
    monkeypatch.delenv(PASSWORD_VARIABLE, raising=False)
    login = Broker("mqtt://127.0.0.1", "north")
    with pytest.raises(Refused, match=PASSWORD_VARIABLE):
        login.password()
    monkeypatch.setenv(PASSWORD_VARIABLE, "open sesame")
    assert login.password() == "open sesame"


@pytest.mark.parametrize("topic", ["lab/#", "lab/+/bay", "$SYS/bay", "", "lab//bay", "lab/\0", "x" * 201])
def test_a_topic_means_only_itself(topic):
    with pytest.raises(Refused, match="topic"):
        check_topic(topic)


async def test_a_wrong_password_is_named_and_not_shown(broker, tmp_path, caplog):
    (tmp_path / "password").write_text("hunter2")
    with caplog.at_level("DEBUG"), pytest.raises(LinkError, match="refused the login of 'north'") as caught:
        async with listening(replace(broker.login("north"), password_file=tmp_path / "password")):
            pass
    assert "hunter2" not in f"{caught.value} {caplog.text}"


async def test_nobody_gets_in_without_a_login(broker):
    with pytest.raises(LinkError, match="refused a client without a login"):
        async with listening(replace(broker.login("north"), username=None, password_file=None)):
            pass


@pytest.mark.parametrize("fault", ["another authority", "the system's authorities", "another host"])
async def test_an_untrusted_certificate_is_refused(broker, tmp_path, fault):
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.crt")
    changes = {
        "another authority": {"ca_file": tmp_path / "other.crt"},
        "the system's authorities": {"ca_file": None},
        "another host": {"url": f"mqtts://localhost:{broker.port}"},
    }
    with pytest.raises(LinkError, match=r"certificate .* is not trusted"):
        async with listening(replace(broker.login("north"), **changes[fault])):
            pass


@pytest.mark.parametrize("broker_is", ["stuck", "gone"])
async def test_closing_ends_a_connection_whatever_its_state(broker_is, caplog):
    async def greet(reader, writer):
        await reader.read(1000)
        writer.write(b"\x20\x02\x00\x00")  # CONNACK
        subscription = await reader.read(1000)
        writer.write(b"\x90\x03" + subscription[2:4] + b"\x00")  # SUBACK
        await peers.put((reader, writer))

    peers = asyncio.Queue()
    async with await asyncio.start_server(greet, "127.0.0.1", 0) as server:
        async with listening(Broker(f"mqtt://127.0.0.1:{server.sockets[0].getsockname()[1]}")) as (sender, _):
            reader, writer = await peers.get()
            if broker_is == "gone":
                writer.transport.abort()
                await writer.wait_closed()
            # More than the system's buffers take, so that nothing more can be sent.
            for _ in range(100):
                sender.send(bytes(MESSAGE_LIMIT))
        assert len(await reader.read()) < 100 * MESSAGE_LIMIT
        writer.close()
    gc.collect()
    assert [each.message for each in caplog.records if each.name == "asyncio"] == []


async def test_giving_up_on_a_silent_broker_logs_nothing(caplog):
    peers = asyncio.Queue()
    async with await asyncio.start_server(lambda _, writer: peers.put(writer), "127.0.0.1", 0) as server:
        broker = Broker(f"mqtt://127.0.0.1:{server.sockets[0].getsockname()[1]}")
        opening = asyncio.create_task(Connection(broker, REQUESTS, REPLIES, print, timeout=1).open())
        writer = await peers.get()
        opening.cancel()
        with pytest.raises(asyncio.CancelledError):
            await opening
        writer.close()
    gc.collect()
    assert [each.message for each in caplog.records if each.name == "asyncio"] == []


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows has that loop")
def test_a_loop_that_cannot_watch_a_socket_is_refused(broker):
    with pytest.raises(LinkError, match="block_on"):
        asyncio.run(Connection(broker.login("north"), REQUESTS, REPLIES, print, timeout=1).open())


async def test_an_oversized_message_is_dropped(lax_broker, caplog):
    async with listening(lax_broker.login("north")) as (_, heard):
        await publish(lax_broker.login("controller"), REQUESTS, bytes(2_000_000), bytes(MESSAGE_LIMIT))
        await until(lambda: heard)
    assert [len(each) for each in heard] == [MESSAGE_LIMIT] and "ignored 2000000 bytes" in caplog.text


@needs_mosquitto
async def test_the_shipped_configuration_passes_our_largest_message_and_no_more(broker, caplog):
    controller = listening(broker.login("controller"), REPLIES, REQUESTS)
    async with listening(broker.login("north")) as (_, heard), controller as (sender, _):
        sender.send(bytes(300_000))
        await until(lambda: "is back" in caplog.text)
        sender.send(bytes(MESSAGE_LIMIT))
        await until(lambda: heard)
    assert [len(each) for each in heard] == [MESSAGE_LIMIT] and "ignored" not in caplog.text


@needs_mosquitto
async def test_the_shipped_access_list_keeps_one_site_from_another(broker):
    async with listening(broker.login("north")) as (_, heard), listening(broker.login("south")) as (_, seen):
        await publish(broker.login("south"), REQUESTS, b"from south")
        await publish(broker.login("controller"), REQUESTS, b"from the controller")
        await until(lambda: heard)
        await asyncio.sleep(0.1)
    assert (heard, seen) == ([b"from the controller"], [])
    assert password_of("north") not in (broker.folder / "passwords").read_text()


@pytest.mark.parametrize("misplaced", [{"password_file": Path("hunter2")}, {"password_variable": "hunter2"}])
def test_a_password_under_the_wrong_key_is_not_repeated(misplaced):
    with pytest.raises(Refused, match="password") as caught:
        Broker("mqtt://127.0.0.1", "north", **misplaced).password()
    assert "hunter2" not in str(caught.value)
