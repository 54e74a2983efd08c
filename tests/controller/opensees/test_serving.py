"""`hybridlab opensees`, with the example that a user starts by hand."""

import re
import socket
import struct
import subprocess
import sys

import numpy as np
import pytest

from hybridlab.controller.opensees.serving import serve_opensees
from hybridlab.controller.study import load_study
from hybridlab.substructures.errors import InputError
from tests.opensees_models import EXAMPLES, Controller
from tests.studies import write

STUDY = EXAMPLES / "by_hand.toml"


def port_in(announcement):
    return int(re.search(r"'brace' on 127\.0\.0\.1:(\d+), in m, kN and s", announcement)[1])


@pytest.fixture
def serve(ops):
    """Gives the result, its folder, and what the model printed."""
    models = []

    def start(announcement):
        command = [sys.executable, "-B", EXAMPLES / "by_hand.py", str(port_in(announcement))]
        models.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True))

    def run(**options):
        outcome = serve_opensees(load_study(STUDY), ports=[0], on_ready=start, **options)
        return *outcome, models[0].communicate(timeout=60)[0]

    yield run
    for model in models:
        with model:
            model.kill()


def test_a_model_drives_a_physical_rig_and_the_test_is_stored(serve, cli, tmp_path):
    limits = {"stroke": "200 mm", "velocity": "20 m/s", "force": "2 MN"}
    with Controller(12.0) as controller:
        rig = controller.rig(tmp_path, limits=limits)
        result, folder, printed = serve(rig=rig, arm=True, out=tmp_path / "out")
    assert (result.status, result.emulated, result.history.steps) == ("completed", False, 1001), result.reason
    assert result.history.force == pytest.approx(12e6 * result.history.target, abs=1e-3)
    assert 1e3 * result.responses["stroke"] == pytest.approx(np.abs(controller.targets).max())
    assert float(re.search(r"roof moved (\S+) mm", printed)[1]) > 1e3 * result.responses["stroke"] > 10
    assert cli("status", folder, "--json").json["tests"][0]["responses"] == result.responses
    assert cli("report", folder).status == 0


def test_a_model_is_let_go_when_its_test_is_stopped(serve, tmp_path):
    brace = {"driver": "emulator", "limits": {"stroke": "5 mm"}}
    result, _, printed = serve(rig=write(tmp_path / "rig.toml", {"specimens": {"brace": brace}}))
    assert result.status == "stopped" and "stroke limit" in result.reason
    assert "roof moved" in printed, "it must not be left spinning"


def test_an_unarmed_rig_serves_nothing(cli, tmp_path):
    with Controller(12.0) as controller:
        ran = cli(
            "opensees", STUDY, "--port", 0, "--rig", controller.rig(tmp_path), "--out", tmp_path / "out"
        )
    assert ran.status == 2 and "--arm" in ran.err and "Listening" not in ran.err and not controller.targets


@pytest.mark.parametrize(
    ("sent", "message"),
    [
        (b"GET / HTTP/1.1".ljust(44), "no genericClient element"),
        (struct.pack("<11i", 2, 2, 2, 0, 1, 0, 0, 0, 2, 0, 2**31 - 1), "no genericClient element"),
        (b"\2\0", "ended before its first step"),
    ],
)
def test_something_that_is_no_model_is_refused(sent, message):
    def connect(announcement):
        with socket.create_connection(("127.0.0.1", port_in(announcement))) as link:
            link.sendall(sent)

    with pytest.raises(InputError, match=message):
        serve_opensees(load_study(STUDY), ports=[0], on_ready=connect)


def test_each_misuse_names_its_remedy(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot listen on 127.0.0.1" in cli("opensees", STUDY, "--port", taken.getsockname()[1]).err
    assert "one port for each specimen" in cli("opensees", STUDY, "--port", 0, "--port", 0).err
    assert "use `hybridlab test`" in cli("opensees", EXAMPLES / "study.toml").err
    assert "use `hybridlab opensees`" in cli("test", STUDY).err
    assert "Nothing is predicted" in cli("check", STUDY).out
