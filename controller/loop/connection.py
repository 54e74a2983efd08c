"""The one object between a numerical model and the drivers."""

import asyncio
import contextlib
import gc
import math
import threading
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from copy import copy
from dataclasses import replace
from itertools import accumulate

import numpy as np

from ...drivers import Arming, DriverError, Fault, Status, TrialDriver, Tripped, new_test_id
from ...emulators.compiling import Array
from ..rig import Fixture, Mounting, Rig
from . import kernels as slot
from .guards import explain, fill_guards, for_device, start_from
from .kernels import make_command, take_measurement, trial_command, trial_force
from .link import Link
from .movement import Movement
from .recording import Notes, Recorder
from .states import MAY_MOVE, Event, State, Stopped, after

# How often a running test looks up from its steps, at its recorder and at the event loop.
_LOOK_UP_EVERY = 0.25
_DEMAND_FAULTS = (Fault.STROKE, Fault.VELOCITY, Fault.FORCE)


class Connection:
    """Owns compensation, limits, recording and the run state, and knows no integrator.

    Inside `async with connection.armed(...)`, call `exchange` once for each step. However that block ends, every
    device is told to stop and hold. A failure of the rig is raised as `Stopped`.
    """

    def __init__(self, rig: Rig) -> None:
        self.rig, self.real_time = rig, rig.clock == "real-time"
        self.state = State.CLOSED
        self.links: list[Link] = []
        self.step = 0
        self.stop_request = ""
        """Why a stop was asked for. Nothing can be armed until the owner clears it."""
        self.pause_request = False
        self._look_up_at = 0
        self._task: asyncio.Task | None = None
        self._cancelled = False

    async def connect(self, mountings: Sequence[Mounting]) -> None:
        """Moves nothing. Physical links stay open from one test to the next; emulators are built anew."""
        state = after(self.state, Event.CONNECT)
        self.links = [link for link in self.links if link.mounting.setup.physical]
        known = {link.mounting.name: link for link in self.links}
        for mounting in mountings:
            if mounting.name not in known:
                with _naming(mounting.name):
                    known[mounting.name] = await Link.open(mounting)
                # So that `close` finds it, should a later one fail.
                self.links.append(known[mounting.name])
        self.links = [replace(known[mounting.name], mounting=mounting) for mounting in mountings]
        self.fixture = Fixture.joined([mounting.fixture for mounting in mountings])
        self.labels = [label for mounting in mountings for label in mounting.labels]
        self.actuator_slices = _slices([mounting.actuators for mounting in mountings])
        self.channel_slices = _slices([mounting.channels for mounting in mountings])
        self.state = state

    async def close(self) -> None:
        self.state, self._look_up_at = after(self.state, Event.CLOSE), 0
        links, self.links = self.links, []
        await asyncio.gather(*(link.driver.close() for link in links), return_exceptions=True)

    async def statuses(self) -> list[Status]:
        found = []
        for link in self.links:
            with _naming(link.mounting.name):
                found.append(await link.driver.status())
        return found

    def each(self, attribute: str) -> Array:
        """An attribute of the links, or a limit, for every actuator."""
        parts = (
            getattr(link, attribute) if hasattr(link, attribute) else link.limit(attribute)
            for link in self.links
        )
        return np.concatenate([np.zeros(0), *parts])

    @property
    def ideal(self) -> bool:
        return all(link.ideal for link in self.links)

    @property
    def can_try(self) -> bool:
        return all(isinstance(link.driver, TrialDriver) for link in self.links)

    @property
    def load(self) -> Array:
        """The load cells' latest readings in this movement."""
        return self._table[slot.LOAD].copy()

    def describe(self, movement: Movement) -> Notes:
        """What a recorder must know beforehand."""
        several, channels = len(self.links) > 1, []
        for mounting in (link.mounting for link in self.links):
            numbered = [f"{mounting.name}, channel {number + 1}" for number in range(mounting.channels)]
            channels += numbered if mounting.channels > 1 else [mounting.name]
        return {
            "purpose": movement.purpose,
            "clock": self.rig.clock,
            "dt": movement.dt,
            "time_scale": self.rig.time_scale,
            "steps": movement.steps,
            "channels": channels,
            "actuators": self.labels,
            "specimens": {link.mounting.name: link.mounting.actuators for link in self.links},
            "extras": [
                f"{link.mounting.name}." * several + name
                for link in self.links
                for name in link.device.extras
            ],
            "to_laboratory": self.fixture.to_laboratory.tolist(),
            "limits": {
                name: [value if math.isfinite(value) else None for value in self.each(name).tolist()]
                for name in ("stroke", "velocity", "force", "tracking")
            },
            "ideal": self.ideal,
            "emulated": all(link.device.emulated for link in self.links),
            "emulated_specimens": [link.mounting.name for link in self.links if link.device.emulated],
        }

    @contextlib.asynccontextmanager
    async def armed(self, movement: Movement, recorder: Recorder) -> AsyncIterator[None]:
        state = after(self.state, Event.ARM)
        self._lay_out(movement, recorder)
        task = self._task = asyncio.current_task()
        self.state, self._cancelled = state, False
        event = Event.STOP
        with _no_collection() if self.real_time and self.rig.live else contextlib.nullcontext():
            try:
                await self._arm(movement)
                yield
                event = Event.FINISH
            except asyncio.CancelledError:
                if not (self._cancelled and task and task.uncancel() == 0):
                    raise
                raise Stopped(self.stop_request) from None
            finally:
                # A caller that swallowed a stop has not finished.
                if self.state in MAY_MOVE:
                    self.state = after(self.state, event)
                await self._stop_devices()

    async def exchange(self, target: Array, force: Array) -> None:
        """Impose `target` (displacement, velocity and acceleration, channels), and write each channel's force.

        Both are in the structure's scale, and count from the state in which the movement began.
        """
        specimen = ""
        try:
            if self.step >= self._look_up_at:
                await self._look_up(target, force)
            table, maps, compensator = self._table, self._maps, self._compensator
            if verdict := make_command(target, table, maps, compensator):
                raise explain(verdict, table, self.labels)
            for specimen, send, command in self._sends:  # noqa: B007
                await send(command)
            missed = False
            for specimen, receive, measured, extras in self._receives:  # noqa: B007
                if await receive(measured, extras):
                    missed = True
            if self._computed:
                self._compute(target, force)
            self.step += 1
            if verdict := take_measurement(
                target, force, table, maps, compensator, self._monitor, self._extras, self._ring, missed
            ):
                if verdict != slot.LOOK_UP:
                    raise explain(verdict, table, self.labels)
                self._look_up_at = 0
        except BaseException as error:
            if self.state in MAY_MOVE:
                self.state, self._look_up_at = after(self.state, Event.STOP), 0
                await self._stop_devices()
            if isinstance(error, DriverError):
                out_of_range = isinstance(error, Tripped) and error.fault in _DEMAND_FAULTS
                raise Stopped(f"{specimen}: {error}", out_of_range) from error
            raise

    async def trial(self, target: Array, force: Array) -> None:
        """What `exchange` would give, with nothing moved, recorded or remembered. Only emulators can tell."""
        after(self.state, Event.STEP)
        table = self._table
        trial_command(target, table, self._maps, self._tried)
        for specimen, trial, goal, measured in self._trials:
            if trial is None:
                raise Stopped(f"{specimen}: a physical specimen remembers, and takes no trial steps")
            await trial(goal, measured)
        if self._computed:
            before = [part.snapshot() for _, part in self._computed]
            self._compute(target, force)
            for (_, part), state in zip(self._computed, before, strict=True):
                part.restore(state)
        trial_force(force, table, self._maps, self._tried)

    def request_stop(self, reason: str) -> None:
        """Safe to call from a signal handler or another thread."""
        self.stop_request, self._look_up_at = reason, 0
        if (task := self._task) is not None:
            task.get_loop().call_soon_threadsafe(self._cancel_wait)

    def request_pause(self, pause: bool = True) -> None:
        """Pause a lockstep test after its present step, or let it go on. Safe wherever `request_stop` is."""
        if self.real_time and pause:
            raise ValueError("a real-time test cannot pause; stop it instead")
        self.pause_request, self._look_up_at = pause, 0

    def _cancel_wait(self) -> None:
        """A slow ramp is not waited for."""
        if self.state in MAY_MOVE and self.stop_request and self._task and not self._cancelled:
            self._cancelled = self._task.cancel()

    def _lay_out(self, movement: Movement, recorder: Recorder) -> None:
        actuators, channels = self.fixture.to_laboratory.shape
        table = self._table = np.zeros((slot.SLOTS, actuators))
        self._maps = np.array([self.fixture.to_laboratory, self.fixture.from_laboratory])
        self._compensator = movement.compensator and movement.compensator.table
        self._monitor = movement.monitor and movement.monitor.table
        self._extras = np.zeros(sum(len(link.device.extras) for link in self.links))
        extras = _slices([len(link.device.extras) for link in self.links])
        self._sends, self._receives, self._computed, self._trials = [], [], [], []
        tried = self._tried = np.zeros((5, actuators))
        for link, place, more, acts in zip(
            self.links, self.actuator_slices, extras, self.channel_slices, strict=True
        ):
            name, measured = link.mounting.name, table[slot.POSITION : slot.LOAD + 1, place]
            self._sends.append((name, link.driver.send, table[slot.COMMAND : slot.COMMAND + 3, place]))
            self._receives.append((name, link.driver.receive, measured, self._extras[more]))
            trial = link.driver.trial if isinstance(link.driver, TrialDriver) else None
            self._trials.append((name, trial, tried[:3, place], tried[3:, place]))
            if (part := link.mounting.numerical_part()) is not None:
                part.force(np.zeros(link.mounting.channels), np.zeros(link.mounting.channels))
                self._computed.append((acts, part))
        self._recorder, self._ring = recorder, recorder.ring
        self.step = self._look_up_at = 0
        self._stride, self._looked_up = 1, time.perf_counter()
        # Compile now, on copies, and not between two steps.
        target, scratch = np.zeros((3, channels)), (table.copy(), self._maps, copy(self._compensator))
        make_command(target, *scratch)
        ring = np.zeros((2, recorder.ring.shape[1]))
        take_measurement(target, target[0], *scratch, copy(self._monitor), self._extras, ring, False)
        if self.can_try and self.rig.live:
            trial_command(target, table, self._maps, tried)
            trial_force(target[0], table, self._maps, tried)

    async def _arm(self, movement: Movement) -> None:
        # A Ctrl-C from just before the movement is still waiting in the event loop.
        await asyncio.sleep(0)
        if self.stop_request:
            raise Stopped(self.stop_request)
        table, safety, dt = self._table, self.rig.safety, movement.dt * self.rig.time_scale
        table[slot.TRAVEL], table[slot.COMPUTED] = movement.travel_cap, bool(self._computed)
        caps = np.broadcast_to(movement.force_cap, len(self.labels))
        for link, place in zip(self.links, self.actuator_slices, strict=True):
            with _naming(link.mounting.name):
                limits = link.limits
                if np.isfinite(caps[place]).any():
                    most = np.abs((await link.driver.status()).force) + caps[place]
                    limits = [
                        replace(each, force=min(each.force, cap))
                        for each, cap in zip(limits, most, strict=True)
                    ]
                fill_guards(table[:, place], link, limits, dt)
                terms = tuple(for_device(each, self.real_time) for each in limits)
                ramp = self.rig.ramp.build(link.limit("velocity").min())
                arming = Arming(
                    new_test_id(),
                    self.rig.clock,
                    dt,
                    terms,
                    ramp,
                    safety.watchdog,
                    safety.bridge,
                    movement.fresh_specimen,
                    auxiliary=movement.purpose != "test",
                )
                start_from(table[:, place], *await link.zero(await link.driver.arm(arming)))
        for actuator in np.flatnonzero(~np.isfinite(table[slot.ORIGIN] + table[slot.TARE])):
            raise explain(slot.BAD_READING + slot.CAUSES * int(actuator), table, self.labels)
        self._recorder.note(
            origin=table[slot.ORIGIN].tolist(), tare=table[slot.TARE].tolist(), began=time.time()
        )

    async def _look_up(self, target: Array, force: Array) -> None:
        self.state = after(self.state, Event.STEP)
        channels = self._maps.shape[2]
        if target.shape != (3, channels) or force.shape != (channels,) or force.dtype != np.float64:
            raise ValueError(f"a target needs the shape (3, {channels}), and its force {channels} float(s)")
        now = time.perf_counter()
        pace = _LOOK_UP_EVERY / max(now - self._looked_up, 1e-6)
        self._stride, self._looked_up = max(int(self._stride * min(pace, 8.0)), 1), now
        while (room := self._recorder.room()) == self.step:
            if self.real_time:
                raise Stopped("the journal has fallen too far behind; use a faster disk")
            await self._idle()
        self._ring = self._recorder.ring
        # Set before the requests are read, so that one which arrives meanwhile is not lost.
        self._look_up_at = min(self.step + self._stride, room)
        # Only the main thread hears signals. Any other, as in a notebook, is stopped through its event loop.
        if not (self.real_time and self.rig.live and threading.current_thread() is threading.main_thread()):
            await asyncio.sleep(0)
        if self.pause_request:
            await self._pause()
        if self.stop_request:
            raise Stopped(self.stop_request)

    async def _pause(self) -> None:
        self.state = after(self.state, Event.PAUSE)
        for link in self.links:
            with _naming(link.mounting.name):
                await link.driver.hold()
        while self.pause_request and not self.stop_request:
            await self._idle()
        self.state = after(self.state, Event.RESUME)

    async def _idle(self) -> None:
        for link in self.links:
            with _naming(link.mounting.name):
                await link.driver.heartbeat()
        await asyncio.sleep(min(self.rig.safety.watchdog / 5, 0.05))

    def _compute(self, target: Array, force: Array) -> None:
        force[:] = 0.0
        for place, part in self._computed:
            force[place] = part.force(target[0, place], target[1, place])

    async def _stop_devices(self) -> None:
        """One that cannot be told is held by its watchdog, and must not keep the others from stopping."""
        task, self._task, self._look_up_at = self._task, None, 0
        if task is not None:
            await asyncio.gather(*(link.driver.stop() for link in self.links), return_exceptions=True)


def _slices(sizes: Sequence[int]) -> list[slice]:
    return [slice(end - size, end) for size, end in zip(sizes, accumulate(sizes), strict=True)]


@contextlib.contextmanager
def _naming(specimen: str) -> Iterator[None]:
    try:
        yield
    except DriverError as error:
        raise Stopped(f"{specimen}: {error}") from error


@contextlib.contextmanager
def _no_collection() -> Iterator[None]:
    """A full collection takes many steps' time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
