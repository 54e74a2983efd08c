"""A small movement before the test, which shows whether sign and gain are what the study says."""

from dataclasses import replace

import numpy as np

from ...emulators.compiling import Array
from ..rig.fixture import follow
from .connection import Connection
from .link import Link
from .movement import Movement
from .recording import Recording
from .states import Stopped
from .wording import amount

_PERIOD, _LOCKSTEP_STEPS = 1.0, 48
_MOST_CYCLES = 12
# The largest slope of a cubed sine.
_PEAK_SPEED = 1.155 * 2 * np.pi
_LEAST_CORRELATION = 0.8


class Probe:
    """Each channel in turn goes through cycles that grow until they reach one of the caps."""

    def __init__(self, connection: Connection, dt: float) -> None:
        self._connection, self._dt = connection, dt
        self._channels = [
            (link, actuators, channel)
            for link, actuators, channels in zip(
                connection.links, connection.actuator_slices, connection.channel_slices, strict=True
            )
            if link.mounting.setup.physical and link.mounting.setup.probe.enabled
            for channel in range(channels.start, channels.stop)
        ]
        self._cycle = self._one_cycle() if self._channels else np.zeros((0, 3))
        # Planned now, since planning may compile, and an armed device would not wait for that.
        self._plans = [self._plan(*each) for each in self._channels]
        self._spans: list[slice] = []

    def __bool__(self) -> bool:
        return bool(self._channels)

    @property
    def movement(self) -> Movement:
        steps, each = len(self._channels) * _MOST_CYCLES * len(self._cycle), self._connection.each
        return Movement(
            self._dt, steps, "probe", travel_cap=each("amplitude_cap"), force_cap=each("force_cap")
        )

    async def drive(self, connection: Connection) -> None:
        target = np.zeros((3, connection.fixture.to_laboratory.shape[1]))
        force, tare = np.zeros(target.shape[1]), connection.load
        loads = np.empty((len(self._cycle), len(tare)))
        for (_, actuators, channel), (sizes, enough) in zip(self._channels, self._plans, strict=True):
            first = connection.step
            for size in sizes:
                for index, motion in enumerate(size * self._cycle):
                    target[:, channel] = motion
                    await connection.exchange(target, force)
                    loads[index] = connection.load
                if (np.abs(loads - tare)[:, actuators].max(axis=0) > enough).any():
                    break
            self._spans.append(slice(first, connection.step))

    def judge(self, recording: Recording) -> None:
        """Raise `Stopped` unless every specimen answered as it should."""
        for (link, actuators, channel), span in zip(self._channels, self._spans, strict=True):
            goal, reached, felt = (
                each[span, actuators] for each in (recording.goal, recording.reached, recording.felt)
            )
            motion = self._motion(reached)
            felt = felt - link.mounting.setup.moving_mass * motion[2]
            models = _expectations(link, motion)
            moved = np.flatnonzero(self._connection.fixture.to_laboratory[actuators, channel])
            for actuator in moved:
                label = link.mounting.labels[actuator]
                _judge_travel(label, goal[:, actuator], reached[:, actuator])
                expected = [model[:, actuator] for model in models]
                _judge_force(label, link, felt[:, actuator], expected, np.abs(goal[:, actuator]).max())

    def _one_cycle(self) -> Array:
        """A cubed sine, which begins and ends at rest: (steps, displacement, velocity and acceleration)."""
        connection, steps = self._connection, _LOCKSTEP_STEPS
        if connection.real_time:
            slowest = (4 * _PEAK_SPEED * connection.each("amplitude_cap") / connection.each("velocity")).max()
            steps = max(round(max(_PERIOD, slowest) / (self._dt * connection.rig.time_scale)), steps)
        phase = 2 * np.pi * np.arange(1, steps + 1) / steps
        sine, cosine = np.sin(phase), np.cos(phase)
        pace = 2 * np.pi / (steps * self._dt) * connection.real_time
        return np.column_stack([sine**3, 3 * pace * sine**2 * cosine, pace**2 * (6 * sine - 9 * sine**3)])

    def _plan(self, link: Link, actuators: slice, channel: int) -> tuple[list[float], Array]:
        """The cycles' amplitudes, and the force after which no larger one is needed."""
        mounting, connection = link.mounting, self._connection
        lever = np.abs(connection.fixture.to_laboratory[actuators, channel])
        largest = 0.99 / (lever / link.amplitude_cap).max()
        speed = np.abs(self._cycle[:, 1]).max() / connection.rig.time_scale
        resistance = (mounting.stiffness + mounting.damping * speed) * lever.max()
        # Small enough that a specimen several times stiffer than it reads stays under the cap.
        stride = 0.25 / max((resistance / link.force_cap).max(), 0.25 / largest)
        sizes = np.minimum(stride * np.arange(1, _MOST_CYCLES + 1), largest)
        enough, kept = 0.2 * link.force_cap, []
        for size in np.unique(sizes).tolist():
            kept.append(size)
            # A dead load cell never reports enough, so the stand-in's force ends the growth too.
            push = size * connection.fixture.to_laboratory[actuators, channel]
            expected = _expectations(link, np.array([[push], [push * speed], [0 * push]]))[0]
            if (np.abs(expected) > 2 * enough).any():
                break
        return kept, enough

    def _motion(self, reached: Array) -> Array:
        if not self._connection.real_time:
            return np.array([reached, 0 * reached, 0 * reached])
        from scipy.ndimage import uniform_filter1d

        step, window = self._dt * self._connection.rig.time_scale, max(len(self._cycle) // 50, 1)
        motion = [reached]
        for _ in range(2):
            motion.append(uniform_filter1d(np.gradient(motion[-1], step, axis=0), window, axis=0))
        return np.array(motion)


def _expectations(link: Link, motion: Array) -> list[Array]:
    """The forces along this path by each account of the specimen, the most detailed first."""
    mounting = link.mounting
    probe = mounting.setup.probe
    if probe.stiffness is not None:
        return [probe.stiffness * motion[0] + mounting.damping * motion[1]]
    accounts = [mounting] * bool(mounting.laws) + [replace(mounting, twin=mounting.linear_laws())]
    return [follow(each.laboratory_specimen(), motion[0], motion[1]) for each in accounts]


def _judge_travel(label: str, goal: Array, reached: Array) -> None:
    gain = float(goal @ reached / (goal @ goal))
    if not 0.5 < gain < 1.5:
        raise Stopped(
            f"{label}: the actuator moved {gain:.2f} times as far as asked; check the pressure, the ramp's "
            "tolerance, and the displacement sensor's sign and calibration"
        )


def _judge_force(label: str, link: Link, felt: Array, models: list[Array], amplitude: float) -> None:
    felt = felt - felt.mean()
    fits = []
    # A stand-in that feels nothing here has a gap that the probe never left.
    for expected in models if np.ptp(models[0]) and np.ptp(felt) else ():
        expected = expected - expected.mean()
        if size := np.linalg.norm(expected):
            overlap = felt @ expected
            fits.append((abs(overlap) / (size * np.linalg.norm(felt)), float(overlap / size**2)))
    best = max((correlation for correlation, _ in fits), default=0.0)
    gains = [gain for correlation, gain in fits if correlation >= max(best - 0.02, _LEAST_CORRELATION)]
    if not gains:
        raise Stopped(
            f"{label}: inconclusive, since the force did not follow a movement of {amount(amplitude, 'm')}; check "
            "the load cell and the specimen, and raise probe.amplitude if the specimen has a gap"
        )
    factor = 1 + link.mounting.setup.probe.tolerance
    if gains[0] < 0:
        raise Stopped(f"{label}: the force has the wrong sign; reverse the load cell's polarity")
    if not any(1 / factor <= gain <= factor for gain in gains):
        raise Stopped(
            f"{label}: the force is {gains[0]:.3g} times what the declared stiffness and damping give; check the "
            "load cell's units and calibration, the rig's scale, and the specimen"
        )
