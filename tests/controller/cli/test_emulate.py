import os
import signal
import subprocess
import sys

import numpy as np
import pytest

from hybridlab.controller.cli.app import run_command
from hybridlab.controller.emulation import play_devices
from hybridlab.controller.rig import load_rig
from hybridlab.controller.simulation import Stepper, emulate
from hybridlab.drivers import Arming, Limits, Tripped
from hybridlab.drivers.serial import SerialDriver
from tests.studies import build, two_masses, write

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs pseudo-terminals")

ARMING = Arming(1, "lockstep", 0.004, (Limits(),), watchdog=30)


def serial(port, **keys):
    limits = {"stroke": "200 mm", "velocity": "2 m/s", "force": "100 kN"}
    return {"driver": "serial", "port": str(port), "limits": limits, "after_test": "reuse"} | keys


def files(folder, study=None, **specimens):
    rig = write(folder / "rig.toml", {"specimens": specimens})
    return [str(write(folder / "study.toml", study or two_masses())), "--rig", str(rig)]


async def test_the_command_serves_a_whole_test_and_leaves_nothing_behind(tmp_path):
    port, study = tmp_path / "bay", build(two_masses())
    arguments = files(tmp_path, link=serial(port, identity="bay 2", calibration="2026-03"))
    command = [sys.executable, "-m", "hybridlab.controller.cli", "emulate", *arguments]
    stepper, driver = Stepper(study, study.point()), SerialDriver(str(port), timeout=30)
    forces, measured = [], np.zeros((2, 1))
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            info = await driver.connect()
            await driver.arm(ARMING)
            for _ in range(stepper.steps):
                await driver.send(stepper.target)
                await driver.receive(measured, np.zeros(0))
                stepper.force[:] = measured[1]
                stepper.advance()
                forces.append(measured[1, 0])
        finally:
            await driver.close()
            process.send_signal(signal.SIGTERM)
    assert (process.returncode, port.is_symlink()) == (0, False)
    assert (info.identity, info.calibration, info.emulated) == ("bay 2", "2026-03", True)
    assert info.limits[0].stroke == pytest.approx(0.2)
    expected = emulate(study, study.point()).history.force[-len(forces) :, 0]
    assert forces == pytest.approx(expected, abs=1e-5 * np.abs(expected).max())


async def test_several_specimens_with_their_equipment_and_faults(tmp_path):
    table = two_masses()
    table["specimens"]["brace"] = table["specimens"]["link"] | {"between": [0, 1]}
    brace = serial(
        tmp_path / "b",
        emulator={"law": "elastic", "k": 1234.0},
        sensors={"force_resolution": "5 N"},
        temperature={"below": 40},
    )
    files(tmp_path, table, link=serial(tmp_path / "a"), brace=brace)
    study, measured, extras = build(table), np.zeros((2, 1)), np.zeros(1)
    driver, target = SerialDriver(str(tmp_path / "b"), timeout=30), np.array([[0.01], [0], [0]])
    with play_devices(study, load_rig(tmp_path / "rig.toml", study), faults=["guard-open@1"]) as devices:
        assert list(devices) == ["link", "brace"]
        await driver.connect()
        await driver.arm(ARMING)
        with pytest.raises(Tripped, match="guard"):
            for _ in range(2):
                await driver.send(target)
                await driver.receive(measured, extras)
        await driver.close()
    assert (measured[1, 0], extras[0]) == (10.0, 20.0)


@pytest.mark.parametrize(
    ("wired", "options", "message"),
    [
        (True, ["--fault", "fractur"], "no fault 'fractur'; try fracture"),
        (True, ["--specimen", "lnk"], "the rig has no 'lnk'"),
        (True, ["--port", "missing"], "cannot open port missing"),
        (False, [], "no device to play"),
    ],
)
def test_bad_input_is_one_message(tmp_path, monkeypatch, capsys, wired, options, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    link = serial(tmp_path / "bay") if wired else {"driver": "emulator"}
    with pytest.raises(SystemExit) as caught:
        run_command(["emulate", *files(tmp_path, link=link), *options])
    assert caught.value.code == 2
    assert message in capsys.readouterr().err
