"""An adapter element listens on every interface, so both ends run in a network of their own, with only loopback."""

import shutil
import subprocess
import sys

import numpy as np
import pytest

from hybridlab.controller.store import Folder
from tests.opensees_models import EXAMPLES
from tests.studies import two_masses, write

ISOLATED = ["unshare", "--map-root-user", "--net"]
BOTH_ENDS = """
import fcntl, socket, struct, subprocess, sys
from hybridlab.controller.cli.app import run_command

SET_INTERFACE_FLAGS, UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
specimen = subprocess.Popen([sys.executable, sys.argv[1]])
try:
    run_command(sys.argv[2:])
except SystemExit:
    specimen.wait(30)
    raise
finally:
    specimen.kill()
"""


def steel02_forces(ops, displacements):
    ops.wipe()
    ops.uniaxialMaterial("Steel02", 1, 120e3, 12e6, 0.05, 18, 0.925, 0.15)
    ops.testUniaxialMaterial(1)
    forces = [(ops.setStrain(each), ops.getStress())[1] for each in displacements]
    ops.wipe()
    return np.array(forces)


def test_a_steel02_specimen_behind_an_adapter(ops, tmp_path):
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"], check=False).returncode:
        pytest.skip("no private network can be made here, and an adapter would listen on the real one")
    table = two_masses(parameters={}, structure={"masses": ["100 t"]})
    table["specimens"] = {"brace": {"between": [0, 1], "stiffness": "12 kN/mm", "twin": False}}
    table["specimens"]["brace"]["emulator"] = {"law": "bilinear", "k": "12 kN/mm", "yield_force": "120 kN"}
    table["responses"] = {"force": {"peak": "force", "of": "brace"}}
    rig = tmp_path / "rig.toml"
    rig.write_text((EXAMPLES / "adapter.rig.toml").read_text() + "connect_timeout = 120\n")
    arguments = [
        "test",
        write(tmp_path / "study.toml", table),
        "--rig",
        rig,
        "--arm",
        "--out",
        tmp_path / "out",
    ]
    command = [*ISOLATED, sys.executable, "-c", BOTH_ENDS, EXAMPLES / "specimen.py", *arguments]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=280, check=False)
    assert ran.returncode == 0 and "EMULATED test completed" in ran.stdout, ran.stdout + ran.stderr

    history = Folder(tmp_path / "out").tests[1].history
    probe, test = history.extras["probe.position"][:, 0], history.extras["actuator_position"][:, 0]
    expected = steel02_forces(ops, [*probe, *test])[len(probe) :]
    assert np.abs(expected).max() > 120e3
    assert history.extras["actuator_load"][:, 0] == pytest.approx(expected, abs=1e-6 * 120e3)
    assert history.displacement == pytest.approx(history.target, abs=1e-8)
