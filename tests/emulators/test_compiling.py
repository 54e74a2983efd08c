"""The kernels' cache, on a copy of the source in processes of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
KERNEL = """
from ..emulators.compiling import kernel
from . import slots
from .callee import doubled
from .layout import FIRST
from .records import Pair

@kernel
def total(pair):
    return doubled(pair.left) + FIRST + slots.SECOND

def run():
    return total(Pair(left=1.0, right=2.0)), sum(total.stats.cache_hits.values())
"""
FILES = {
    "kernels.py": KERNEL,
    "layout.py": "FIRST = 10",
    "slots.py": "SECOND = 100",
    "factors.py": "FACTOR = (2, 0)",
    "callee.py": "from ..emulators.compiling import inlined\nfrom .factors import FACTOR\n"
    "@inlined\ndef doubled(x):\n    return FACTOR[0] * x",
    "records.py": "from typing import NamedTuple\nclass Pair(NamedTuple):\n    left: float\n    right: float",
}
RUN = """
from hybridlab.sample.kernels import run
from hybridlab.controller.cli.common import announce_compiling
announce_compiling()
print(*run())
"""


@pytest.fixture
def sample(tmp_path):
    """A package of kernels, which joins the `hybridlab` namespace."""
    (folder := tmp_path / "hybridlab" / "sample").mkdir(parents=True)
    for name, text in FILES.items():
        (folder / name).write_text(text)
    for name in ("controller", "emulators", "substructures"):
        shutil.copytree(ROOT / name, folder.parent / name, ignore=shutil.ignore_patterns("__pycache__"))
    return folder


def run(sample, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    command = [sys.executable, "-B", "-c", RUN]
    ran = subprocess.run(
        command, cwd=sample.parents[1], env=environment | variables, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    return ran.stdout.strip(), ran.stderr


def test_a_kernel_is_compiled_once_and_again_after_any_change_that_it_holds(sample):
    result, notice = run(sample)
    assert result == "112.0 0" and "This happens once" in notice
    assert run(sample) == ("112.0 1", "")
    for name, old, new, expected in [
        ("layout.py", "10", "20", 122),
        ("slots.py", "100", "200", 222),
        ("factors.py", "2", "3", 223),
        ("callee.py", "* x", "* x * 2", 226),
        ("records.py", "left: float\n    right", "right: float\n    left", 226),
    ]:
        (sample / name).write_text(FILES[name].replace(old, new))
        assert run(sample)[0] == f"{expected}.0 0", name


@pytest.mark.skipif(sys.platform == "win32", reason="no variable moves the user's cache folder")
def test_kernels_run_where_no_folder_can_be_written(sample):
    # A file in each folder's place stops the superuser too.
    (blocked := sample / "__pycache__").touch()
    result, notice = run(sample, HOME=str(blocked), XDG_CACHE_HOME=str(blocked))
    assert result == "112.0 0" and "NUMBA_CACHE_DIR" in notice
