"""The connection's work in a step: one compiled call before the drivers, and one after.

The table has a column for each actuator, in laboratory units. Both calls return 0, or a cause plus `CAUSES` times
the actuator at fault. Without a compensator or a monitor their code is left out, so a dry run never compiles it.
"""

import math

from ...emulators.compiling import Array, inlined, kernel
from ..control import compensate, observe, watch_energy, watch_ringing
from .journal_writer import ERROR, PRODUCED

# Three rows each of displacement, velocity and acceleration. A goal counts from the origin; a command is absolute.
GOAL, COMMAND = 0, 3
POSITION, LOAD = 6, 7
SENT, REACHED, FELT, ORIGIN, TARE = range(8, 13)
STROKE, VELOCITY, FORCE, TRACKING, TRAVEL = range(13, 18)
RATE, PER_STEP, MASS, COMPUTED = range(18, 22)
STIFFNESS, VISCOUS, FADING, FRACTURE_FORCE, BORNE, LAST_SPEED = range(22, 28)
STUCK_TRAVEL, LAST_POSITION, LAST_LOAD, STILL_STEPS, LAG_STEPS, STILL_FROM = range(28, 34)
LOWEST, HIGHEST, RISE, FALL, LOW_STEPS, LONGEST_DIP, ONE_WAY_STEPS = range(34, 41)
SLOTS = 41

TO_LABORATORY, FROM_LABORATORY = range(2)

CAUSES = 16
BAD_TARGET, TARGET_STROKE, TARGET_VELOCITY, TARGET_TRAVEL = range(1, 5)
BAD_READING, OVER_STROKE, OVER_FORCE, OVER_TRACKING = range(5, 9)
FRACTURE, REVERSED, STUCK_POSITION, STUCK_LOAD, UNSTABLE, RINGING = range(9, 15)
LOOK_UP = 15
"""No fault of the step: the recorder has something to say."""

# Within this many seconds of a turning point, a damper's force may change its sign at a stroke.
_TURNING = 0.02


@kernel
def make_command(target: Array, table: Array, maps: Array, compensator: Array | None) -> int:
    """Turn the structure's target into each actuator's command. Unless this returns 0, it must not be sent."""
    verdict = 0
    for actuator in range(table.shape[1]):
        before, rate = table[GOAL, actuator], 1.0
        for order in range(3):
            goal = 0.0
            for channel in range(target.shape[1]):
                goal += maps[TO_LABORATORY, actuator, channel] * target[order, channel]
            table[GOAL + order, actuator] = table[COMMAND + order, actuator] = goal * rate
            rate *= table[RATE, actuator]
        stride = abs(table[GOAL, actuator] - before) * table[PER_STEP, actuator]
        if max(stride, abs(table[GOAL + 1, actuator])) > table[VELOCITY, actuator]:
            verdict = TARGET_VELOCITY + CAUSES * actuator
        table[SENT, actuator] = table[GOAL, actuator]
    if compensator is not None:
        compensate(compensator, table, table[SENT])
    for actuator in range(table.shape[1]):
        origin, goal = table[ORIGIN, actuator], table[GOAL, actuator]
        command = table[COMMAND, actuator] = origin + table[SENT, actuator]
        if not math.isfinite(command + goal + table[GOAL + 1, actuator] + table[GOAL + 2, actuator]):
            return BAD_TARGET + CAUSES * actuator
        if max(abs(command), abs(origin + goal)) > table[STROKE, actuator]:
            return TARGET_STROKE + CAUSES * actuator
        if abs(goal) > table[TRAVEL, actuator]:
            return TARGET_TRAVEL + CAUSES * actuator
    return verdict


@kernel
def take_measurement(
    target: Array,
    force: Array,
    table: Array,
    maps: Array,
    compensator: Array | None,
    monitor: Array | None,
    extras: Array,
    ring: Array,
    missed: bool,
) -> int:
    """Turn the readings into the structure's force, record the step, and judge it."""
    actuators, channels = table.shape[1], len(force)
    if actuators and not table[COMPUTED, 0]:
        for channel in range(channels):
            force[channel] = 0.0
    moved = 0.0
    for actuator in range(actuators):
        table[REACHED, actuator] = table[POSITION, actuator] - table[ORIGIN, actuator]
        table[FELT, actuator] = table[LOAD, actuator] - table[TARE, actuator]
        net = table[FELT, actuator] - table[MASS, actuator] * table[GOAL + 2, actuator]
        for channel in range(channels):
            force[channel] += maps[FROM_LABORATORY, actuator, channel] * net
        moved = max(moved, abs(table[POSITION, actuator] - table[LAST_POSITION, actuator]))
    _record(target, force, table, extras, ring, missed)
    for actuator in range(actuators):
        cause = _judge(table, actuator, moved)
        if cause:
            return cause + CAUSES * actuator
        table[LAST_POSITION, actuator], table[LAST_LOAD, actuator] = (
            table[POSITION, actuator],
            table[LOAD, actuator],
        )
    if compensator is not None:
        observe(compensator, table[SENT], table[REACHED], table[FELT])
    if monitor is not None:
        if watch_energy(monitor, table[GOAL], table[REACHED], table[FELT]):
            return UNSTABLE
        if watch_ringing(monitor, table[GOAL], table[SENT]):
            return RINGING
    return LOOK_UP if actuators and ring[0, ERROR] else 0


@kernel
def trial_command(target: Array, table: Array, maps: Array, tried: Array) -> None:
    """`tried` has three rows for the command, and two for its measurement."""
    for actuator in range(table.shape[1]):
        rate = 1.0
        for order in range(3):
            tried[order, actuator] = 0.0 if order else table[ORIGIN, actuator]
            for channel in range(target.shape[1]):
                tried[order, actuator] += (
                    maps[TO_LABORATORY, actuator, channel] * target[order, channel] * rate
                )
            rate *= table[RATE, actuator]


@kernel
def trial_force(force: Array, table: Array, maps: Array, tried: Array) -> None:
    for channel in range(len(force)):
        if not table[COMPUTED, 0]:
            force[channel] = 0.0
        for actuator in range(table.shape[1]):
            force[channel] += maps[FROM_LABORATORY, actuator, channel] * (
                tried[4, actuator] - table[TARE, actuator]
            )


@inlined
def _record(target: Array, force: Array, table: Array, extras: Array, ring: Array, missed: bool) -> None:
    actuators, channels = table.shape[1], len(force)
    row = 1 + int(ring[0, PRODUCED]) % (len(ring) - 1)
    for channel in range(channels):
        ring[row, channel], ring[row, channels + channel] = target[0, channel], target[1, channel]
        ring[row, 2 * channels + channel] = force[channel]
    for actuator in range(actuators):
        column = 3 * channels + actuator
        ring[row, column], ring[row, column + actuators] = table[COMMAND, actuator], table[POSITION, actuator]
        ring[row, column + 2 * actuators] = table[LOAD, actuator]
    column = 3 * (channels + actuators)
    ring[row, column] = missed
    for extra in range(len(extras)):
        ring[row, column + 1 + extra] = extras[extra]
    ring[0, PRODUCED] += 1


@inlined
def _judge(table: Array, actuator: int, moved: float) -> int:
    position, load = table[POSITION, actuator], table[LOAD, actuator]
    if not math.isfinite(position + load):
        return BAD_READING
    if abs(position) > table[STROKE, actuator]:
        return OVER_STROKE
    if abs(load) > table[FORCE, actuator]:
        return OVER_FORCE
    if _position_is_stuck(table, actuator):
        return STUCK_POSITION
    if abs(table[REACHED, actuator] - table[GOAL, actuator]) > table[TRACKING, actuator]:
        return OVER_TRACKING
    if _force_is_reversed(table, actuator, moved):
        return REVERSED
    if _force_is_lost(table, actuator, moved):
        return FRACTURE
    return STUCK_LOAD if _load_is_stuck(table, actuator) else 0


@inlined
def _force_is_lost(table: Array, actuator: int, moved: float) -> bool:
    """Whether the force is under half of what the specimen should still bear after this much movement."""
    load, speed = abs(table[LOAD, actuator]), table[GOAL + 1, actuator]
    borne = table[BORNE, actuator]
    if not table[LOW_STEPS, actuator]:
        borne = borne * table[FADING, actuator] - 2 * table[STIFFNESS, actuator] * moved
        if table[VISCOUS, actuator] and abs(speed) < abs(table[LAST_SPEED, actuator]):
            borne *= (speed / table[LAST_SPEED, actuator]) ** 2
    table[BORNE, actuator], table[LAST_SPEED, actuator] = max(borne, load), speed
    low = borne > table[FRACTURE_FORCE, actuator] and load < borne / 2
    table[LOW_STEPS, actuator] = table[LOW_STEPS, actuator] + 1 if low else 0
    return table[LOW_STEPS, actuator] > table[LONGEST_DIP, actuator]


@inlined
def _force_is_reversed(table: Array, actuator: int, moved: float) -> bool:
    load, before = table[LOAD, actuator], table[LAST_LOAD, actuator]
    if table[VISCOUS, actuator]:
        speed = table[GOAL + 1, actuator]
        onward = speed * table[LAST_SPEED, actuator] > 0 and abs(speed) > _TURNING * abs(
            table[GOAL + 2, actuator]
        )
        table[ONE_WAY_STEPS, actuator] = table[ONE_WAY_STEPS, actuator] + 1 if onward else 0
        if table[ONE_WAY_STEPS, actuator] <= table[LAG_STEPS, actuator]:
            return False
    unexplained = min(abs(load), abs(before)) - table[STIFFNESS, actuator] * moved
    return load * before < 0 and unexplained > table[FRACTURE_FORCE, actuator]


@inlined
def _position_is_stuck(table: Array, actuator: int) -> bool:
    goal = table[GOAL, actuator]
    if table[POSITION, actuator] != table[LAST_POSITION, actuator]:
        table[STILL_STEPS, actuator], table[STILL_FROM, actuator] = 0, goal
        return False
    table[STILL_STEPS, actuator] += 1
    asked = abs(goal - table[STILL_FROM, actuator])
    return table[STILL_STEPS, actuator] > table[LAG_STEPS, actuator] and asked > table[STUCK_TRAVEL, actuator]


@inlined
def _load_is_stuck(table: Array, actuator: int) -> bool:
    """A yielding specimen may keep its force while it moves one way, but not when it also comes back."""
    position = table[POSITION, actuator]
    if table[LOAD, actuator] != table[LAST_LOAD, actuator]:
        table[LOWEST, actuator] = table[HIGHEST, actuator] = position
        table[RISE, actuator] = table[FALL, actuator] = 0.0
        return False
    table[LOWEST, actuator] = min(table[LOWEST, actuator], position)
    table[HIGHEST, actuator] = max(table[HIGHEST, actuator], position)
    table[RISE, actuator] = max(table[RISE, actuator], position - table[LOWEST, actuator])
    table[FALL, actuator] = max(table[FALL, actuator], table[HIGHEST, actuator] - position)
    return min(table[RISE, actuator], table[FALL, actuator]) > table[STUCK_TRAVEL, actuator]
