"""A host and a device end on one simulated clock, so that every tick is under a test's control."""

from dataclasses import replace
from functools import partial

import numpy as np

from hybridlab.drivers import Arming, DeviceInfo, Limits, Ramp, new_test_id
from hybridlab.drivers.device.faults import Faults, FaultyDevice
from hybridlab.drivers.wire import WireDriver
from hybridlab.drivers.wire.framing import Decoder, encode
from hybridlab.drivers.wire.messages import interlock_bits

STIFFNESS = 1e5
LIMITS = Limits(stroke=0.1, velocity=1.0, force=2e4, tracking=0.01)
DT = 0.004


class Springs:
    """Ideal actuators on springs. `commands` holds the displacements commanded at every tick."""

    def __init__(self, faults, channels, position):
        self.faults, self.position = faults, [position] * channels
        self.commands, self.extras = [], []
        self.stuck_switches = 0
        self.lag = self.ripple = self.offset = 0.0

    def prepare(self, arming, period):
        return None

    def drive(self, command):
        goal = list(command[: len(self.position)])
        self.commands.append(goal)
        self.ripple *= -1
        if not (self.faults.jammed or self.faults.pressure_low):
            self.position = [
                new + self.lag * (old - new)
                for old, new in zip(self.position, np.add(goal, self.offset).tolist(), strict=True)
            ]

    def sense(self):
        gain = np.nan if self.faults.force_nan else self.faults.force_gain
        displacement = [np.nan if self.faults.displacement_nan else x for x in self.position]
        return displacement + [gain * STIFFNESS * x + self.ripple for x in self.position] + self.extras

    def interlocks(self):
        return self.stuck_switches | interlock_bits(
            self.faults.emergency_stop, self.faults.guard_open, self.faults.pressure_low
        )


class SimulatedLink:
    """A transport whose device ticks only while the host waits, or when a test says so."""

    name, advice, trouble = "the simulated link", "use a faster link", ""

    def __init__(self, device):
        self.now, self.device = 0.0, device
        self.written, self.drop = [], lambda message: False
        self._waiting = b""

    def govern(self, monkeypatch):
        """Make the wire driver follow this clock."""
        for module in ("protocol", "wire.driver", "wire.link"):
            monkeypatch.setattr(f"hybridlab.drivers.{module}.perf_counter", lambda: self.now)

    async def open(self):
        pass

    async def close(self):
        pass

    async def write(self, data):
        self.written.append(data)
        self._waiting += self.device.receive(data)

    async def read(self, timeout):
        deadline = self.now + timeout
        while not self._waiting and self.now < deadline:
            self.tick()
        data, self._waiting = self._waiting, b""
        return data

    def tick(self, overrun=False):
        self.now += self.device.period
        data = self.device.tick(overrun)
        self._waiting += b"" if any(map(self.drop, Decoder().feed(data))) else data

    def wait(self, seconds):
        """The host does nothing for a while."""
        for _ in range(round(seconds / self.device.period)):
            self.tick()


class SimulatedRig(SimulatedLink):
    """Springs behind a device end, with their driver."""

    def __init__(self, end, channels=1, position=0.0, limits=LIMITS, extras=(), **switches):
        self.faults = Faults(**switches)
        self.info = DeviceInfo("bay 2", (limits,) * channels, False, "cal-7", extras=extras)
        self.hardware = Springs(self.faults, channels, position)
        self.hardware.extras = [21.5] * len(extras)
        super().__init__(FaultyDevice(partial(end, self.info, self.hardware), self.faults))
        self.driver = WireDriver(self)
        self.measured, self.extras = np.zeros((2, channels)), np.zeros(len(extras))

    def inject(self, message):
        """What the device answers to a message from elsewhere."""
        return Decoder().feed(self.device.receive(encode(message)))

    async def arm(self, clock="lockstep", **terms):
        await self.driver.connect()
        return await self.rearm(clock, **terms)

    async def rearm(self, clock="lockstep", **terms):
        limits = (Limits(),) * self.info.channels
        self.arming = replace(Arming(new_test_id(), clock, DT, limits, Ramp(speed=0.1)), **terms)
        return await self.driver.arm(self.arming)

    async def send(self, displacement, velocity=0.0, acceleration=0.0):
        target = np.zeros((3, self.info.channels))
        target[0], target[1], target[2] = displacement, velocity, acceleration
        await self.driver.send(target)

    async def receive(self):
        return await self.driver.receive(self.measured, self.extras)

    async def step(self, *target):
        await self.send(*target)
        return await self.receive()

    @property
    def path(self):
        """The first channel's command at every tick."""
        return np.array(self.hardware.commands)[:, 0]

    def assert_still(self, seconds=0.1):
        before = self.path[-1]
        start = len(self.hardware.commands)
        self.wait(seconds)
        assert np.all(self.path[start:] == before)


def swing(step, amplitude=0.02, frequency=10.0):
    """The target of a smooth motion from rest at zero."""
    phase = frequency * step * DT
    return amplitude * np.array([1 - np.cos(phase), frequency * np.sin(phase), frequency**2 * np.cos(phase)])
