"""A study's script under a Python that has no hybridlab in it."""

import importlib.util
import os
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.opensees_models import oscillator

VARIABLE = "HYBRIDLAB_OPENSEES_PYTHON"
pytestmark = pytest.mark.usefixtures("ops")


@pytest.fixture
def bare(tmp_path):
    """A new environment's interpreter, and its folder of packages."""
    venv.create(folder := tmp_path / "other python", symlinks=os.name == "posix")
    paths = sysconfig.get_paths("venv", {"base": folder, "platbase": folder})
    return Path(paths["scripts"], Path(sys.executable).name), Path(paths["purelib"])


def test_it_gives_the_same_result(cli, tmp_path, bare, monkeypatch):
    python, packages = bare
    for package in Path(importlib.util.find_spec("openseespy").origin).parents[1].glob("openseespy*"):
        (packages / package.name).symlink_to(package)
    expected = cli("test", oscillator(tmp_path), "--json").json
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(VARIABLE, f'"{python.relative_to(tmp_path)}"')
    monkeypatch.setenv("PYTHONHOME", str(tmp_path))
    alone = (
        "assert not any(map(__import__('importlib.util').util.find_spec, ['hybridlab', 'numpy', 'elements']))"
    )
    result = cli("test", oscillator(tmp_path, before=alone), "--json").json
    assert (result["status"], result["responses"]) == ("completed", expected["responses"])


def test_one_without_openseespy_is_named(cli, tmp_path, bare, monkeypatch):
    monkeypatch.setenv(VARIABLE, str(bare[0]))
    ran = cli("test", oscillator(tmp_path))
    assert ran.status == 2 and f"{bare[0]} cannot load OpenSeesPy" in ran.err and VARIABLE in ran.err


def test_one_that_is_not_there_is_refused(cli, tmp_path, monkeypatch):
    monkeypatch.setenv(VARIABLE, str(tmp_path / "absent"))
    ran = cli("test", oscillator(tmp_path))
    assert ran.status == 2 and f"{VARIABLE} is {tmp_path / 'absent'}, which is no program" in ran.err
