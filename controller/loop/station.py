"""The rig in this lab, as a place that runs whole tests."""

import contextlib
import re
import tempfile
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from ...substructures.errors import InputError
from ..control import model_fits
from ..results import StationUnavailable, TestRequest, TestResult
from ..rig import Rig
from ..study import Study
from . import gates
from .arming import Console, Operator
from .checking import Check, check_test
from .connection import Connection
from .identification import Identification, compensates, felt_damping, new_compensator, new_monitor
from .journal import Journal, read_journal
from .movement import Movement
from .numerical import NumericalSide, SideFactory, StudySide
from .outcome import as_extras, result_of
from .probe import Probe
from .recording import Memory, Notes, Recording
from .running import Drive, perform, signals_stop
from .states import Stopped
from .unloading import Unloading
from .wear import add_wear, known_wear


@dataclass
class _Prepared:
    request: TestRequest
    side: NumericalSide
    movement: Movement
    recorder: Journal | Memory


class LocalStation:
    """Runs a study's tests on a rig, or on ideal emulators without one. Journals go into `folder`."""

    def __init__(
        self,
        study: Study,
        rig: Rig | None = None,
        folder: str | Path | None = None,
        operator: Operator | None = None,
        side_factory: SideFactory = StudySide,
    ) -> None:
        self.study, self.rig = study, (rig or Rig.emulated(study)).match(study)
        self.name, self.physical = self.rig.name, self.rig.physical
        self.emulated = not self.physical
        """Whether every device is, or says that it is, an emulator. Known once a test has been prepared."""
        self.operator = operator or Console()
        self.connection = Connection(self.rig)
        self.last_check: Check | None = None
        self._folder, self._side_factory = folder and Path(folder), side_factory
        self._carried: dict[str, Any] = {}
        self._wear = known_wear(self.rig, {})
        self._own_movements: dict[Path, Recording] = {}
        self._reported: list[Path] = []
        self._prepared: _Prepared | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: Any) -> None:
        await self.connection.close()
        await self._abandon()

    async def prepare(self, request: TestRequest) -> TestResult | None:
        """Connect, check, wait, arm, probe and identify. Returns a result only for a test that is out of range."""
        await self._abandon()
        self._remember(request.carried)
        connection = self.connection
        connection.stop_request, connection.pause_request = "", False
        try:
            await connection.connect(self.rig.mount(self.study, request.parameters, request.seed))
            self.emulated = all(link.device.emulated for link in connection.links)
            if self.rig.live and (refusal := await self._check(request)):
                return refusal
            await self._make_ready(request)
        except Stopped as stop:
            await self._give_up(str(stop))
            raise StationUnavailable(str(stop)) from None
        except BaseException:
            await self._abandon()
            raise
        return None

    async def run(self, request: TestRequest) -> TestResult:
        """Prepares the test first, unless that has been done."""
        if (self._prepared is None or self._prepared.request != request) and (
            refusal := await self.prepare(request)
        ):
            return refusal
        if self.physical:
            if not self.operator.permit.holds(self.rig.safety.arming_expires):
                await self._abandon()
                raise StationUnavailable(self.operator.permit.lapse)
            self.operator.permit.spend()
        prepared, self._prepared = self._prepared, None
        assert prepared is not None
        with self._signals():
            try:
                recording = await perform(
                    self.connection, prepared.movement, prepared.side.drive, prepared.recorder
                )
            finally:
                await prepared.side.close()
            add_wear(self._wear, recording)
            if reason := recording.notes["reason"]:
                await self._give_up(reason)
            pause = "" if reason else await self._unload(prepared)
            result = result_of(recording, request, prepared.side, self.rig.safety.missed_share)
        if (compensator := prepared.movement.compensator) and not (reason or result.flags):
            self._carried["model"] = compensator.learnt()
        result.pause = self.connection.stop_request or pause
        if self.connection.stop_request:
            self.operator.permit.cancel(self.connection.stop_request)
        return self._complete(result)

    async def recover(self, request: TestRequest) -> TestResult | None:
        """From the journal. A test that had ended before the crash keeps its result."""
        if not (self.rig.live and self._folder) or (recording := self._begun(request)) is None:
            return None
        self._carried = {}
        self._remember(recording.notes.get("carried", request.carried))
        add_wear(self._wear, recording)
        side = self._side_factory(self.study, request)
        return self._complete(result_of(recording, request, side, self.rig.safety.missed_share))

    def discard(self, request: TestRequest) -> None:
        """Delete a test's journals, once its result is safely stored."""
        for path in [self._journal(request), *self._reported] if self.rig.live and self._folder else ():
            path.unlink(missing_ok=True)

    def stop(self, reason: str = "stopped by the operator") -> None:
        """Safe to call from another thread."""
        self.connection.request_stop(reason)

    def pause(self) -> None:
        self.connection.request_pause(True)

    def resume(self) -> None:
        self.connection.request_pause(False)

    def _remember(self, carried: dict[str, Any]) -> None:
        """A new station takes up what an earlier one knew. From then on it knows better itself."""
        if not self._carried:
            self._wear = known_wear(self.rig, carried.get("wear", {}))
        if not self._carried or not self.physical:
            self._carried |= carried
        if not self.physical:
            self._wear = known_wear(self.rig, {})

    async def _check(self, request: TestRequest) -> TestResult | None:
        found = self.last_check = await check_test(self.study, self.connection, request, self._side_factory)
        if found.problems:
            raise Stopped("; ".join(found.problems))
        if not (found.exceeded and self.physical):
            return None
        reason = f"not begun: {'; '.join(map(str, found.exceeded))}"
        refusal = TestResult(
            "stopped", dict(request.parameters), reason=reason, emulated=self.emulated, out_of_range=True
        )
        refusal.site, refusal.carried = self.name, dict(self._carried)
        return refusal

    async def _make_ready(self, request: TestRequest) -> None:
        connection, side = self.connection, self._side_factory(self.study, request)
        if self.rig.live and self._begun(request) is not None:
            raise StationUnavailable(
                f"{self._journal(request)} shows that this test has run; it is not run again"
            )
        movement = Movement(side.dt, side.steps)
        notes = connection.describe(movement) | {
            "number": request.number,
            "parameters": dict(request.parameters),
        }
        prepared = self._prepared = _Prepared(
            request, side, movement, self._recorder(self._journal(request), notes)
        )
        if self.physical:
            await self._obtain_arming(prepared)
        with self._signals():
            if probe := Probe(connection, side.dt):
                with _explained("the probe failed"):
                    probe.judge(await self._move(request, probe.movement, probe.drive))
            await self._identify(request, side.dt)
        if not connection.ideal:
            damping = felt_damping(connection, side.critical_delay)
            compensator = new_compensator(connection, side.dt, self._carried.get("model"))
            prepared.movement = Movement(
                side.dt, side.steps, "test", compensator, new_monitor(connection, side.dt, damping)
            )
            prepared.recorder.note(damping=damping.tolist())
        self._carried["wear"] = {name: asdict(each) for name, each in self._wear.items()}
        prepared.recorder.note(carried={"wear": self._carried["wear"]})
        if connection.stop_request:
            raise Stopped(connection.stop_request)
        await side.start()

    async def _obtain_arming(self, prepared: _Prepared) -> None:
        connection, operator, lifetime = self.connection, self.operator, self.rig.safety.arming_expires
        permit = operator.permit
        await gates.require_new_specimens(
            connection, self._wear, operator, permit.holds(lifetime) and not permit.used
        )
        await gates.wait_until_rested(connection, self._carried.get("ended", 0.0), operator)
        statuses = await connection.statuses()
        for status in statuses:
            # A fault from before the arming was given is one that its giver has dealt with.
            if status.interlock or (status.fault and permit.used):
                permit.cancel((status.interlock or status.fault).meaning)
            if status.interlock:
                raise Stopped(status.interlock.meaning)
        if not permit.holds(lifetime):
            await operator.arm("\n".join(filter(None, [permit.lapse.capitalize(), str(self.last_check)])))
        if not permit.holds(lifetime):
            raise StationUnavailable(
                f"{permit.lapse or 'the rig is not armed'}; confirm at a terminal, or pass --arm"
            )
        if residual := gates.residual_force(connection, statuses, emulated_too=False):
            if (await operator.ask(f"{residual}. Type yes to unload it:") or "").lower() in ("y", "yes"):
                with self._signals():
                    residual = await self._unload(prepared, emulated_too=False)
            if residual:
                raise Stopped(f"{residual}; unload the specimen, then run again")

    async def _identify(self, request: TestRequest, dt: float) -> None:
        connection, step = self.connection, dt * self.rig.time_scale
        if not (compensates(connection) and self.rig.compensation.needs_model):
            return
        devices = [f"{link.device.identity}/{link.device.calibration}" for link in connection.links]
        known = self._carried.get("model") if self._carried.get("devices", devices) == devices else None
        if not model_fits(known, step, len(connection.labels)):
            with _explained("the identification failed"):
                run = Identification(connection, dt)
                self._carried["model"] = run.model(await self._move(request, run.movement, run.drive))
        self._carried["devices"] = devices

    async def _unload(self, prepared: _Prepared, emulated_too: bool = True) -> str:
        """Returns why the next test must wait for the operator, if it must."""
        if not self.physical:
            return ""
        connection = self.connection
        try:
            unloading = Unloading(connection, prepared.side.dt)
            if unloading.needed(gates.loads(await gates.at_rest(connection))):
                await self._move(prepared.request, unloading.movement, unloading.drive)
            return gates.residual_force(connection, await gates.at_rest(connection), emulated_too)
        except (Stopped, StationUnavailable) as stop:
            await self._give_up(str(stop))
            return f"the unloading failed: {stop}"

    async def _move(self, request: TestRequest, movement: Movement, drive: Drive) -> Recording:
        """One of our own movements, which is kept whether or not it ends well."""
        path = self._journal(request).with_suffix(f".{movement.purpose}-{time.time_ns()}.journal")
        recorder = self._recorder(path, self.connection.describe(movement) | {"number": request.number})
        recording = await perform(self.connection, movement, drive, recorder)
        self._own_movements[path] = recording
        add_wear(self._wear, recording)
        if recording.notes["reason"]:
            raise Stopped(recording.notes["reason"])
        await gates.at_rest(self.connection)
        return recording

    def _complete(self, result: TestResult) -> TestResult:
        if result.history:
            result.history.extras |= as_extras(self._own_movements.values())
        self._reported, self._own_movements = list(self._own_movements), {}
        self._carried["wear"] = {name: asdict(each) for name, each in self._wear.items()}
        if self.physical:
            self._carried["ended"] = time.time()
        result.site, result.carried = self.name, dict(self._carried)
        result.specimens = {
            name: {key: value for key, value in wear.items() if key != "stated"}
            for name, wear in self._carried["wear"].items()
        }
        return result

    def _journal(self, request: TestRequest) -> Path:
        if self._folder is None and self.rig.live:
            self._folder = Path(tempfile.mkdtemp(prefix="hybridlab-"))
            self.operator.tell(f"Journals are kept in {self._folder}")
        campaign = re.sub(r"[^A-Za-z0-9_-]", "_", request.campaign)[:64] or "test"
        return Path(self._folder or "", f"{campaign}-{request.number:04d}.journal")

    def _recorder(self, path: Path, notes: Notes) -> Journal | Memory:
        try:
            return Journal(path, notes) if self.rig.live else Memory(notes)
        except OSError as error:
            raise StationUnavailable(
                f"{path}: no journal can be kept: {error.strerror}; make room there"
            ) from None

    def _begun(self, request: TestRequest) -> Recording | None:
        """The test's recording, if its devices were ever armed for it. Any other journal of it is deleted."""
        path = self._journal(request)
        with contextlib.suppress(FileNotFoundError, InputError):
            if "began" in (recording := read_journal(path)).notes:
                return recording
        with contextlib.suppress(OSError):
            path.unlink()
        return None

    def _signals(self) -> contextlib.AbstractContextManager[None]:
        """A dry run has nothing to protect, and leaves Ctrl-C to its caller."""
        return (
            signals_stop(self.connection, self.operator.tell) if self.rig.live else contextlib.nullcontext()
        )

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
