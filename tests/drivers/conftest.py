from functools import partial

import pytest

from hybridlab.drivers.device import Device
from tests.drivers.firmware import FirmwareDevice, build_library
from tests.drivers.simulated import SimulatedRig


@pytest.fixture(scope="session")
def firmware(tmp_path_factory):
    return partial(FirmwareDevice, build_library(tmp_path_factory.mktemp("firmware")))


@pytest.fixture(scope="session", params=["python", "c"])
def end(request):
    """Makes a device end from its description and its hardware, in each language."""
    return Device if request.param == "python" else request.getfixturevalue("firmware")


@pytest.fixture
async def simulate(end, monkeypatch):
    """Makes a SimulatedRig, whose clock the driver then follows."""
    rigs = []

    def make(**options):
        rigs.append(rig := SimulatedRig(end, **options))
        rig.govern(monkeypatch)
        return rig

    yield make
    for rig in rigs:
        await rig.driver.close()
