"""What must hold between two physical tests."""

import asyncio
import time
from collections.abc import Awaitable
from operator import attrgetter

import numpy as np

from ...drivers import Fault, Status
from ..results import StationUnavailable
from .arming import Operator, Permit
from .connection import Connection
from .states import Stopped
from .wear import Wear
from .wording import amount, duration

_INTERLOCKS = (Fault.EMERGENCY_STOP, Fault.GUARD_OPEN, Fault.PRESSURE_LOW)
_POLL = 0.1
_STOPPING_TIME = 10.0


async def latched_faults(connection: Connection) -> list[Fault]:
    return [status.fault for status in await connection.statuses()]


def new_trip(status: Status, known: Fault = Fault.NONE) -> str:
    """Says which interlock is open, or which fault has arisen that is not the `known` one, if any."""
    fault = status.interlock or (status.fault != known and status.fault)
    return f"the device has reported that {fault.meaning}" if fault else ""


async def notice_trips(connection: Connection, permit: Permit, known: list[Fault]) -> None:
    """A new trip cancels the arming."""
    for status, before in zip(await connection.statuses(), known, strict=True):
        if trip := new_trip(status, before):
            permit.cancel(trip)


def require_same_kind(connection: Connection, emulated: dict[str, bool]) -> None:
    for link in connection.links:
        name, now = link.mounting.name, link.device.emulated
        if emulated.get(name, now) != now:
            held, offered = ("a real", "an emulated") if now else ("an emulated", "a real")
            raise StationUnavailable(
                f"the campaign holds tests of {held} device for '{name}', and this is {offered} one; use a new folder"
            )


async def require_arming(connection: Connection, operator: Operator, briefing: str) -> None:
    permit, lifetime = operator.permit, connection.rig.safety.arming_expires
    for status in await connection.statuses():
        if status.interlock:
            raise Stopped(status.interlock.meaning)
        # A device cannot say when its fault arose.
        fresh = not permit.used and (
            status.fault not in _INTERLOCKS or time.time() < permit.given + permit.grace
        )
        if status.fault and permit.holds(lifetime) and not fresh:
            permit.cancel(new_trip(status))
    if not permit.holds(lifetime):
        await operator.arm("\n".join(filter(None, [permit.lapse, briefing])))
    if not permit.holds(lifetime):
        remedy = "run again, and type yes" if permit.declined else "confirm at a terminal, or pass --arm"
        raise StationUnavailable(f"{permit.lapse or 'the rig is not armed'}; {remedy}")


async def spend_arming(connection: Connection, permit: Permit, faults: list[Fault]) -> None:
    """At the last moment before a test. `faults` are those that the devices reported when it was prepared."""
    await notice_trips(connection, permit, faults)
    if not permit.holds(connection.rig.safety.arming_expires):
        raise StationUnavailable(permit.lapse)
    permit.spend()


async def require_new_specimens(connection: Connection, wear: dict[str, Wear], operator: Operator) -> None:
    """An arming under which no test has run is the operator's word that an unnumbered specimen is new."""
    armed = operator.permit.holds(connection.rig.safety.arming_expires) and not operator.permit.used
    for link in connection.links:
        setup, name = link.mounting.setup, link.mounting.name
        used = wear[name]
        if not (setup.physical and setup.after_test == "replace" and used.tests):
            continue
        serial = ""
        if not armed or used.serial_number:
            operator.permit.cancel(f"the specimen '{name}' must be replaced")
            serial = await operator.ask(
                f"Replace the specimen '{name}', then type the new one's serial number:"
            )
            if not serial or serial == used.serial_number:
                then = "state its serial_number in the rig file, and " * bool(used.serial_number)
                raise StationUnavailable(
                    f"the specimen '{name}' has been tested; replace it, {then}run again"
                )
        wear[name] = Wear(serial, stated=setup.serial_number)


async def wait_until_rested(connection: Connection, ended: float, operator: Operator) -> None:
    rest = max(
        (link.mounting.setup.rest for link in connection.links if link.mounting.setup.physical), default=0.0
    )
    left = min(ended + rest - time.time(), rest)
    if left > 0:
        operator.tell(f"Resting for {duration(left)}.")
        await watching(connection, operator.permit, asyncio.sleep(left))
    for index, link in enumerate(connection.links):
        if (gate := link.mounting.setup.temperature) is None:
            continue
        channel, end, told = link.device.extras.index(gate.channel), time.monotonic() + gate.timeout, False
        while not (reading := (await connection.statuses())[index].extras[channel]) <= gate.below:
            name = link.mounting.name
            state = f"{name}: '{gate.channel}' reads {reading:.4g}, and must fall to {gate.below:g}"
            if time.monotonic() > end:
                raise StationUnavailable(f"{state}; run again once it has")
            if not told:
                operator.tell(f"{state}. Waiting.")
            told = True
            await watching(connection, operator.permit, asyncio.sleep(_POLL))


async def watching[Result](connection: Connection, permit: Permit, wait: Awaitable[Result]) -> Result:
    """Whoever opens an interlock during this wait cancels the arming, even if they close it again."""
    waiting = asyncio.ensure_future(wait)
    try:
        known = await latched_faults(connection)
        while not (await asyncio.wait([waiting], timeout=_POLL))[0]:
            await notice_trips(connection, permit, known)
        await notice_trips(connection, permit, known)
    finally:
        waiting.cancel()
        await asyncio.wait([waiting])
    return waiting.result()


async def at_rest(connection: Connection) -> list[Status]:
    """The devices' states, once those that were told to stop have done so."""
    end = time.monotonic() + _STOPPING_TIME
    while any(map(attrgetter("moving"), statuses := await connection.statuses())):
        if time.monotonic() > end:
            raise Stopped("the actuator has not come to rest")
        await asyncio.sleep(0.01)
    return statuses


def residual_force(connection: Connection, statuses: list[Status], emulated_too: bool = True) -> str:
    """Says which actuator bears more than a test may begin with, if any does."""
    for link, status in zip(connection.links, statuses, strict=True):
        if link.mounting.setup.physical and (emulated_too or not link.device.emulated):
            actuators = zip(link.mounting.labels, status.force, link.residual_force, strict=True)
            for label, force, most in actuators:
                if abs(force) > most:
                    return f"{label}: a residual force of {amount(force, 'N')} is left, above {amount(most, 'N')}"
    return ""


def loads(statuses: list[Status]) -> np.ndarray:
    return np.concatenate([status.force for status in statuses])
