"""`check`, `test` and `run` over a pseudo-terminal, as a technician uses them."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest

from hybridlab.controller.blocking import block_on
from hybridlab.controller.campaign import Campaign
from hybridlab.controller.emulation import play_devices
from hybridlab.controller.remote import RemoteStation, open_site
from hybridlab.controller.remote.serving import private_broker
from hybridlab.controller.results import StationUnavailable
from hybridlab.controller.rig import load_rig
from hybridlab.controller.simulation import emulate, sweep
from hybridlab.drivers import Fault, Limits
from hybridlab.drivers.device import DeviceThread
from hybridlab.drivers.serial import PseudoTerminal
from tests.brokers import until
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
        assert "not stored yet" in cli("amend", tmp_path / "out", 1, "--withdraw", "crashed").err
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


def test_arming_covers_a_repeat_in_a_finished_campaign(cli, tmp_path):
    with emulated(tmp_path) as arguments:
        run = "run", *arguments, "--out", tmp_path / "out", "--arm", "--json", "--tests", 1
        cli(*run)
        cli("amend", tmp_path / "out", 2, "--repeat", "again")
        assert [test["status"] for test in cli(*run).json["tests"]] == 2 * ["completed"]


def test_a_renamed_rig_remembers_its_used_specimen(cli, tmp_path):
    keys, options = {"after_test": "replace", "serial_number": "A-1"}, ("--out", tmp_path / "out", "--arm")
    with emulated(tmp_path, **keys) as arguments:
        assert cli("test", *arguments, *options).status == 0
        again = cli("test", *files(tmp_path, {"name": "bay 1"}, **keys), *options)
    assert again.status == 2 and "has been tested; replace it" in again.err


def test_a_real_device_is_refused_in_a_rehearsals_folder_before_it_moves(cli, tmp_path):
    options = "--out", tmp_path / "out", "--arm"
    with emulated(tmp_path) as arguments:
        cli("test", *arguments, *options)
    bay = Bay(tmp_path, study=TABLE)
    with DeviceThread(bay.device, PseudoTerminal(bay.port)):
        assert "an emulated device for 'link'" in cli("test", *arguments, *options).err
    assert not bay.hardware.runs


def test_check_surveys_from_where_the_actuator_stands_and_with_the_devices_limits(cli, tmp_path):
    def largest_stroke(position):
        bay = Bay(tmp_path, study=TABLE, position=position, info={"limits": (Limits(stroke=0.09),)})
        with DeviceThread(bay.device, PseudoTerminal(bay.port)):
            return cli("check", *files(tmp_path), "--json").json["campaign"]["largest"][0]

    centred, ahead, behind = map(largest_stroke, (0.0, 0.002, -0.002))
    assert max(ahead["needed"], behind["needed"]) == pytest.approx(centred["needed"] + 0.002)
    assert centred["limit"] == pytest.approx(0.09)


def test_a_trip_after_a_sites_advance_arming_cancels_it(tmp_path):
    bay = Bay(tmp_path, study=TABLE, ramps=False)

    async def send_a_test():
        async with private_broker() as (broker, _), open_site(bay.rig, "north", broker, tmp_path, armed=True):
            bay.faults.emergency_stop = True
            await until(lambda: bay.device._device._fault)
            bay.faults.emergency_stop = False
            async with RemoteStation("north", broker, STUDY) as station:
                await station.prepare(bay.next_request())

    with (
        DeviceThread(bay.device, PseudoTerminal(bay.port)),
        pytest.raises(StationUnavailable, match=r"cancelled.*emergency"),
    ):
        block_on(send_a_test())
    assert not bay.hardware.runs
