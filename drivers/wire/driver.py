"""The host's end of the wire protocol."""

import asyncio
import struct
from contextlib import suppress
from time import perf_counter

import numpy as np

from ...emulators.compiling import Array
from ..errors import DriverError, Fault, LinkError, Refused, Tripped
from ..protocol import Arming, DeviceInfo, Status, new_test_id, round_trip
from . import messages
from .framing import encode
from .link import Link
from .messages import ARM, HEADER, HEARTBEAT, HELLO, HOLD, QUERY, READING, STATUS, STOP, TARGET, VERSION
from .transport import Transport

_SHORTEST_RETRY = 0.02
_BEATS_PER_WATCHDOG = 4


class WireDriver:
    """Drives any device that speaks the wire protocol, and feeds its watchdog for as long as it is armed.

    `timeout` is the longest silence that a connected device is allowed.
    """

    def __init__(self, transport: Transport, connect_timeout: float = 5.0, timeout: float = 2.0) -> None:
        self._transport, self._link = transport, Link(transport)
        self._connect_timeout, self._timeout = connect_timeout, timeout
        self._info: DeviceInfo | None = None
        self._arming: Arming | None = None
        self._test_id = new_test_id()
        self._armed = self._held = self._real_time = False
        self._heart: asyncio.Task[None] | None = None
        self._step = 0
        self._frame = b""
        self._target: list[float] = []
        self._measured: tuple[float, ...] = ()

    async def connect(self) -> DeviceInfo:
        await self._transport.open()
        try:
            self._info = info = await self._greet()
            start = perf_counter()
            await self.status()
        except BaseException:
            self._info = None
            await self._transport.close()
            raise
        self._link.retry = min(max(3 * (perf_counter() - start), _SHORTEST_RETRY), self._timeout / 8)
        self._targets, self._readings = messages.target_layout(info.channels), messages.reading_layout(info)
        self._extras_from = 2 * info.channels
        return info

    async def arm(self, arming: Arming) -> Status:
        if self._armed:
            raise Refused(f"the device on {self._transport.name} is still armed; stop it first")
        self._real_time = arming.clock == "real-time"
        if self._real_time:
            await self._require_round_trip_within(arming.dt)
        ticket = (await self._ask(QUERY)).ticket
        # From here on the device may be armed, even if its answer is lost.
        self._arming, self._test_id, self._armed = arming, arming.test_id, True
        report = await self._ask(ARM, messages.pack_arming(arming, ticket))
        if report.refusal:
            self._arming, self._armed = None, False
            where = "" if report.channel is None else f" on channel {report.channel + 1}"
            raise Refused(
                f"the device on {self._transport.name} will not arm: {report.refusal.meaning}{where}"
            )
        self._link.inbox.clear()
        self._step, self._held, self._measured = 0, False, report.status.displacement
        self._heart = asyncio.create_task(self._beat(arming.watchdog / _BEATS_PER_WATCHDOG))
        return report.status

    async def send(self, target: Array) -> None:
        if not self._armed:
            raise Tripped(Fault.NOT_ARMED)
        if self._held:
            await self._resume()
        self._step += 1
        self._target = values = target.ravel().tolist()
        try:
            message = self._targets.pack(TARGET, self._test_id, self._step, *values)
        except OverflowError:
            message = self._targets.pack(TARGET, self._test_id, self._step, *messages.representable(values))
        self._frame = encode(message)
        await self._transport.write(self._frame)

    async def receive(self, measured: Array, extras: Array) -> bool:
        if not self._armed:
            raise Tripped(Fault.NOT_ARMED)
        if self._held:
            await self._resume()
        link = self._link
        if not link.inbox:
            await link.listen(link.retry)
        late, values = self._take_reading() or await self._wait_for_reading()
        self._measured = values
        measured.flat = values  # pyright: ignore[reportAttributeAccessIssue]
        if len(values) > self._extras_from:
            extras[...] = values[self._extras_from :]
        return late

    async def hold(self) -> None:
        if self._real_time:
            await self.stop()
        elif self._armed:
            self._held = True
            await self._ask(HOLD, b"\x01")

    async def heartbeat(self) -> None:
        report = await self._ask(QUERY)
        if self._armed:
            self._require_armed(report)

    async def status(self) -> Status:
        return (await self._ask(QUERY)).status

    async def stop(self) -> None:
        self._disarm()
        if self._arming is None or self._info is None:
            return
        deadline = perf_counter() + self._timeout
        # A device that has restarted is at rest and disarmed already.
        with suppress(Tripped):
            while (status := (await self._ask(STOP)).status).moving and not status.armed:
                if perf_counter() > deadline:
                    raise LinkError(f"the device on {self._transport.name} was stopped, but is still moving")
                await self._link.listen(0.005)
        self._arming = None

    async def close(self) -> None:
        try:
            if self._armed:
                with suppress(DriverError):
                    await self.stop()
        finally:
            self._info = None
            await self._transport.close()
        if self._heart is not None:
            await asyncio.wait([self._heart])
            self._heart = None

    async def _greet(self) -> DeviceInfo:
        body = await self._link.ask(HELLO, self._test_id, bytes([VERSION]), self._connect_timeout)
        if body and body[0] != VERSION:
            raise Refused(
                f"the device on {self._transport.name} speaks version {body[0]} of the wire protocol, "
                f"and this hybridlab version {VERSION}; update the older of the two"
            )
        try:
            return messages.unpack_info(body)
        except (struct.error, ValueError) as error:
            raise self._malformed("INFO") from error

    async def _require_round_trip_within(self, dt: float) -> None:
        measured = await round_trip(self)
        if measured > dt:
            raise Refused(
                f"a round trip on {self._transport.name} takes {measured * 1e3:.3g} ms, but a real-time step "
                f"only {dt * 1e3:.3g} ms; {self._transport.advice}, lengthen the step, or use lockstep"
            )

    async def _ask(self, kind: int, body: bytes = b"") -> messages.Report:
        if self._info is None:
            raise LinkError(f"{self._transport.name} is not connected")
        if kind == QUERY:
            body = messages.query_padding(self._info.channels)
        return self._report(await self._link.ask(kind, self._test_id, body, self._timeout))

    def _report(self, body: bytes) -> messages.Report:
        assert self._info is not None
        try:
            report = messages.unpack_report(body, self._info)
        except (struct.error, ValueError) as error:
            raise self._malformed("STATUS") from error
        if report.refusal == Fault.RESET:
            self._disarm()
            raise Tripped(Fault.RESET)
        return report

    def _require_armed(self, report: messages.Report) -> None:
        if not report.yours:
            self._disarm()
            raise Tripped(report.status.fault or Fault.NOT_ARMED, report.channel)

    def _take_reading(self) -> tuple[bool, tuple[float, ...]] | None:
        """This step's reading, if it heads the inbox."""
        inbox = self._link.inbox
        if inbox and len(inbox[0]) == self._readings.size:
            fields = self._readings.unpack(inbox[0])
            if fields[:3] == (READING, self._test_id, self._step):
                inbox.popleft()
                return fields[3], fields[4:]
        return None

    async def _wait_for_reading(self) -> tuple[bool, tuple[float, ...]]:
        """Sift through everything else, and repeat the target, until the reading comes."""
        link, start = self._link, perf_counter()
        heard, repeat_at = start, start + link.retry * bool(link.inbox)
        longest = self._longest_step()
        while True:
            while link.inbox:
                if reading := self._take_reading() or self._replace_lost_reading():
                    return reading
                if self._is_sign_of_life(link.inbox.popleft()):
                    heard = perf_counter()
            now = perf_counter()
            if now > heard + self._timeout:
                raise link.silence(self._timeout)
            if now > start + longest + self._timeout:
                raise LinkError(f"the device on {self._transport.name} never finished step {self._step}")
            if now >= repeat_at:
                await self._transport.write(self._frame)
                repeat_at = now + link.retry
            await link.listen(repeat_at - now)

    def _replace_lost_reading(self) -> tuple[bool, tuple[float, ...]] | None:
        """In real time a later reading means that this one is lost: interpolate, and count it as missed."""
        message = self._link.inbox[0]
        if len(message) != self._readings.size or not self._real_time:
            return None
        kind, test_id, step, _, *later = self._readings.unpack(message)
        if kind != READING or test_id != self._test_id or step <= self._step:
            return None
        before = self._measured if self._step > 1 else later
        share = 1 / (step - self._step + 1)
        return True, tuple(old + share * (new - old) for old, new in zip(before, later, strict=True))

    def _is_sign_of_life(self, message: bytes) -> bool:
        """Whether the device says that it is working on this test. Raises if it says that it is not."""
        if len(message) < HEADER.size:
            return False
        kind, test_id, _ = HEADER.unpack_from(message)
        if test_id != self._test_id or kind not in (STATUS, READING):
            return False
        if kind == STATUS:
            self._require_armed(self._report(message[HEADER.size :]))
        elif len(message) != self._readings.size:
            raise self._malformed("READING")
        return True

    def _longest_step(self) -> float:
        assert self._arming is not None and self._info is not None
        arming, ramp = self._arming, self._arming.ramp
        if self._real_time:
            return arming.dt
        speed = min(ramp.speed, *(limits.velocity for limits in (*arming.limits, *self._info.limits)))
        channels = self._info.channels
        travel = np.abs(np.subtract(self._target[:channels], self._measured[:channels])).max()
        # Twice, since the clock of an emulated device slips on a busy machine.
        return 2 * ((travel + ramp.tolerance) / speed + ramp.timeout + ramp.settle + ramp.average)

    async def _resume(self) -> None:
        self._require_armed(await self._ask(HOLD, b"\x00"))
        self._held = False

    async def _beat(self, interval: float) -> None:
        frame = encode(HEADER.pack(HEARTBEAT, self._test_id, 0))
        while True:
            await asyncio.sleep(interval)
            # The next request reports a broken link.
            with suppress(LinkError):
                await self._transport.write(frame)

    def _disarm(self) -> None:
        self._armed = False
        if self._heart is not None:
            self._heart.cancel()

    def _malformed(self, kind: str) -> LinkError:
        return LinkError(
            f"the device on {self._transport.name} sent a malformed {kind}; correct its firmware"
        )
