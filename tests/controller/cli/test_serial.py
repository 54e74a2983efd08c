"""`check`, `test` and `run` over a pseudo-terminal, as a technician uses them."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest

from hybridlab.controller.campaign import Campaign
from hybridlab.controller.emulation import play_devices
from hybridlab.controller.rig import load_rig
from hybridlab.controller.simulation import emulate, sweep
from hybridlab.drivers import Fault
from hybridlab.drivers.device import DeviceThread
from hybridlab.drivers.serial import PseudoTerminal
from tests.controller.loop.bays import LIMITS, PATIENT, Bay, gentle, serial
from tests.studies import build, write

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs pseudo-terminals")

TABLE = gentle(0.3)
STUDY = build(TABLE)


def files(folder, rig=None, table=TABLE, **keys):
    rig = PATIENT | {"specimens": {"link": serial(folder / "port", **keys)}} | (rig or {})
    return [write(folder / "study.toml", table), "--rig", write(folder / "rig.toml", rig)]


@contextmanager
def emulated(folder, faults=(), table=TABLE, **options):
    arguments, study = files(folder, table=table, **options), build(table)
    with play_devices(study, load_rig(arguments[2], study), faults=faults):
        yield arguments


def test_each_test_of_a_campaign_equals_its_sweep(cli, tmp_path):
    with emulated(tmp_path) as arguments:
        ran = cli("run", *arguments, "--out", tmp_path / "out", "--arm", "--json")
    tests = ran.json["tests"]
    assert ran.status == 0 and len(tests) == 8 and all(test["emulated"] for test in tests)
    expected = sweep(STUDY, np.array([list(test["parameters"].values()) for test in tests]))
    for name in STUDY.responses:
        assert [test["responses"][name] for test in tests] == pytest.approx(expected[name], rel=1e-4)
    with Campaign(tmp_path / "out") as campaign:
        assert (campaign.tests[0].purpose, campaign.tests[0].amplitude) == ("shakedown", 0.25)
    assert not list((tmp_path / "out" / "journals").iterdir())


def test_without_arming_a_test_is_refused_and_a_stopped_one_is_kept(cli, tmp_path):
    with emulated(tmp_path, ["emergency-stop@40"]) as arguments:
        unarmed = cli("test", *arguments, "--out", tmp_path / "out")
        stopped = cli("test", *arguments, "--out", tmp_path / "out", "--arm", "--json")
    assert unarmed.status == 2 and "pass --arm" in unarmed.err
    assert (stopped.status, stopped.json["timing"]["steps"]) == (3, 40)
    with Campaign(tmp_path / "out") as campaign:
        assert "emergency stop" in campaign.tests[-1].result.reason and campaign.tests[-1].history.steps == 40


def test_a_real_time_test_follows_the_devices_clock(cli, tmp_path):
    # So gentle and so slow that a busy machine's stalls, which the device bridges, stay within the limits.
    table = gentle(0.001, integration={"dt": "20 ms"})
    table["motion"] |= {"acceleration": [0, 1, -1, 1, 0], "dt": 0.1, "free_vibration": 0.3}
    rig = {"clock": "real-time", "compensation": {"kind": "none"}, "safety": {"watchdog": 30, "bridge": 30}}
    with emulated(tmp_path, table=table, rig=rig, probe=False) as arguments:
        result = cli("test", *arguments, "--out", tmp_path / "out", "--arm", "--json").json
    expected = emulate(study := build(table), study.point())
    assert (result["status"], result["timing"]["steps"]) == ("completed", expected.history.steps)
    assert result["timing"]["missed"] or result["responses"] == pytest.approx(expected.responses, rel=1e-4)


def test_a_killed_host_leaves_the_actuator_held_and_the_test_is_stored_as_stopped(cli, tmp_path):
    bay = Bay(tmp_path, study=TABLE, rig={"safety": {"watchdog": 2}}, ramps=False)
    arguments = [
        "run",
        write(tmp_path / "study.toml", TABLE),
        "--rig",
        tmp_path / "rig.toml",
        "--out",
        tmp_path / "out",
    ]
    device = bay.device._device

    def kill_in_mid_test():
        # Only its next target shows that the host has had the reading of step 345.
        if len(bay.hardware.runs) == 2 and device._newest == 346:
            host.kill()

    bay.hardware.on_tick = kill_in_mid_test
    with DeviceThread(bay.device, PseudoTerminal(bay.port)):
        with subprocess.Popen(
            [sys.executable, "-m", "hybridlab.controller.cli", *arguments, "--arm"]
        ) as host:
            assert host.wait() == -signal.SIGKILL
        while device._fault != Fault.WATCHDOG:
            time.sleep(0.05)
        resumed = cli(*arguments)
    assert resumed.status == 3 and len(bay.hardware.runs) == 2
    with Campaign(tmp_path / "out") as campaign:
        test = campaign.tests[0]
        assert test.status == "stopped" and "ended in the middle" in test.result.reason
        positions, path = test.history.extras["actuator_position"][:, 0], bay.truth(1)[1]
    assert len(positions) >= 345 and np.abs(path).max() < LIMITS["stroke"]
    assert np.abs(np.diff(path)).sum() == pytest.approx(np.abs(np.diff(positions)).sum(), abs=0.001)


def test_check_predicts_and_measures_and_moves_nothing(cli, tmp_path):
    bay = Bay(tmp_path, study=TABLE, rest=60)
    arguments = [write(tmp_path / "study.toml", TABLE), "--rig", tmp_path / "rig.toml"]
    with DeviceThread(bay.device, PseudoTerminal(bay.port)):
        found, text = cli("check", *arguments, "--json").json, cli("check", *arguments).out
    history = emulate(STUDY, STUDY.point()).history
    peaks = [np.abs(signal).max() for signal in (history.target, history.force)]
    assert [demand["predicted"] for demand in found["demands"]] == pytest.approx(peaks)
    assert found["passed"] and found["round_trips"]["link"] > 0 and 0 < found["critical_delay"] < 0.1
    assert found["campaign"]["campaign_duration"] > 8 * 60 and not bay.hardware.runs
    assert all(
        each in text for each in ("Critical delay", "Round trip", "The test will take", "8 tests will take")
    )


@pytest.mark.parametrize(
    ("keys", "options", "status", "message"),
    [
        ({}, ["--offline"], 0, ""),
        ({}, [], 2, "cannot open port"),
        ({"limits": LIMITS | {"force": "2 kN"}}, ["--offline"], 2, "OVER the limit of 2 kN"),
        ({}, ["--offline", "--set", "k3=1"], 2, "k3"),
        ({}, ["--offline", "--set", "k1=-1e9"], 2, "k1|at these parameters"),
    ],
)
def test_check_without_a_device(cli, tmp_path, keys, options, status, message):
    ran = cli("check", *files(tmp_path, **keys), *options)
    assert ran.status == status and any(each in ran.err for each in message.split("|"))


@pytest.mark.parametrize("command", ["check", "emulate"])
def test_a_rig_that_names_a_site_is_refused_plainly(cli, tmp_path, command):
    arguments = files(tmp_path)
    write(tmp_path / "rig.toml", {"site": {"name": "north", "broker": "mqtt://127.0.0.1:1"}})
    ran = cli(command, *arguments)
    assert ran.status == 2 and "names a remote site" in ran.err


def test_a_labs_own_driver_and_law_beside_their_files(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "our_own_lab.py").write_text(
        "from tests.drivers.test_custom import Jack as Base\n"
        "class Jack(Base):\n"
        "    period = 1e-4\n"
        "class Spring:\n"
        "    def __init__(self, k): self.k = k\n"
        "    def force(self, displacement, velocity): return self.k * displacement\n"
    )
    table = gentle(0.01, integration={"dt": "10 ms"})
    table["specimens"]["link"] |= {
        "stiffness": 3e4,
        "emulator": {"law": "our_own_lab:Spring", "options": {"k": 3e4}},
    }
    jack = {
        "driver": "our_own_lab:Jack",
        "options": {"stiffness": 3e4},
        "limits": LIMITS,
        "after_test": "reuse",
    }
    arguments = files(tmp_path, {"specimens": {"link": jack}}, table)
    result = cli("test", *arguments, "--out", tmp_path / "out", "--arm", "--json").json
    assert not result["emulated"]
    assert result["responses"] == pytest.approx(
        cli("test", arguments[0], "--json").json["responses"], rel=1e-4
    )
