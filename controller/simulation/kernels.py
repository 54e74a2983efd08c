"""The two compiled ways to take the step: once for a live test, or all of them for a batch."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...emulators.compiling import Array, inlined, kernel
from ...emulators.laws import restoring_forces
from ...substructures import stepping
from ...substructures.stepping import (
    FORCE,
    GROUND,
    OLD_GROUND,
    Dynamics,
    correct,
    multiply,
    predict,
    predict_acceleration,
)

NOW, PEAK, SETTLED = range(3)
LAST_DEFORMATION, LAST_FORCE, PEAK_FORCE, WORK = range(4)


class Gauges(NamedTuple):
    """What the responses are read from."""

    displacement_weights: Array
    displacements: Array
    acceleration_weights: Array
    ground_shares: Array
    accelerations: Array
    ports: Array


@inlined
def _read_gauges(dynamics: Dynamics, gauges: Gauges, settling: float) -> None:
    displacement_weights, displacements, acceleration_weights, ground_shares, accelerations, ports = gauges
    lanes = ports.shape[2]
    multiply(displacement_weights, dynamics.modes, stepping.PREDICTED_U, displacements, NOW)
    for gauge in range(displacements.shape[1]):
        for lane in range(lanes):
            now = displacements[NOW, gauge, lane]
            displacements[PEAK, gauge, lane] = max(displacements[PEAK, gauge, lane], abs(now))
            displacements[SETTLED, gauge, lane] += settling * now
    multiply(acceleration_weights, dynamics.modes, stepping.A, accelerations, NOW)
    for gauge in range(accelerations.shape[1]):
        for lane in range(lanes):
            now = accelerations[NOW, gauge, lane] + ground_shares[gauge] * dynamics.ground[OLD_GROUND, lane]
            accelerations[NOW, gauge, lane] = now
            accelerations[PEAK, gauge, lane] = max(accelerations[PEAK, gauge, lane], abs(now))
    for port in range(ports.shape[1]):
        for lane in range(lanes):
            deformation, force = dynamics.targets[0, port, lane], dynamics.ports[FORCE, port, lane]
            travel = deformation - ports[LAST_DEFORMATION, port, lane]
            ports[WORK, port, lane] += 0.5 * (force + ports[LAST_FORCE, port, lane]) * travel
            ports[PEAK_FORCE, port, lane] = max(ports[PEAK_FORCE, port, lane], abs(force))
            ports[LAST_DEFORMATION, port, lane], ports[LAST_FORCE, port, lane] = deformation, force


@inlined
def _trace(dynamics: Dynamics, gauges: Gauges, row: Array) -> None:
    """The first lane's port deformations, velocities and forces, then its gauges."""
    ports, displacements = dynamics.ports.shape[1], gauges.displacements.shape[1]
    for port in range(ports):
        row[port], row[ports + port] = dynamics.targets[0, port, 0], dynamics.targets[1, port, 0]
        row[2 * ports + port] = dynamics.ports[FORCE, port, 0]
    for gauge in range(displacements):
        row[3 * ports + gauge] = gauges.displacements[NOW, gauge, 0]
    for gauge in range(gauges.accelerations.shape[1]):
        row[3 * ports + displacements + gauge] = gauges.accelerations[NOW, gauge, 0]


@kernel
def finish_step(dynamics: Dynamics) -> None:
    correct(dynamics)
    predict(dynamics)


@kernel
def run_batch(
    dynamics: Dynamics,
    gauges: Gauges,
    kinds: NDArray[np.int64],
    directions: Array,
    table: Array,
    shaking: Array,
    intensity: Array,
    settling: Array,
    measured: Array,
    trace: Array,
) -> None:
    """Whole tests. The laws load the first ports, and the columns of `measured`, if any, the others."""
    force, computed = dynamics.ports[FORCE], directions.shape[1]
    ground, lanes = dynamics.ground, len(intensity)
    for step in range(len(measured)):
        restoring_forces(kinds, directions, table, dynamics.targets, force)
        for channel in range(measured.shape[1]):
            force[computed + channel, 0] = measured[step, channel]
        if shaking.shape[1] == 1:
            for lane in range(lanes):
                ground[GROUND, lane] = intensity[lane] * shaking[step, 0]
        else:
            for lane in range(lanes):
                ground[GROUND, lane] = intensity[lane] * shaking[step, lane]
        _read_gauges(dynamics, gauges, settling[step])
        if len(trace):
            _trace(dynamics, gauges, trace[step])
        finish_step(dynamics)


@kernel
def advance(
    constants: Array,
    modes: Array,
    inverse: Array,
    coupling: Array,
    targets: Array,
    ports: Array,
    ground: Array,
    exchange: Array,
    shaking: float,
) -> None:
    """One step of a live test. `exchange` is the specimens' three targets and their force."""
    # Separate arrays cost less to pass in from Python than a tuple of them.
    dynamics = Dynamics(constants, modes, inverse, coupling, targets, ports, ground)
    springs = ports.shape[1] - exchange.shape[1]
    ground[GROUND, 0] = shaking
    for channel in range(exchange.shape[1]):
        ports[FORCE, springs + channel, 0] = exchange[3, channel]
    finish_step(dynamics)
    predict_acceleration(dynamics)
    for order in range(3):
        for channel in range(exchange.shape[1]):
            exchange[order, channel] = targets[order, springs + channel, 0]
