"""What must hold between two physical tests."""

import asyncio
import time
from operator import attrgetter

import numpy as np

from ...drivers import Status
from ..results import StationUnavailable
from .arming import Operator
from .connection import Connection
from .states import Stopped
from .wear import Wear
from .wording import amount, duration

_TEMPERATURE_POLL = 1.0
_STOPPING_TIME = 10.0


async def require_new_specimens(
    connection: Connection, wear: dict[str, Wear], operator: Operator, armed: bool
) -> None:
    """`armed` says that no test has run under the present arming, which then stands for the operator's word."""
    for setup, name in ((link.mounting.setup, link.mounting.name) for link in connection.links):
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
        await asyncio.sleep(left)
    for index, link in enumerate(connection.links):
        if (gate := link.mounting.setup.temperature) is None:
            continue
        channel, end, told = link.device.extras.index(gate.channel), time.monotonic() + gate.timeout, False
        while not (reading := (await connection.statuses())[index].extras[channel]) <= gate.below:
            state = (
                f"{link.mounting.name}: '{gate.channel}' reads {reading:.4g}, and must fall to {gate.below:g}"
            )
            if time.monotonic() > end:
                raise StationUnavailable(f"{state}; run again once it has")
            if not told:
                operator.tell(f"{state}. Waiting.")
            told = True
            await asyncio.sleep(min(_TEMPERATURE_POLL, gate.timeout / 10))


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
            for label, force, most in zip(
                link.mounting.labels, status.force, link.residual_force, strict=True
            ):
                if abs(force) > most:
                    return f"{label}: a residual force of {amount(force, 'N')} is left, above {amount(most, 'N')}"
    return ""


def loads(statuses: list[Status]) -> np.ndarray:
    return np.concatenate([status.force for status in statuses])
