"""The time step, in modal coordinates. Lanes, one for each test, are the last axis of every array."""

from typing import NamedTuple

import numpy as np
from numba import njit

from ..emulators.compiling import Array, inlined
from .integrators import Weights
from .structure import Modes, Structure

U, V, A, PREDICTED_U, PREDICTED_V, TARGET_V, BLEND_V, UNBALANCE, SQUARED_FREQUENCY, LOAD = range(10)
FORCE, EXCESS, OLD_EXCESS = range(3)
GROUND, OLD_GROUND = range(2)


class Dynamics(NamedTuple):
    """A structure in motion. Each step: write `ports[FORCE]` and `ground[GROUND]`, `correct`, `predict`."""

    constants: Array
    """The integrator's weights, then the step."""
    modes: Array
    inverse: Array
    """Of the matrix that multiplies the new acceleration; just its diagonal, if damping couples no modes."""
    coupling: Array
    """(ports, modes + ports): each port's deformation by mode, then its assumed stiffness."""
    targets: Array
    """Each port's displacement, velocity and acceleration."""
    ports: Array
    ground: Array


def lanes_last(array: np.ndarray) -> Array:
    return np.ascontiguousarray(np.moveaxis(array, 0, -1))


def at_rest(structure: Structure, modes: Modes, weights: Weights, dt: float) -> Dynamics:
    lanes, count = modes.squared_frequencies.shape
    state = np.zeros((LOAD + 1, count, lanes))
    state[SQUARED_FREQUENCY] = modes.squared_frequencies.T
    state[LOAD] = np.einsum("ldm,ld->ml", modes.shapes, structure.load)
    stiffness = modes.squared_frequencies[:, :, None] * np.eye(count)
    implicit = weights.gamma * dt * modes.project(structure.damping) + weights.beta * dt**2 * stiffness
    inverse = np.linalg.inv((1 - weights.inertia) * np.eye(count) + (1 - weights.force) * implicit)
    if np.abs(inverse * (1 - np.eye(count))).max() < 1e-15:
        inverse = inverse.diagonal(axis1=1, axis2=2)[:, :, None].copy()
    coupling = np.concatenate([structure.ports @ modes.shapes, structure.port_stiffness], axis=2)
    targets, ports = np.zeros((2, 3, len(structure.ports), lanes))
    constants = np.array([*weights, dt])
    return Dynamics(
        constants, state, lanes_last(inverse), lanes_last(coupling), targets, ports, np.zeros((2, lanes))
    )


@njit(fastmath={"reassoc", "contract"})
def _dot(matrix: Array, row: int, vectors: Array, index: int) -> float:
    total = 0.0
    for column in range(vectors.shape[1]):
        total += matrix.flat[row * matrix.shape[1] + column] * vectors.flat[index * vectors.shape[1] + column]
    return total


@inlined
def multiply(matrix: Array, vectors: Array, source: int, results: Array, result: int) -> None:
    """results[result] = matrix @ vectors[source], in each lane."""
    lanes = matrix.shape[2]
    for row in range(matrix.shape[0]):
        if lanes == 1:
            # With no lanes to vectorise over, a large model vectorises along the row.
            results[result, row, 0] = _dot(matrix, row, vectors, source)
            continue
        for lane in range(lanes):
            results[result, row, lane] = matrix[row, 0, lane] * vectors[source, 0, lane]
        for column in range(1, vectors.shape[1]):
            for lane in range(lanes):
                results[result, row, lane] += matrix[row, column, lane] * vectors[source, column, lane]


@inlined
def predict(dynamics: Dynamics) -> None:
    """The next targets."""
    constants, modes, _, coupling, targets, _, _ = dynamics
    beta, gamma, dt = constants[2], constants[3], constants[4]
    for mode in range(modes.shape[1]):
        for lane in range(modes.shape[2]):
            u, v, a = modes[U, mode, lane], modes[V, mode, lane], modes[A, mode, lane]
            modes[PREDICTED_U, mode, lane] = u + dt * v + (0.5 - beta) * dt * dt * a
            modes[PREDICTED_V, mode, lane] = v + (1 - gamma) * dt * a
            # A damper needs the velocity of the displacement's instant; the predictor's is half a step old.
            modes[TARGET_V, mode, lane] = v + dt * a
    multiply(coupling, modes, PREDICTED_U, targets, 0)
    multiply(coupling, modes, TARGET_V, targets, 1)


@inlined
def predict_acceleration(dynamics: Dynamics) -> None:
    """Only an actuator has use for this."""
    multiply(dynamics.coupling, dynamics.modes, A, dynamics.targets, 2)


@inlined
def _blend_excess(dynamics: Dynamics) -> None:
    """What each port's force exceeds its assumed stiffness by, weighted between this step and the last."""
    constants, modes, _, coupling, targets, ports, _ = dynamics
    old, count, lanes = constants[1], modes.shape[1], modes.shape[2]
    for port in range(ports.shape[1]):
        for lane in range(lanes):
            ports[EXCESS, port, lane] = ports[FORCE, port, lane]
        for other in range(ports.shape[1]):
            for lane in range(lanes):
                ports[EXCESS, port, lane] -= coupling[port, count + other, lane] * targets[0, other, lane]
        for lane in range(lanes):
            excess = ports[EXCESS, port, lane]
            ports[EXCESS, port, lane] = (1 - old) * excess + old * ports[OLD_EXCESS, port, lane]
            ports[OLD_EXCESS, port, lane] = excess


@inlined
def correct(dynamics: Dynamics) -> None:
    """Complete the step with the forces at the targets.

    The damping matrix is the inverted matrix less a diagonal, so its force needs no product of its own.
    """
    constants, modes, inverse, coupling, _, ports, ground = dynamics
    old_inertia, old, beta, gamma, dt = constants[0], constants[1], constants[2], constants[3], constants[4]
    new, lanes = 1 - old, modes.shape[2]
    per_velocity = 1 / (new * gamma * dt)
    _blend_excess(dynamics)
    for mode in range(modes.shape[1]):
        for lane in range(lanes):
            square = modes[SQUARED_FREQUENCY, mode, lane]
            blend_v = per_velocity * (new * modes[PREDICTED_V, mode, lane] + old * modes[V, mode, lane])
            blend_u = new * modes[PREDICTED_U, mode, lane] + old * modes[U, mode, lane]
            load = modes[LOAD, mode, lane] * (new * ground[GROUND, lane] + old * ground[OLD_GROUND, lane])
            diagonal = 1 - old_inertia + new * beta * dt * dt * square
            inertia = old_inertia * modes[A, mode, lane]
            modes[BLEND_V, mode, lane] = blend_v
            modes[UNBALANCE, mode, lane] = diagonal * blend_v - load - inertia - square * blend_u
        for port in range(ports.shape[1]):
            for lane in range(lanes):
                modes[UNBALANCE, mode, lane] -= coupling[port, mode, lane] * ports[EXCESS, port, lane]
    if inverse.shape[1] > 1:
        multiply(inverse, modes, UNBALANCE, modes, A)
    else:
        for mode in range(modes.shape[1]):
            for lane in range(lanes):
                modes[A, mode, lane] = inverse[mode, 0, lane] * modes[UNBALANCE, mode, lane]
    for mode in range(modes.shape[1]):
        for lane in range(lanes):
            a = modes[A, mode, lane] - modes[BLEND_V, mode, lane]
            modes[A, mode, lane] = a
            modes[U, mode, lane] = modes[PREDICTED_U, mode, lane] + beta * dt * dt * a
            modes[V, mode, lane] = modes[PREDICTED_V, mode, lane] + gamma * dt * a
    for lane in range(lanes):
        ground[OLD_GROUND, lane] = ground[GROUND, lane]
