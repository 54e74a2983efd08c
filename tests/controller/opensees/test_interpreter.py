"""A study's script under a Python that has no hybridlab in it."""

import importlib.util
import os
import select
import subprocess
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


@pytest.mark.parametrize("name", ["absent", "~absent/python"])
def test_one_that_is_not_there_is_refused(cli, tmp_path, monkeypatch, name):
    monkeypatch.setenv(VARIABLE, name)
    ran = cli("test", oscillator(tmp_path))
    assert ran.status == 2 and f"{VARIABLE} is {name}, which is no program" in ran.err


def test_a_name_in_this_folder_is_not_looked_up(cli, tmp_path, bare, monkeypatch):
    monkeypatch.chdir(bare[0].parent)
    monkeypatch.setenv(VARIABLE, os.curdir + os.sep + bare[0].name)
    assert f"{bare[0]} cannot load OpenSeesPy" in cli("test", oscillator(tmp_path)).err


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's F_SETSIG")
def test_a_script_behind_a_wrapper_dies_with_the_controller(tmp_path, monkeypatch):
    (wrapper := tmp_path / "wrapper").write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv(VARIABLE, str(wrapper))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    os.mkfifo(alive := tmp_path / "alive")
    study = oscillator(tmp_path, before=f"alive = open({str(alive)!r}, 'w'); __import__('time').sleep(600)")
    command = [sys.executable, "-m", "hybridlab.controller.cli", "test", study]
    with subprocess.Popen(command) as host, alive.open("rb") as held:
        host.kill()
        assert select.select([held], [], [], 60)[0] and held.read() == b""
