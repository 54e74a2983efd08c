"""A laboratory for tests: a station, an operator, and a device that says it is real and keeps its damage."""

from functools import partial

import numpy as np

from hybridlab.controller.loop import LocalStation, Permit, read_journal
from hybridlab.controller.results import TestRequest
from hybridlab.controller.rig import load_rig
from hybridlab.drivers import DeviceInfo, Limits
from hybridlab.drivers.device import Device, EmulatedHardware, Faults
from hybridlab.drivers.device.faults import FaultyDevice
from hybridlab.drivers.plant import Plant
from tests.studies import build, two_masses, write

STROKE, VELOCITY, FORCE = 0.1, 1.0, 2e4
LIMITS = {"stroke": STROKE, "velocity": VELOCITY, "force": FORCE}
# No wait runs out because the machine is busy.
PATIENT = {"safety": {"watchdog": 30}, "ramp": {"speed": 0.9}, "compensation": {"identification": 3}}


def gentle(scale=0.4, **changes):
    """A study that needs about 60 mm, 0.5 m/s and 8 kN."""
    table = two_masses(**changes)
    table["motion"] = table["motion"] | {"scale": scale}
    return table


def serial(port, **keys):
    waits = {"timeout": 30, "connect_timeout": 30}
    return {"driver": "serial", "port": str(port), "limits": LIMITS, "after_test": "reuse"} | waits | keys


class Operator:
    """Says yes to as many armings as `armings`, and gives `answers` in turn."""

    def __init__(self, armings=1, tests=10, answers=()):
        self.permit, self.armings, self.tests, self.answers = Permit(), armings, tests, list(answers)
        self.briefings, self.questions, self.heard = [], [], lambda message: None

    async def arm(self, briefing):
        self.briefings.append(briefing)
        if self.armings:
            self.armings -= 1
            self.permit.grant(self.tests)

    async def ask(self, question):
        self.questions.append(question)
        return self.answers.pop(0) if self.answers else None

    def tell(self, message):
        self.heard(message)


class WatchedHardware(EmulatedHardware):
    """Each arming adds a list to `runs`, of the true command, displacement and force at every tick."""

    def __init__(self, plant, faults, ramps, extras):
        super().__init__(plant, faults, ramps, renews=False, extras=extras)
        self.unarmed, self.runs = [], []
        self.on_tick = lambda: None

    def prepare(self, arming, period):
        self.runs.append([])
        return super().prepare(arming, period)

    def drive(self, command):
        super().drive(command)
        plant = self.plant
        row = command[0], float(plant.true_displacement[0]), float(plant.measured[1, 0])
        (self.runs[-1] if self.runs else self.unarmed).append(row)
        self.on_tick()


class Bay:
    """`keys` go into the first specimen's table, `rig` into the rig's, and `info` into the handshake.

    `position` is where the actuator stands, or the path that brought it there.
    """

    def __init__(
        self,
        folder,
        clock="lockstep",
        study=None,
        rig=None,
        info=None,
        specimen=None,
        position=0.0,
        end=Device,
        ramps=True,
        **keys,
    ):
        self.folder, self.port, self.study = folder, folder / "port", build(study or gentle())
        specimens = {next(iter(self.study.specimens)): serial(self.port, **keys)}
        table = PATIENT | {"clock": clock, "specimens": specimens} | (rig or {})
        self.rig = load_rig(write(folder / "rig.toml", table), self.study)
        (mounting,) = self.rig.mount(self.study, self.study.point())
        setup = mounting.setup
        plant = Plant(
            specimen or mounting.laboratory_specimen(),
            setup.actuator and setup.actuator.build(),
            setup.sensors and setup.sensors.build(),
            channels=mounting.actuators,
        )
        for place in np.atleast_1d(position):
            plant.command[0] = place
            plant.move()
        described = {"identity": "bay 2", "limits": (Limits(),) * plant.channels, "calibration": "cal-7"}
        info = DeviceInfo(**described | (info or {}))
        self.faults = Faults()
        self.hardware = WatchedHardware(plant, self.faults, ramps, [20.0] * len(info.extras))
        end = end if ramps else partial(end, instant=True)
        self.device = FaultyDevice(partial(end, info, self.hardware), self.faults)
        self.tests = 0
        self.new_station()

    def new_station(self, **operator):
        self.operator = Operator(**operator)
        self.station = LocalStation(self.study, self.rig, self.folder / "journals", self.operator)

    def next_request(self, **terms):
        self.tests += 1
        self.request = TestRequest(self.study.point(), self.tests, **terms)
        return self.request

    async def prepare(self, **terms):
        return await self.station.prepare(self.next_request(**terms))

    async def run(self):
        return await self.station.run(self.request)

    async def test(self, **terms):
        return await self.prepare(**terms) or await self.run()

    def at_step(self, step, action):
        """Once, when the host has completed that step of the prepared test."""
        runs = len(self.hardware.runs)

        def look():
            if len(self.hardware.runs) > runs and self.station.connection.step >= step:
                self.hardware.on_tick = lambda: None
                action()

        self.hardware.on_tick = look

    def truth(self, run):
        """Command, displacement and force in one arming, and until the next."""
        return np.array(self.hardware.runs[run]).T

    @property
    def never_moved(self):
        rows = [row for run in (self.hardware.unarmed, *self.hardware.runs) for row in run]
        return len({row[0] for row in rows}) <= 1

    def journal(self):
        return read_journal(self.folder / "journals" / f"test-{self.tests:04d}.journal")
