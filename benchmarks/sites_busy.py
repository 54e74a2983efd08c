"""How busy one controller keeps 50 emulated sites whose tests last a minute. Takes four to five minutes."""

import asyncio
import resource
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path

from benchmarks.support.bay import running
from benchmarks.support.figures import print_section
from benchmarks.support.site_study import site_study
from hybridlab.controller.campaign import Campaign, run_on
from hybridlab.controller.remote import RemoteStation, posting_states
from hybridlab.controller.remote.laboratory import WorkerLaboratory
from hybridlab.controller.remote.ledger import Ledger
from hybridlab.controller.remote.messages import Order
from hybridlab.controller.remote.serving import Nobody
from hybridlab.controller.remote.site import Site
from hybridlab.controller.rig import Rig
from hybridlab.controller.simulation import emulate
from hybridlab.drivers.mqtt import Broker
from tests.brokers import BrokerProcess

SITES, ROUNDS, TEST_SECONDS, TARGET = 50, 4, 60.0, 0.9
NAMES = tuple(f"site-{number}" for number in range(1, SITES + 1))
STUDY = site_study(SITES * ROUNDS)


class MinuteLong(WorkerLaboratory):
    async def run(self, order: Order) -> None:
        await asyncio.gather(super().run(order), asyncio.sleep(TEST_SECONDS))


async def serve_sites(folder: str, port: str) -> None:
    emulate(STUDY, STUDY.point())
    async with AsyncExitStack() as opened:
        for name in NAMES:
            login = Broker(
                f"mqtts://127.0.0.1:{port}",
                name,
                Path(folder, f"{name}.password"),
                ca_file=Path(folder, "ca.crt"),
            )
            ledger = Ledger(Path(folder, name))
            laboratory = await opened.enter_async_context(MinuteLong(Rig.emulated(STUDY), ledger, Nobody()))
            await opened.enter_async_context(Site(name, login, laboratory, ledger))
        print("ready", flush=True)
        await asyncio.Event().wait()


async def control(broker: BrokerProcess) -> tuple[float, int]:
    """The seconds from the first connection to the last stored result, and the number of rounds of learning."""
    stations, stored = [RemoteStation(name, broker.login("controller"), STUDY) for name in NAMES], []
    with Campaign(broker.folder / "campaign", STUDY) as campaign:
        began = time.monotonic()
        async with posting_states(stations, campaign.folder.path):
            outcome = await run_on(campaign, stations, on_result=lambda _: stored.append(time.monotonic()))
        assert outcome.clean and len(stored) == SITES * ROUNDS, outcome.interruptions
        return stored[-1] - began, len(campaign.status()["convergence"])


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        BrokerProcess(folder, "mosquitto", ("controller", *NAMES)) as broker,
        running(sys.executable, "-m", __spec__.name, folder, broker.port) as sites,
    ):
        assert sites.stdout and sites.stdout.readline() == b"ready\n"
        before = time.process_time()
        seconds, learnt = asyncio.run(control(broker))
        load = (time.process_time() - before) / seconds
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    print_section(
        f"One controller and {SITES} sites",
        f"{SITES} emulated sites in a second process serve through Mosquitto with the shipped configuration, and "
        f"each test is made to last {TEST_SECONDS:g} s. The campaign has four uncertain parameters and "
        f"{SITES * ROUNDS} tests, with histories of {STUDY.steps} steps. The time runs from the first connection to "
        "the last stored result, and a site counts as busy only during a test.",
        ["Figure", "Measured", "Target"],
        [
            [
                "Share of the time that a site is busy",
                f"{ROUNDS * TEST_SECONDS / seconds:.1%}",
                f"at least {TARGET:.0%}",
            ],
            ["Rounds of learning", learnt, ""],
            ["The controller's share of one core", f"{load:.0%}", ""],
            ["The controller's peak memory", f"{megabytes:.0f} MB", ""],
        ],
    )


if __name__ == "__main__":
    asyncio.run(serve_sites(*sys.argv[1:])) if sys.argv[1:] else main()
