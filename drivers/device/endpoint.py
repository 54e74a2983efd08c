"""The device's end of the wire protocol: bytes in, bytes out, and a tick for its clock."""

import secrets
from dataclasses import replace

from ..errors import Fault, Tripped
from ..protocol import Arming, DeviceInfo
from ..wire import messages
from ..wire.framing import Decoder, encode
from ..wire.messages import ARM, HEADER, HELLO, HOLD, INFO, QUERY, READING, STATUS, STOP, TARGET
from .motions import Approach, Stream, Values, ticks
from .servo import Hardware, Servo

SERVO_PERIOD = 0.001
STOP_TIME = 0.02


class Device:
    """Call `tick` every `period` seconds and `receive` with whatever arrives; send what they return.

    With `instant`, which only suits emulated hardware, a lockstep step is taken at once and without a ramp.
    """

    def __init__(
        self,
        info: DeviceInfo,
        hardware: Hardware,
        servo_period: float = SERVO_PERIOD,
        stop_time: float = STOP_TIME,
        instant: bool = False,
    ) -> None:
        self._info, self._description, self._instant = info, messages.pack_info(info), instant
        self._servo = Servo(hardware, info.limits, servo_period, stop_time)
        self._decoder = Decoder()
        self._targets, self._readings = messages.target_layout(info.channels), messages.reading_layout(info)
        self._arming: Arming | None = None
        self._ticket = secrets.randbits(32)
        self._fault: Fault = Fault.NONE
        self._channel: int | None = None
        self._greeted = self._held = False
        self._test_id = self._newest = self._done = self._last_hold = self._quiet = self._patience = 0
        self._target: Values = ()
        self._reading = b""

    @property
    def period(self) -> float:
        return self._servo.period

    @property
    def streaming(self) -> bool:
        return isinstance(self._servo.motion, Stream)

    def receive(self, data: bytes) -> bytes:
        answer = b""
        for message in self._decoder.feed(data):
            try:
                if message[0] == TARGET and len(message) == self._targets.size:
                    answer += self._take_target(message)
                elif HELLO <= message[0] <= QUERY and len(message) >= HEADER.size:
                    kind, test_id, sequence = HEADER.unpack_from(message)
                    answer += self._obey(kind, test_id, sequence, message[HEADER.size :])
            except Tripped as trip:
                answer += self._disarm(trip.fault, trip.channel)
        return answer

    def tick(self, overrun: bool = False) -> bytes:
        """`overrun` says that this call is itself late, so that a step due now counts as missed."""
        servo, answer = self._servo, b""
        if (fault := servo.interlock()) and (fault != self._fault or self._arming):
            answer = self._disarm(fault)
        try:
            self._quiet += 1
            if self._arming and self._quiet > self._patience:
                raise Tripped(Fault.WATCHDOG)
            servo.advance()
        except Tripped as trip:
            answer = self._disarm(trip.fault, trip.channel)
            servo.advance()
        try:
            return self._observe(overrun) if self._arming else answer
        except Tripped as trip:
            return self._disarm(trip.fault, trip.channel)

    def _observe(self, overrun: bool) -> bytes:
        servo, motion = self._servo, self._servo.motion
        servo.check_measurements()
        if isinstance(motion, Stream) and motion.step_is_due():
            return self._complete(motion.step, overrun or motion.newest < motion.step, servo.measured)
        if isinstance(motion, Approach) and (mean := motion.observe(servo.measured)):
            servo.motion = None
            return self._complete(self._newest, False, mean)
        return b""

    def _take_target(self, message: bytes) -> bytes:
        fields = self._targets.unpack(message)
        test_id, step, target = fields[1], fields[2], fields[3:]
        arming, servo = self._arming, self._servo
        if arming is None or test_id != self._test_id:
            return self._report(TARGET, test_id, step, Fault.NOT_ARMED if self._greeted else Fault.RESET)
        self._quiet = 0
        if step <= self._newest or self._held:
            return self._reading if 0 < step == self._done else self._report(TARGET, test_id, step)
        if step > self._done + 1:
            raise Tripped(Fault.SEQUENCE)
        servo.check_target(target)
        self._newest, self._target = step, target
        if arming.clock == "real-time":
            servo.follow(step, target, arming)
        elif not self._instant:
            servo.approach(target, arming)
        elif fault := servo.interlock():
            raise Tripped(fault)
        else:
            servo.move(target)
            servo.check_measurements()
            return self._complete(step, False, servo.measured)
        return b""

    def _complete(self, step: int, late: bool, measured: Values) -> bytes:
        try:
            message = self._readings.pack(READING, self._test_id, step, late, *measured)
        except OverflowError:
            bounded = messages.representable(measured)
            message = self._readings.pack(READING, self._test_id, step, late, *bounded)
        self._done, self._reading = step, encode(message)
        return self._reading

    def _obey(self, kind: int, test_id: int, sequence: int, body: bytes) -> bytes:
        if kind == HELLO:
            self._greeted = True
            return encode(HEADER.pack(INFO, test_id, sequence) + self._description)
        ours = self._arming is not None and test_id == self._test_id
        if ours:
            self._quiet = 0
        if kind not in (ARM, HOLD, STOP, QUERY):
            return b""
        if not self._greeted:
            return self._report(kind, test_id, sequence, Fault.RESET)
        if kind == ARM and not ours:
            try:
                self._arm(test_id, body)
            except Tripped as refusal:
                return self._report(kind, test_id, sequence, refusal.fault, refusal.channel)
        elif ours and (kind == STOP or (kind == HOLD and self._arming and self._arming.clock == "real-time")):
            self._disarm(Fault.NONE)
        elif ours and kind == HOLD and len(body) == 1 and sequence > self._last_hold:
            self._last_hold = sequence
            self._hold(bool(body[0]))
        return self._report(kind, test_id, sequence)

    def _arm(self, test_id: int, body: bytes) -> None:
        if self._arming or self._servo.motion:
            raise Tripped(Fault.BUSY)
        terms = messages.unpack_arming(test_id, body, self._info.channels)
        if terms is None:
            raise Tripped(Fault.SETTINGS)
        arming, ticket = terms
        if ticket != self._ticket or test_id == self._test_id:
            raise Tripped(Fault.SEQUENCE)
        self._servo.prepare(arming)
        self._arming, self._test_id, self._held = arming, test_id, False
        self._fault, self._channel = Fault.NONE, None
        self._newest = self._done = self._last_hold = self._quiet = 0
        self._patience = ticks(arming.watchdog, self.period)

    def _hold(self, held: bool) -> None:
        if held:
            self._servo.halt(Fault.NONE)
        elif self._held and self._arming and self._newest > self._done:
            self._servo.approach(self._target, self._arming)
        self._held = held

    def _disarm(self, fault: Fault, channel: int | None = None) -> bytes:
        was_armed, self._arming = self._arming is not None, None
        self._fault, self._channel = fault, channel
        self._ticket = (self._ticket + 1) % 2**32
        self._servo.halt(fault)
        return self._report(0, self._test_id, 0) if was_armed and fault else b""

    def _report(
        self,
        request: int,
        test_id: int,
        sequence: int,
        refusal: Fault = Fault.NONE,
        channel: int | None = None,
    ) -> bytes:
        servo, armed = self._servo, self._arming is not None
        moving = servo.motion is not None
        status = messages.status_of(servo.measured, self._info.channels, servo.interlocks, armed, moving)
        report = messages.Report(
            replace(status, fault=self._fault, step=self._done),
            request,
            refusal,
            channel if request == ARM else self._channel,
            armed and test_id == self._test_id,
            self._ticket,
        )
        return encode(HEADER.pack(STATUS, test_id, sequence) + messages.pack_report(report))
