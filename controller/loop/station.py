"""The rig in this lab, as a place that runs whole tests."""

import contextlib
import time
from collections.abc import AsyncIterator, Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from ...drivers import Fault
from ..control import model_fits
from ..results import StationUnavailable, TestRequest, TestResult
from ..rig import Rig
from ..study import Study
from . import gates
from .arming import Console, Operator
from .checking import Check, check_test
from .connection import Connection
from .identification import Identification, compensates, felt_damping, new_compensator, new_monitor
from .journal import Journal
from .logbook import Logbook
from .movement import Movement
from .numerical import NumericalSide, SideFactory, sides_for
from .outcome import result_of
from .probe import Probe
from .recording import Memory, Recording
from .running import Drive, perform, signals_stop
from .states import Stopped
from .unloading import Unloading
from .wear import add_wear, known_wear
from .wording import amounts

_CAPPED = " (probe.force caps this movement; check the load cell's units, and the declared stiffness)"


@dataclass
class _Prepared:
    request: TestRequest
    side: NumericalSide
    movement: Movement
    recorder: Journal | Memory
    faults: list[Fault] = field(default_factory=list)
    """What the devices had latched when the preparation ended."""


class LocalStation:
    """Runs a study's tests on a rig, or on ideal emulators without one. Journals go into `folder`."""

    def __init__(
        self,
        study: Study,
        rig: Rig | None = None,
        folder: str | Path | None = None,
        operator: Operator | None = None,
        side_factory: SideFactory | None = None,
    ) -> None:
        self.study, self.rig = study, (rig or Rig.emulated(study)).match(study)
        self.name, self.physical, self.memory = self.rig.name, self.rig.physical, ""
        self.emulated = not self.physical
        """Whether every device is, or says that it is, an emulator. Known once a test has been prepared."""
        self.operator = operator or Console()
        self.connection = Connection(self.rig)
        self.logbook = Logbook(folder, self.rig.live)
        self.last_check: Check | None = None
        self._side_factory = side_factory or sides_for(study, self.rig)
        self._carried: dict[str, Any] = {}
        self._wear = known_wear(self.rig, {})
        self._prepared: _Prepared | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: Any) -> None:
        await self.connection.close()
        await self._abandon()

    async def prepare(self, request: TestRequest) -> TestResult | None:
        """Connect, check, wait, arm, probe and identify. Returns a result only if the test is out of range."""
        await self._abandon()
        self._remember(request.carried)
        connection = self.connection
        connection.stop_request, connection.pause_request = "", False
        async with self._unavailable_on_failure():
            await connection.connect(self.rig.mount(self.study, request.parameters, request.seed))
            self.emulated = all(link.device.emulated for link in connection.links)
            gates.require_same_kind(connection, request.emulated)
            if self.rig.live and (refusal := await self._check(request)):
                return refusal
            await self._make_ready(request)
        return None

    async def run(self, request: TestRequest) -> TestResult:
        """Prepares the test first, unless that has been done."""
        ready = self._prepared is not None and self._prepared.request == request
        if not ready and (refusal := await self.prepare(request)):
            return refusal
        prepared = self._prepared
        assert prepared is not None
        if self.physical:
            async with self._unavailable_on_failure():
                await gates.spend_arming(self.connection, self.operator.permit, prepared.faults)
        self._prepared = None
        with self._signals():
            recording = await self._test(prepared)
            pause = "" if recording.notes["reason"] else await self._unload(prepared, after_test=True)
            result = result_of(recording, request, prepared.side, self.rig.safety.missed_share)
        if (compensator := prepared.movement.compensator) and not (result.reason or result.flags):
            self._carried["model"] = compensator.learnt()
        elif not (result.out_of_range or self.connection.stop_request):
            # A stale model may be what spoilt this test, so the next one identifies the rig afresh.
            self._carried.pop("model", None)
        if interruption := self.connection.stop_request:
            self.operator.permit.cancel(interruption)
        result.pause = interruption or pause
        return self._complete(result)

    async def recover(self, request: TestRequest) -> TestResult | None:
        """From the journal. A test that had ended before the crash keeps its result."""
        if (recording := self.logbook.begun(request)) is None:
            return None
        self._carried = dict(request.carried)
        self._wear = known_wear(self.rig, recording.notes["wear"])
        add_wear(self._wear, recording)
        side = self._side_factory(self.study, request)
        return self._complete(result_of(recording, request, side, self.rig.safety.missed_share))

    def discard(self, request: TestRequest) -> None:
        """Delete the journals of the last result, once that is safely stored."""
        self.logbook.discard(request)

    def stop(self, reason: str = "stopped by the operator") -> None:
        """Like `pause` and `resume`, safe to call from another thread."""
        self.connection.request_stop(reason)

    def pause(self) -> None:
        self.connection.request_pause(True)

    def resume(self) -> None:
        self.connection.request_pause(False)

    def _remember(self, carried: dict[str, Any]) -> None:
        """A physical station takes up what an earlier one knew, and from then on knows better itself."""
        if not (self.physical and self._carried):
            self._wear = known_wear(self.rig, carried.get("wear", {}))
            self._carried |= carried

    async def _check(self, request: TestRequest) -> TestResult | None:
        faults = await gates.latched_faults(self.connection)
        found = self.last_check = await check_test(self.study, self.connection, request, self._side_factory)
        await gates.notice_trips(self.connection, self.operator.permit, faults)
        if found.problems:
            raise Stopped("; ".join(found.problems))
        if not (found.exceeded and self.physical):
            return None
        reason = f"not begun, as the prediction is out of range: {'; '.join(map(str, found.exceeded))}"
        refusal = TestResult("stopped", dict(request.parameters), reason=reason, out_of_range=True)
        return replace(refusal, emulated=self.emulated, site=self.name, carried=dict(self._carried))

    async def _make_ready(self, request: TestRequest) -> None:
        connection, side = self.connection, self._side_factory(self.study, request)
        movement = Movement(side.dt, side.steps)
        recorder = self.logbook.open(request, connection.describe(movement))
        prepared = self._prepared = _Prepared(request, side, movement, recorder)
        if self.physical:
            await self._obtain_arming(prepared)
        with self._signals():
            if probe := Probe(connection, side.dt):
                with _explained("the probe failed"):
                    probe.judge(await self._move(request, probe.movement, probe.drive))
            await self._identify(request, side)
        if not connection.ideal:
            damping = felt_damping(connection, side.critical_delay)
            compensator = new_compensator(connection, side.dt, self._carried.get("model"))
            monitor = new_monitor(connection, side.dt, damping)
            prepared.movement = replace(movement, compensator=compensator, monitor=monitor)
            recorder.note(damping=damping.tolist())
        self._carried["wear"] = {name: asdict(each) for name, each in self._wear.items()}
        recorder.note(wear=self._carried["wear"])
        prepared.faults = await gates.latched_faults(connection)
        await gates.watching(connection, self.operator.permit, side.start())
        if connection.stop_request:
            raise Stopped(connection.stop_request)

    async def _obtain_arming(self, prepared: _Prepared) -> None:
        connection, operator = self.connection, self.operator
        await gates.require_new_specimens(connection, self._wear, operator)
        await gates.wait_until_rested(connection, self._carried.get("ended", 0.0), operator)
        request = prepared.request
        values = amounts(request.parameters, self.study.units)
        heading = f"Next is test {request.number}, at {request.amplitude:.0%} amplitude. {values}"
        briefing = f"{heading}\n{self.last_check}"
        await gates.require_arming(connection, operator, briefing)
        if residual := gates.residual_force(connection, await connection.statuses(), emulated_too=False):
            asking = operator.ask(f"{residual}. Type yes to unload it:")
            if (await gates.watching(connection, operator.permit, asking) or "").lower() in ("y", "yes"):
                await gates.require_arming(connection, operator, briefing)
                with self._signals():
                    residual = await self._unload(prepared)
            if residual:
                raise Stopped(f"{residual}; unload the specimen, then run again")

    async def _identify(self, request: TestRequest, side: NumericalSide) -> None:
        connection, step = self.connection, side.dt * self.rig.time_scale
        if not (compensates(connection) and self.rig.compensation.needs_model):
            return
        devices = [f"{link.device.identity}/{link.device.calibration}" for link in connection.links]
        known = self._carried.get("model") if self._carried.get("devices", devices) == devices else None
        if not model_fits(known, step, len(connection.labels)):
            with _explained("the identification failed"):
                run = Identification(connection, side.dt, side.modes)
                self._carried["model"] = run.model(await self._move(request, run.movement, run.drive))
        self._carried["devices"] = devices

    async def _test(self, prepared: _Prepared) -> Recording:
        try:
            recording = await perform(
                self.connection, prepared.movement, prepared.side.drive, prepared.recorder
            )
        except BaseException:
            await self._give_up("the program was interrupted")
            raise
        finally:
            await prepared.side.close()
        add_wear(self._wear, recording)
        if reason := recording.notes["reason"]:
            await self._give_up(reason)
        return recording

    async def _unload(self, prepared: _Prepared, after_test: bool = False) -> str:
        """Returns why the next test must wait for the operator, if it must."""
        connection = self.connection
        if not self.physical or connection.stop_request:
            return connection.stop_request
        try:
            unloading = Unloading(connection, prepared.side.dt)
            statuses = await gates.at_rest(connection)
            # The test's arming cleared older faults, and that of the unloading would clear this one.
            for status in statuses if after_test else ():
                if trip := gates.new_trip(status):
                    raise Stopped(trip)
            if unloading.needed(gates.loads(statuses)):
                await self._move(prepared.request, unloading.movement, unloading.drive)
            return gates.residual_force(connection, await gates.at_rest(connection))
        except (Stopped, StationUnavailable) as stop:
            await self._give_up(str(stop))
            hint = "; raise unload.travel, or unload it by hand" * ("movement's cap" in str(stop))
            return f"the unloading failed: {stop}{hint}"

    async def _move(self, request: TestRequest, movement: Movement, drive: Drive) -> Recording:
        """One of our own movements, which is kept whether or not it ends well."""
        recorder = self.logbook.open(request, self.connection.describe(movement))
        recording = await perform(self.connection, movement, drive, recorder)
        self.logbook.keep(recorder, recording)
        add_wear(self._wear, recording)
        if reason := recording.notes["reason"]:
            raise Stopped(reason + _CAPPED * recording.notes["out_of_range"])
        return recording

    def _complete(self, result: TestResult) -> TestResult:
        if result.history:
            result.history.extras |= self.logbook.hand_over()
        wear = self._carried["wear"] = {name: asdict(each) for name, each in self._wear.items()}
        if self.physical:
            self._carried["ended"] = time.time()
        result.site, result.carried = self.name, dict(self._carried)
        for name, facts in result.specimens.items():
            facts |= {key: value for key, value in wear[name].items() if key != "stated"}
        return result

    def _signals(self) -> contextlib.AbstractContextManager[None]:
        """A dry run has nothing to protect, and leaves Ctrl-C to its caller."""
        if not self.rig.live:
            return contextlib.nullcontext()
        return signals_stop(self.connection, self.operator.tell)

    @contextlib.asynccontextmanager
    async def _unavailable_on_failure(self) -> AsyncIterator[None]:
        try:
            yield
        except Stopped as stop:
            await self._give_up(str(stop))
            raise StationUnavailable(str(stop)) from None
        except BaseException:
            await self._abandon()
            raise

    async def _give_up(self, reason: str) -> None:
        self.operator.permit.cancel(reason)
        await self.connection.close()
        await self._abandon()

    async def _abandon(self) -> None:
        prepared, self._prepared = self._prepared, None
        if prepared is not None:
            await prepared.side.close()
            if isinstance(prepared.recorder, Journal):
                prepared.recorder.discard()


@contextlib.contextmanager
def _explained(what: str) -> Iterator[None]:
    try:
        yield
    except (Stopped, ValueError) as error:
        raise Stopped(f"{what}: {error}") from None
