import os
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from hybridlab.controller.store import Folder
from hybridlab.controller.watch import serving
from hybridlab.controller.watch.server import PageServer
from hybridlab.controller.watch.snapshot import Snapshot
from hybridlab.substructures.errors import InputError
from tests.controller.report.campaigns import told_by_hand
from tests.controller.watch.running import served


def ask(url, path="/", method="GET", **headers):
    with closing(HTTPConnection(urlsplit(url).netloc)) as connection:
        connection.request(
            method, path, headers={key.replace("_", "-"): each for key, each in headers.items()}
        )
        reply = connection.getresponse()
        reply.text = reply.read().decode()
    return reply


@pytest.fixture
def folder(tmp_path):
    return told_by_hand(tmp_path, 2)


def test_only_this_machine_s_own_names_are_answered(folder):
    with served(folder) as url:
        assert url.startswith("http://127.0.0.1:")
        for host in ("example.org", "127.0.0.1.example.org", "localhost.example.org:80", ""):
            reply = ask(url, "/now", Host=host)
            assert reply.status == 403 and "tests" not in reply.text
        assert "2 of 8 tests" in ask(url, "/now", Host="localhost:9000").text


def test_it_serves_no_file_and_changes_none(folder):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with served(folder) as url:
        assert [ask(url, path).status for path in ("/", "/now", "/campaign")] == [200] * 3
        assert [ask(url, path).status for path in ("/campaign.sqlite", "/../campaign.sqlite")] == [404] * 2
        assert [ask(url, "/now", method).status for method in ("POST", "PUT", "DELETE")] == [501] * 3
        assert ask(url, "/campaign", If_None_Match=ask(url, "/campaign").headers["ETag"]).status == 304
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_it_needs_no_lock_and_shows_nothing_half_written(folder):
    with (
        closing(sqlite3.connect(folder / "campaign.sqlite", isolation_level=None)) as writer,
        served(folder) as url,
    ):
        writer.execute("BEGIN EXCLUSIVE")
        assert "2 of 8 tests" in ask(url, "/now").text
        writer.execute("DELETE FROM events WHERE test = 2")
        with pytest.raises(InputError, match="middle of a change"):
            Snapshot(folder / "campaign.sqlite")
        writer.execute("COMMIT")
        assert len(Folder(folder, Snapshot(folder / "campaign.sqlite")).tests) == 1


def test_bad_input(cli, folder):
    assert "holds no campaign" in cli("watch", folder / "absent").err
    with PageServer(folder) as taken:
        ran = cli("watch", folder, "--port", taken.server_address[1])
    assert ran.status == 2 and "cannot be used" in ran.err


def test_serving_lasts_as_long_as_its_block(folder):
    with serving(folder) as url:
        assert ask(url, "/absent").status == 404
    with socket.socket() as probe:
        assert probe.connect_ex(("127.0.0.1", urlsplit(url).port)) != 0


def test_the_page_loads_its_libraries_while_it_watches_for_its_parents_end(folder):
    with serving(folder) as url:
        assert [ask(url, path).status for path in ("/", "/now", "/campaign")] == [200] * 3


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's scheduling class")
def test_the_command_gives_way_and_ends_at_ctrl_c(folder):
    command = [sys.executable, "-m", "hybridlab.controller.cli", "watch", folder]
    # A shell starts background jobs with Ctrl-C ignored, which a child would inherit.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert ask(process.stdout.readline().strip(), "/absent").status == 404
            assert os.sched_getscheduler(process.pid) == os.SCHED_IDLE
        finally:
            signal.signal(signal.SIGINT, inherited)
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
