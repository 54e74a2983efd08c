import asyncio
import json
import logging
import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from hybridlab.controller.cli.app import run_command

# The cores go to pytest's workers.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# No deadline: the first example of a property may have to compile.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_asyncio_loop_factories():
    """The loop that the product runs on, which is not Windows's default."""
    return {"selector": asyncio.SelectorEventLoop}


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real records, which carry their owners' terms and so are not in the repository."""
    folder = os.environ.get("HYBRIDLAB_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("HYBRIDLAB_TEST_DATA names no folder of real records")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def ops():
    """OpenSeesPy, whose Linux wheel needs the system's BLAS, and whose Windows wheel another Python."""
    try:
        import openseespy.opensees
    except ImportError, RuntimeError:
        pytest.skip("OpenSeesPy cannot load; on Debian, install libblas3 and libquadmath0")
    return openseespy.opensees


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status in (0, 3), self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run a `hybridlab` command in this process."""
    log = logging.getLogger("hybridlab")
    for setting in ("handlers", "propagate"):
        monkeypatch.setattr(log, setting, getattr(log, setting))

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ending:
            run_command([str(each) for each in arguments])
        return Ran(ending.value.code, *capsys.readouterr())

    return run
