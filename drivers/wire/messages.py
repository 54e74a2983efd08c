"""The layout of every message. Numbers are little-endian, and reals are IEEE 754 single precision."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, replace
from struct import Struct, pack, unpack_from

from ..errors import Fault
from ..protocol import Arming, DeviceInfo, Limits, Ramp, Status
from .framing import LONGEST_MESSAGE

VERSION = 1
MOST_CHANNELS = MOST_EXTRAS = 16

HELLO, ARM, TARGET, HOLD, STOP, HEARTBEAT, QUERY = range(1, 8)
INFO, STATUS, READING = range(0x81, 0x84)

EMERGENCY_STOP, GUARD_OPEN, PRESSURE_LOW = 1, 2, 4
_ARMED, _YOURS, _MOVING = 8, 16, 32
_REAL_TIME, _FRESH_SPECIMEN, _AUXILIARY = 1, 2, 4

HEADER = Struct("<BII")  # kind, test id, sequence number
_INFO = Struct("<BBBB")  # version, channels, extras, emulated
_ARM = Struct("<IB8f")  # ticket, flags, dt, watchdog, bridge, ramp
_STATUS = Struct("<BBBBBII")  # request, refusal, fault, channel, flags, ticket, step
_LARGEST_REAL = 3.4e38


@dataclass(frozen=True)
class Report:
    """A STATUS message: the answer to a request of kind `request`, or with 0 the news of a trip."""

    status: Status
    request: int
    refusal: Fault
    channel: int | None  # the one that the refusal or fault concerns
    yours: bool  # armed for the test id that asked
    ticket: int  # the next ARM must quote it


def target_layout(channels: int) -> Struct:
    return Struct(f"<BII{3 * channels}f")


def reading_layout(info: DeviceInfo) -> Struct:
    """The header, whether the step was late, and the measurements."""
    return Struct(f"<BII?{2 * info.channels + len(info.extras)}f")


def query_padding(channels: int) -> bytes:
    """What makes a QUERY and its answer as long as a TARGET and its answer."""
    return bytes(12 * channels + 1 - _STATUS.size)


def representable(values: Iterable[float]) -> list[float]:
    """Beyond single precision lies infinity."""
    return [math.copysign(math.inf, value) if abs(value) > _LARGEST_REAL else value for value in values]


def pack_info(info: DeviceInfo) -> bytes:
    texts = (info.identity, info.calibration, info.units, *info.extras)
    if not 0 < info.channels <= MOST_CHANNELS or len(info.extras) > MOST_EXTRAS:
        raise ValueError(f"a device has 1 to {MOST_CHANNELS} channels and at most {MOST_EXTRAS} extra ones")
    head = _INFO.pack(VERSION, info.channels, len(info.extras), info.emulated)
    body = head + _pack_limits(info.limits) + "\n".join(texts).encode()
    if HEADER.size + len(body) > LONGEST_MESSAGE or any("\n" in text for text in texts):
        raise ValueError(f"a device's names must be single lines, and fit into {LONGEST_MESSAGE} bytes")
    return body


def unpack_info(body: bytes) -> DeviceInfo:
    _, channels, extra_count, emulated = _INFO.unpack_from(body)
    limits = _unpack_limits(body[_INFO.size :], channels)
    texts = body[_INFO.size + 16 * channels :].decode(errors="replace")
    identity, calibration, units, *extras = texts.split("\n")
    if not channels or len(extras) != extra_count:
        raise ValueError("the counts of channels are wrong")
    return DeviceInfo(identity, limits, bool(emulated), calibration, units, tuple(extras))


def pack_arming(arming: Arming, ticket: int) -> bytes:
    flags = _REAL_TIME * (arming.clock == "real-time") | _FRESH_SPECIMEN * arming.fresh_specimen
    flags |= _AUXILIARY * arming.auxiliary
    times = representable((arming.dt, arming.watchdog, arming.bridge, *astuple(arming.ramp)))
    return _ARM.pack(ticket, flags, *times) + _pack_limits(arming.limits)


def unpack_arming(test_id: int, body: bytes, channels: int) -> tuple[Arming, int] | None:
    """The terms and the ticket, or None if the message is for another number of channels."""
    if len(body) != _ARM.size + 16 * channels:
        return None
    ticket, flags, dt, watchdog, bridge, *ramp = _ARM.unpack_from(body)
    clock = "real-time" if flags & _REAL_TIME else "lockstep"
    limits = _unpack_limits(body[_ARM.size :], channels)
    fresh, auxiliary = bool(flags & _FRESH_SPECIMEN), bool(flags & _AUXILIARY)
    return Arming(test_id, clock, dt, limits, Ramp(*ramp), watchdog, bridge, fresh, auxiliary), ticket


def pack_report(report: Report) -> bytes:
    status = report.status
    flags = interlock_bits(status.emergency_stop, status.guard_open, status.pressure_low)
    flags |= _ARMED * status.armed | _YOURS * report.yours | _MOVING * status.moving
    channel = 0 if report.channel is None else report.channel + 1
    head = (report.request, report.refusal, status.fault, channel, flags, report.ticket, status.step)
    return _STATUS.pack(*head) + _pack_reals((*status.displacement, *status.force, *status.extras))


def unpack_report(body: bytes, info: DeviceInfo) -> Report:
    request, refusal, fault, channel, flags, ticket, step = _STATUS.unpack_from(body)
    measured = unpack_from(f"<{2 * info.channels + len(info.extras)}f", body, _STATUS.size)
    status = status_of(measured, info.channels, flags, bool(flags & _ARMED), bool(flags & _MOVING))
    status = replace(status, fault=Fault(fault), step=step)
    return Report(
        status, request, Fault(refusal), channel - 1 if channel else None, bool(flags & _YOURS), ticket
    )


def interlock_bits(emergency_stop: bool, guard_open: bool, pressure_low: bool) -> int:
    return (
        EMERGENCY_STOP * bool(emergency_stop)
        | GUARD_OPEN * bool(guard_open)
        | PRESSURE_LOW * bool(pressure_low)
    )


def status_of(measured: Sequence[float], channels: int, interlocks: int, armed: bool, moving: bool) -> Status:
    """From measurements and interlock bits as they stand in a message."""
    return Status(
        displacement=tuple(measured[:channels]),
        force=tuple(measured[channels : 2 * channels]),
        extras=tuple(measured[2 * channels :]),
        armed=armed,
        moving=moving,
        emergency_stop=bool(interlocks & EMERGENCY_STOP),
        guard_open=bool(interlocks & GUARD_OPEN),
        pressure_low=bool(interlocks & PRESSURE_LOW),
    )


def _pack_reals(values: Sequence[float]) -> bytes:
    return pack(f"<{len(values)}f", *representable(values))


def _pack_limits(limits: Sequence[Limits]) -> bytes:
    return b"".join(_pack_reals(astuple(channel)) for channel in limits)


def _unpack_limits(data: bytes, channels: int) -> tuple[Limits, ...]:
    return tuple(Limits(*unpack_from("<4f", data, 16 * channel)) for channel in range(channels))
