"""What a test will ask of the rig, found without moving anything."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from ...drivers import DriverError, round_trip
from ..blocking import block_on
from ..results import TestRequest
from ..rig import Mounting, Rig
from ..rig.drivers import EmulatorSetup
from ..study import Study
from .connection import Connection
from .demand import Demand, Forecast
from .movement import Movement
from .numerical import NumericalSide, SideFactory, sides_for
from .recording import Recording
from .running import perform
from .states import Stopped
from .wording import duration

_UNPREDICTED = (
    "Nothing is predicted, as the model could not be run beforehand: only the limits guard this test"
)


@dataclass
class Check:
    demands: list[Demand]
    source: str
    """What stood in for the specimens."""
    step: float
    """In laboratory time, as are the times below."""
    critical_delay: float
    test_duration: float = math.nan
    """NaN if nothing was predicted."""
    round_trips: dict[str, float] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    """Why no test can run now."""
    live: bool = True
    """False for a dry run, which does not take the time of its motion."""
    start: list[list[float]] | None = None
    """Each actuator's displacement, then its force, if the devices were asked."""

    @property
    def exceeded(self) -> list[Demand]:
        """Why this test cannot."""
        return [demand for demand in self.demands if demand.exceeded]

    @property
    def passed(self) -> bool:
        return not (self.problems or self.exceeded)

    def __str__(self) -> str:
        predicted = not math.isnan(self.test_duration)
        lines = [f"Predicted with {self.source}:" if predicted else _UNPREDICTED]
        lines += [f"  {demand}" for demand in self.demands]
        if not math.isnan(self.critical_delay):
            lines.append(f"Critical delay of the linear structure: {duration(self.critical_delay)}")
        for name, seconds in self.round_trips.items():
            lines.append(f"Round trip to {name}: {duration(seconds)}; the step is {duration(self.step)}")
        length = f"{'The test will take' if self.live else 'The motion lasts'} {duration(self.test_duration)}"
        return "\n".join(lines + [length] * predicted)


def check(
    study: Study, rig: Rig | None = None, request: TestRequest | None = None, offline: bool = False
) -> Check:
    """Check one test, by default at the median parameters. `offline` leaves the devices alone."""
    rig = (rig or Rig.emulated(study)).match(study)
    return block_on(_check_alone(study, rig, request or TestRequest(study.point()), offline))


async def _check_alone(study: Study, rig: Rig, request: TestRequest, offline: bool) -> Check:
    connection, problems = Connection(rig), []
    try:
        if rig.physical and not offline:
            try:
                await connection.connect(rig.mount(study, request.parameters))
            except Stopped as failure:
                problems.append(f"{failure} (an offline check leaves the devices out)")
                await connection.close()
        found = await check_test(study, connection, request, sides_for(study, rig))
    finally:
        await connection.close()
    found.problems += problems
    return found


async def check_test(
    study: Study, connection: Connection, request: TestRequest, side_factory: SideFactory
) -> Check:
    """Asks the devices only if the connection is open."""
    rig = connection.rig
    mountings = rig.mount(study, request.parameters)
    side = side_factory(study, request)
    prediction, failure = None, ""
    if side.repeatable:
        try:
            prediction = await predict(rig, mountings, side, request)
            failure = prediction.notes["reason"]
        except Stopped as stop:
            failure = str(stop)
    step = side.dt * rig.time_scale
    sources = dict.fromkeys(_source(mounting, request) for mounting in mountings)
    found = Check([], " and ".join(sources) or "no specimen", step, side.critical_delay * rig.time_scale)
    found.live = rig.live
    if failure:
        found.problems.append(f"the emulated prediction failed: {failure}")
    if connection.links:
        found.start = (await _ask_devices(connection, found)).tolist()
    if prediction is not None:
        limits = [each for owner in connection.links or mountings for each in owner.limits]
        forecast = Forecast(rig, mountings, step, prediction.goal, prediction.felt)
        found.demands = forecast.demands(limits, found.start)
        found.test_duration = forecast.duration(limits, max(found.round_trips.values(), default=0.0))
    return found


async def predict(
    rig: Rig, mountings: list[Mounting], side: NumericalSide, request: TestRequest
) -> Recording:
    """The same test through the same connection, but on ideal emulators without limits."""
    ideal = []
    for mounting in mountings:
        setup = EmulatorSetup(driver="emulator").model_copy(update={"numerical": mounting.setup.numerical})
        twin = request.twin.get(mounting.name) or (() if mounting.laws else mounting.linear_laws())
        ideal.append(replace(mounting, setup=setup, clock="lockstep", twin=twin))
    connection = Connection(Rig(specimens={}, time_scale=rig.time_scale))
    await connection.connect(ideal)
    try:
        await side.start()
        return await perform(connection, Movement(side.dt, side.steps, "prediction"), side.drive)
    finally:
        await side.close()


def _source(mounting: Mounting, request: TestRequest) -> str:
    if request.twin.get(mounting.name):
        return "the twin"
    return "the emulator" if mounting.laws else "the declared stiffness"


async def _ask_devices(connection: Connection, found: Check) -> np.ndarray:
    """Returns where each actuator's test will begin: displacement, then force."""
    start = np.zeros((2, len(connection.labels)))
    for link, place in zip(connection.links, connection.actuator_slices, strict=True):
        name = link.mounting.name
        if not link.mounting.setup.physical:
            continue
        try:
            status = await link.driver.status()
            trip = found.round_trips[name] = await round_trip(link.driver)
        except DriverError as error:
            found.problems.append(f"{name}: {error}")
            continue
        if not np.isfinite([status.displacement, status.force]).all():
            found.problems.append(f"{name}: a sensor's reading is not a finite number; check its wiring")
        elif not link.device.emulated:
            load = np.clip(status.force, -link.residual_force, link.residual_force)
            start[:, place] = status.displacement, load
        if status.interlock:
            found.problems.append(f"{name}: {status.interlock.meaning}")
        if connection.real_time and trip >= found.step:
            found.problems.append(
                f"{name}: the link's round trip of {duration(trip)} does not fit in the step of "
                f"{duration(found.step)}; raise the baud rate, set a USB adapter's latency timer to 1 ms, "
                'set set_tcp_nodelay on a broker, lengthen the step, or use clock = "lockstep"'
            )
    return start
