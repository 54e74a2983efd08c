"""The settings of the host's own checks, and what their verdicts mean."""

import math
from dataclasses import replace

from ...drivers import Limits
from ...emulators.compiling import Array
from . import kernels as slot
from .link import Link
from .states import Stopped
from .wording import amount

# No lag of a working actuator lasts this long.
_LONGEST_LAG = 0.1
# A force that takes longer than this to fall has not been lost suddenly.
_SUDDEN = 0.02


def reach(limits: Limits) -> float:
    """How far a real-time command may lead its target."""
    return min(limits.stroke / 2, _LONGEST_LAG * limits.velocity)


def for_device(limits: Limits, real_time: bool) -> Limits:
    """A device compares the measurement with the command, which leads the target in real time."""
    return replace(limits, tracking=limits.tracking + reach(limits)) if real_time else limits


def fill_guards(table: Array, link: Link, limits: list[Limits], dt: float) -> None:
    """`table` is this link's columns, and `limits` are those of the movement at hand."""
    mounting = link.mounting
    setup, real_time = mounting.setup, mounting.clock == "real-time"
    table[slot.STROKE] = [each.stroke for each in limits]
    table[slot.VELOCITY] = [each.velocity if real_time else math.inf for each in limits]
    table[slot.FORCE] = [each.force for each in limits]
    table[slot.TRACKING] = [each.tracking for each in limits]
    table[slot.RATE], table[slot.PER_STEP] = 1 / mounting.fixture.time_scale, 1 / dt
    table[slot.MASS] = setup.moving_mass * real_time
    table[slot.FRACTURE_FORCE] = table[slot.STUCK_TRAVEL] = math.inf
    if setup.physical:
        table[slot.STIFFNESS], table[slot.VISCOUS] = mounting.stiffness, mounting.damping > 0
        table[slot.FRACTURE_FORCE] = setup.faults.fracture_force or 0.05 * link.limit("force")
        # Any gap that the probe can leave is narrower than this.
        table[slot.STUCK_TRAVEL] = setup.faults.stuck_travel or 2 * link.amplitude_cap
        table[slot.FADING] = max(1 - dt / _SUDDEN, 0.8) if real_time else 0.8
        # A nonlinear damper's force dips at each turning point, but unlike a broken one's it comes back.
        table[slot.LONGEST_DIP] = table[slot.VISCOUS] * max(_SUDDEN / 2 / dt, 2)
        table[slot.LAG_STEPS] = _LONGEST_LAG / dt if real_time else 1


def start_from(table: Array, position: Array, load: Array) -> None:
    table[[slot.ORIGIN, slot.POSITION, slot.LAST_POSITION, slot.LOWEST, slot.HIGHEST]] = position
    table[[slot.TARE, slot.LOAD, slot.LAST_LOAD]] = load


def explain(verdict: int, table: Array, labels: list[str]) -> Stopped:
    actuator, cause = divmod(verdict, slot.CAUSES)
    column = table[:, actuator]

    def limit(row: int, unit: str) -> str:
        return amount(float(column[row]), unit)

    reasons = {
        slot.BAD_TARGET: "the target is not a finite number",
        slot.TARGET_STROKE: f"the next target would pass the stroke limit of {limit(slot.STROKE, 'm')}",
        slot.TARGET_VELOCITY: f"the next target would pass the velocity limit of {limit(slot.VELOCITY, 'm/s')}",
        slot.TARGET_TRAVEL: f"the next target would pass this movement's cap of {limit(slot.TRAVEL, 'm')}",
        slot.BAD_READING: "a sensor's reading is not a finite number",
        slot.OVER_STROKE: f"the stroke limit of {limit(slot.STROKE, 'm')} was reached",
        slot.OVER_FORCE: f"the force limit of {limit(slot.FORCE, 'N')} was reached",
        slot.OVER_TRACKING: f"the tracking limit of {limit(slot.TRACKING, 'm')} was reached",
        slot.FRACTURE: f"the force fell suddenly from {limit(slot.BORNE, 'N')}: a fracture, or a failed load cell",
        slot.REVERSED: "the force reading has suddenly reversed; check the load cell and its amplifier",
        slot.STUCK_POSITION: "the displacement reading is stuck, or the actuator is",
        slot.STUCK_LOAD: "the force reading is stuck",
    }
    if cause == slot.UNSTABLE:
        return Stopped("the energy monitor found the loop going unstable: tracking errors feed it energy")
    if cause == slot.RINGING:
        return Stopped(
            "the energy monitor found the loop ringing: commands shake far faster than their targets"
        )
    out_of_range = cause in (slot.TARGET_STROKE, slot.TARGET_VELOCITY, slot.OVER_STROKE, slot.OVER_FORCE)
    return Stopped(f"{labels[actuator]}: {reasons[cause]}", out_of_range)
