"""Learning how the actuators follow, and setting up compensation and the energy monitor from that."""

import math
from typing import Any

import numpy as np

from ...emulators.compiling import Array
from .. import control
from .connection import Connection
from .guards import reach
from .link import Link
from .movement import Movement
from .recording import Recording
from .states import Stopped

# For a model that cannot state its own: a damping ratio of 2% at 3 Hz.
_ASSUMED_CRITICAL_DELAY = 0.002
# In rad/s; it turns a damper's coefficient into a stiffness.
_TYPICAL_PACE = 30.0


class Identification:
    """All actuators play one low-amplitude signal, uncompensated."""

    def __init__(self, connection: Connection, dt: float, modes: control.StructureModes | None) -> None:
        rig, self._step, fixture = connection.rig, dt * connection.rig.time_scale, connection.fixture
        self._stiffness = np.concatenate([link.mounting.stiffness for link in connection.links])
        self._modes = modes and modes.felt(fixture.to_laboratory, fixture.from_laboratory, rig.time_scale)
        amplitudes = [each for link in connection.links for each in _safe_amplitudes(link, self._step)]
        signal = control.identification_signal(self._step, 1.0, duration=rig.compensation.identification)
        amplitudes = np.minimum(amplitudes, 0.5 * connection.each("velocity") / np.abs(signal[:, 1]).max())
        shape = _moving_every_actuator(connection, amplitudes)
        self._targets = np.multiply.outer(signal * rig.time_scale ** np.arange(3), shape)
        caps = connection.each("amplitude_cap"), connection.each("force_cap")
        self.movement = Movement(dt, len(signal), "identification", travel_cap=caps[0], force_cap=caps[1])

    async def drive(self, connection: Connection) -> None:
        force = np.zeros(self._targets.shape[2])
        for target in self._targets:
            await connection.exchange(target, force)

    def model(self, recording: Recording) -> dict[str, Any]:
        try:
            signals = recording.sent, recording.reached, recording.felt
            return control.identify(*signals, self._step, self._stiffness, self._modes)
        except ValueError as error:
            raise Stopped(str(error)) from None


def _safe_amplitudes(link: Link, step: float) -> list[float]:
    mounting = link.mounting
    actuators = zip(link.amplitude_cap, link.force_cap, mounting.stiffness, mounting.damping, strict=True)
    return [
        control.safe_amplitude(cap, force, stiffness, damping, step, mounting.setup.moving_mass)
        for cap, force, stiffness, damping in actuators
    ]


def _moving_every_actuator(connection: Connection, amplitudes: Array) -> Array:
    """Channel amplitudes that take each actuator as near its own as the fixture allows, and none past it."""
    fixture, shape = connection.fixture, np.zeros(connection.fixture.to_laboratory.shape[1])
    for actuators, channels in zip(connection.actuator_slices, connection.channel_slices, strict=True):
        levers, wanted = fixture.to_laboratory[actuators, channels], amplitudes[actuators]
        signs = np.where(np.random.default_rng(0).random((32, len(wanted))) < 0.5, -1.0, 1.0)
        tried = np.vstack([wanted, signs * wanted]) @ fixture.to_deformation[actuators, channels]
        shares = np.abs(tried @ levers.T) / wanted
        best = int(np.argmax(np.round(shares.min(axis=1) / (shares.max(axis=1) + 1e-12), 6)))
        shape[channels] = tried[best] / shares[best].max()
    return shape


def compensates(connection: Connection) -> bool:
    return connection.real_time and not connection.ideal and connection.rig.compensation.kind != "none"


def new_compensator(
    connection: Connection, dt: float, model: dict[str, Any] | None
) -> control.Compensator | None:
    if not compensates(connection):
        return None
    settings, step = connection.rig.compensation, dt * connection.rig.time_scale
    reaches = [reach(limits) for link in connection.links for limits in link.limits]
    return control.Compensator(
        settings.kind, step, len(reaches), model, settings.delay, reaches, connection.each("velocity")
    )


def felt_damping(connection: Connection, critical_delay: float) -> Array:
    """The numerical structure's damping as each actuator feels it."""
    declared = (link.mounting.fixture.felt(link.mounting.declared_stiffness) for link in connection.links)
    delay = _ASSUMED_CRITICAL_DELAY if math.isnan(critical_delay) else critical_delay
    return control.structure_damping(
        np.concatenate([np.diag(each) for each in declared]), delay * connection.rig.time_scale
    )


def new_monitor(connection: Connection, dt: float, damping: Array) -> control.EnergyMonitor | None:
    if not connection.rig.safety.energy_monitor:
        return None
    floors = 0.5 * (0.02 * connection.each("force")) * (0.02 * connection.each("stroke"))
    # An emulator may have no limits, and its sensors' noise must still raise no alarm.
    amplitude, mountings = connection.each("amplitude_cap"), [link.mounting for link in connection.links]
    resistance = np.concatenate([each.stiffness + _TYPICAL_PACE * each.damping for each in mountings])
    floors = np.where(np.isfinite(floors), floors, 0.5 * resistance * amplitude**2)
    return control.EnergyMonitor(dt * connection.rig.time_scale, damping, float(floors.sum()), amplitude)
