"""Laboratories for tests: a physical rig whose actuator writes down what it does, and can be held mid-test."""

import asyncio
import os
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from hybridlab.controller.campaign import Campaign, run_on
from hybridlab.controller.remote import RemoteStation, open_site
from hybridlab.controller.results import TestRequest
from hybridlab.controller.rig import load_rig
from hybridlab.controller.simulation import sweep
from hybridlab.drivers.emulator import EmulatorDriver
from hybridlab.emulators.laws import Law, LawSet
from tests.brokers import until
from tests.studies import SHAKING, build, two_masses, write

LIMITS = {"stroke": "500 mm", "velocity": "5 m/s", "force": "2000 kN"}
HELD_AT = 50


def short_study(tests=3, **changes):
    motion = {"acceleration": SHAKING[100:200].tolist(), "dt": 0.01, "free_vibration": 0}
    campaign = {"tests": tests, "starters": 3, "shakedown": 0, "surrogate": "kriging"}
    return two_masses(motion=motion, integration={"dt": "10 ms"}, campaign=campaign) | changes


STUDY = build(short_study())


def request(number=1, study=STUDY, **changes):
    return TestRequest(study.point(k1=3e5 + 1e4 * number), number, "a campaign", **changes)


def assert_true_to_sweep(results, study=STUDY):
    truth = sweep(study, np.array([list(each.parameters.values()) for each in results]))
    for name in study.responses:
        assert [each.responses[name] for each in results] == pytest.approx(truth[name], rel=1e-4)


class Actuator(EmulatorDriver):
    def __init__(self, folder, gain=1.0):
        law = {"k": 5e5 * gain, "alpha": 0.1, "beta": 550, "gamma": 100, "n": 1.5}
        super().__init__(LawSet([Law("bouc-wen", law)]))
        self._folder, self._sent = Path(folder), 0

    async def arm(self, arming):
        with (self._folder / "movements").open("a") as file:
            print(os.getpid(), file=file)
        self._sent = 0
        return await super().arm(arming)

    async def send(self, target):
        self._sent += 1
        if self._sent == HELD_AT and (self._folder / "hold").exists():
            (self._folder / "held").touch()
            await until(lambda: not (self._folder / "hold").exists())
        await super().send(target)


class Lab:
    """`keys` are its specimen's, and `rig` the others. Without probe and unloading, each movement is a test."""

    def __init__(self, folder, broker, name="north", gain=1.0, rig=None, **keys):
        self.folder, self.broker, self.name = folder / name, broker, name
        self.folder.mkdir()
        link = {
            "driver": f"{__name__}:Actuator",
            "options": {"folder": str(self.folder), "gain": gain},
            "limits": LIMITS,
            "after_test": "reuse",
            "serial_number": f"{name}-1",
            "probe": False,
            "unload": False,
        }
        self.rig = write(self.folder / "rig.toml", {"specimens": {"link": link | keys}} | (rig or {}))
        self.kept = self.folder / "rig-site"

    @property
    def movements(self):
        """For each, the process that made it."""
        path = self.folder / "movements"
        return [int(line) for line in path.read_text().split()] if path.exists() else []

    def hold(self):
        (self.folder / "hold").touch()

    async def held(self):
        await until((self.folder / "held").exists)

    def release(self):
        (self.folder / "hold").unlink()

    def serving(self, tests=10, armed=True, folder=None, port=None, **options):
        login, kept = self.broker.login(self.name, port), folder or self.kept
        return open_site(load_rig(self.rig), self.name, login, kept, tests=tests, armed=armed, **options)

    def station(self, study=STUDY, port=None, login=None, **options):
        controller = replace(self.broker.login("controller", port), **login or {})
        return RemoteStation(self.name, controller, study, **options)

    def controller_rig(self, more=""):
        """The rig file that names this site."""
        path = self.folder / f"{self.name}.toml"
        path.write_text(f"[site]\nname = '{self.name}'\n{self.broker.keys('controller')}{more}")
        return path


async def run_campaign_on(folder, *stations, study=STUDY):
    with Campaign(folder, study) as campaign:
        return await run_on(campaign, stations), campaign.tests


async def run_test(station, wanted):
    return await station.prepare(wanted) or await station.run(wanted)


@asynccontextmanager
async def held_mid_test(lab, work):
    """Yields the task that does `work`, once the actuator stands in the middle of a test."""
    lab.hold()
    tasks = asyncio.ensure_future(work), asyncio.ensure_future(lab.held())
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        assert not tasks[0].done(), tasks[0].result()
        yield tasks[0]
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
