import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from hybridlab.controller.campaign import read_status
from hybridlab.controller.store import Folder
from tests.studies import two_masses, write


def essentials(folder):
    status = read_status(folder)
    tests = [(test["number"], test["parameters"], test["responses"]) for test in status["tests"]]
    return tests, *(status[key] for key in ("twins", "accuracy", "posterior", "estimates"))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and SIGKILL")
def test_twenty_kills_lose_nothing_and_end_in_the_unbroken_campaign(tmp_path):
    table = two_masses(observations={"sway": {"value": "130 mm", "sd": "10 mm"}})
    table["specimens"]["link"]["twin"] = "auto"
    del table["responses"]["elongation"]
    script = [sys.executable, Path(__file__).with_name("killing.py"), write(tmp_path / "study.toml", table)]
    ran = subprocess.run([*script, tmp_path, "20"], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert json.loads(ran.stdout) == []
    broken, unbroken = list(tmp_path.glob("broken-*")), Folder(tmp_path / "unbroken")
    assert broken
    for folder in broken:
        assert essentials(folder) == essentials(unbroken.path)
        for number, test in Folder(folder).tests.items():
            np.testing.assert_array_equal(test.history.force, unbroken.tests[number].history.force)
