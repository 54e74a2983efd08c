import os
from contextlib import ExitStack

import pytest

from hybridlab.drivers.device import DeviceThread
from hybridlab.drivers.serial import PseudoTerminal
from tests.controller.loop.bays import Bay
from tests.drivers.simulated import SimulatedLink


@pytest.fixture
async def bay(tmp_path, monkeypatch):
    """Makes a `Bay` on a simulated clock, which no load on the machine disturbs, or on a pseudo-terminal.

    There a lockstep step takes no time, as with `hybridlab emulate`.
    """
    bays = []

    def make(*arguments, terminal=False, **options):
        bays.append(made := Bay(tmp_path, *arguments, **{"ramps": not terminal} | options))
        if not terminal:
            made.link = SimulatedLink(made.device)
            made.link.govern(monkeypatch)
            monkeypatch.setattr("hybridlab.drivers.serial.serial_transport", lambda *_: made.link)
        elif os.name == "posix":
            made.thread = threads.enter_context(DeviceThread(made.device, PseudoTerminal(made.port)))
        else:
            pytest.skip("needs pseudo-terminals")
        return made

    with ExitStack() as threads:
        yield make
        for each in bays:
            await each.station.__aexit__()
