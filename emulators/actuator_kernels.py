"""The compiled actuators. Each channel is one row of a table: parameters, state, then past commands."""

import math

import numpy as np
from numpy.typing import NDArray

from .compiling import Array, inlined, kernel
from .laws import restoring_forces
from .sensor import reading

IDEAL, LAGGING, SERVO = range(3)

KIND, DT, SUBSTEPS, GAIN, MASS, LAG, DELAY, MAX_VELOCITY = range(8)
VALVE_GAIN, VALVE_DAMPING, VALVE_STIFFNESS, LEAKAGE, OIL_STIFFNESS, MAX_FORCE = range(8, 14)
NOISE, RESOLUTION = 14, 16  # each for displacement, then force
STATE = 18
# The dynamics act on departures from where the actuator last settled: ANCHOR, under PRELOAD.
POSITION, LOAD, VELOCITY, ACCELERATION, ANCHOR, PRELOAD = range(STATE, STATE + 6)
FLOW, FLOW_RATE, DEMAND, LAST_TRAVEL, NEWEST, COMMANDS = range(STATE + 6, STATE + 12)


@inlined
def _delayed(row: Array, command: float) -> float:
    """Queue the command, and return the one that is due."""
    length = len(row) - COMMANDS
    newest = (int(row[NEWEST]) + 1) % length
    row[NEWEST], row[COMMANDS + newest] = newest, command
    age = row[DELAY] / row[DT]
    later = row[COMMANDS + (newest + length - int(age)) % length]
    earlier = row[COMMANDS + (newest + length - int(age) - 1) % length]
    return later + (age - int(age)) * (earlier - later)


@inlined
def _move_lagging(row: Array, command: float) -> None:
    dt, lag = row[DT], row[LAG]
    start, end = row[DEMAND], row[GAIN] * _delayed(row, command - row[ANCHOR])
    position = row[POSITION] - row[ANCHOR]
    travel = end - position
    if lag > 0:
        trail = lag * (end - start) / dt
        travel += (position - start + trail) * math.exp(-dt / lag) - trail
    reach = row[MAX_VELOCITY] * dt
    if abs(travel) > reach:
        travel = math.copysign(reach, travel)
    # Second order, so that a damper feels the velocity of the same instant as the displacement.
    velocity = (1.5 * travel - 0.5 * row[LAST_TRAVEL]) / dt
    row[VELOCITY] = min(max(velocity, -row[MAX_VELOCITY]), row[MAX_VELOCITY])
    row[ACCELERATION] = (travel - row[LAST_TRAVEL]) / (dt * dt)
    row[POSITION] += travel
    row[DEMAND], row[LAST_TRAVEL] = end, travel


@inlined
def _move_servo(row: Array, command: float, substep: int) -> None:
    """Leapfrog for the mass, and the trapezoidal rule for the valve and the oil."""
    half = 0.5 * row[DT] / row[SUBSTEPS]
    row[VELOCITY] += half * row[ACCELERATION]
    ramp = (command - row[ANCHOR] - row[DEMAND]) / (row[SUBSTEPS] - substep)
    error = row[GAIN] * (row[DEMAND] + 0.5 * ramp) - (row[POSITION] - row[ANCHOR] + half * row[VELOCITY])
    row[DEMAND] += ramp
    row[POSITION] += 2 * half * row[VELOCITY]

    drive = row[VALVE_GAIN] * error - row[VALVE_STIFFNESS] * row[FLOW]
    rate = (row[FLOW_RATE] + half * drive) / (1 + half * (row[VALVE_DAMPING] + half * row[VALVE_STIFFNESS]))
    flow = row[FLOW] + half * rate
    row[FLOW], row[FLOW_RATE] = flow + half * rate, 2 * rate - row[FLOW_RATE]

    net = flow - row[OIL_STIFFNESS] * row[VELOCITY] - row[LEAKAGE] * (row[LOAD] - row[PRELOAD])
    load = row[LOAD] + 2 * half * net / (1 + half * row[LEAKAGE])
    row[LOAD] = math.copysign(row[MAX_FORCE], load) if abs(load) > row[MAX_FORCE] else load


@kernel
def move(table: Array, command: Array, velocity: Array, substep: int, motion: Array) -> None:
    """The first half of a substep: where the specimen is taken, written to `motion` (2, channels, 1)."""
    for channel in range(len(table)):
        row, ahead = table[channel], 0.0
        if row[KIND] == SERVO:
            _move_servo(row, command[channel], substep)
            ahead = 0.5 * row[DT] / row[SUBSTEPS] * row[ACCELERATION]
        elif row[KIND] == LAGGING:
            _move_lagging(row, command[channel])
        else:
            row[ACCELERATION] = (velocity[channel] - row[VELOCITY]) / row[DT]
            row[POSITION], row[VELOCITY] = command[channel], velocity[channel]
        motion[0, channel, 0], motion[1, channel, 0] = row[POSITION], row[VELOCITY] + ahead


@kernel
def react(table: Array, resistance: Array) -> None:
    """The second half: the specimen pushes back with `resistance` (channels, 1)."""
    for channel in range(len(table)):
        row = table[channel]
        if row[KIND] == SERVO:
            row[ACCELERATION] = (row[LOAD] - resistance[channel, 0]) / row[MASS]
            row[VELOCITY] += 0.5 * row[DT] / row[SUBSTEPS] * row[ACCELERATION]
        else:
            row[LOAD] = resistance[channel, 0] + row[MASS] * row[ACCELERATION]


@kernel
def sense(table: Array, draws: Array, index: int, measured: Array) -> None:
    for channel in range(len(table)):
        row = table[channel]
        for signal in range(2):
            noise, resolution = row[NOISE + signal], row[RESOLUTION + signal]
            draw = draws[index, signal, channel]
            measured[signal, channel] = reading(row[POSITION + signal], noise, resolution, draw)


@kernel
def step(
    command: Array,
    velocity: Array,
    index: int,
    table: Array,
    draws: Array,
    measured: Array,
    motion: Array,
    resistance: Array,
    kinds: NDArray[np.int64],
    directions: Array,
    laws: Array,
) -> None:
    """One whole step against compiled laws."""
    for substep in range(int(table[0, SUBSTEPS])):
        move(table, command, velocity, substep, motion)
        restoring_forces(kinds, directions, laws, motion, resistance)
        react(table, resistance)
    sense(table, draws, index, measured)
