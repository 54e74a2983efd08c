"""Faults that can be switched on in an emulated device, to rehearse what a lab hopes never to see."""

import math
import random
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from difflib import get_close_matches

from ..wire.framing import Decoder, encode
from ..wire.messages import HEADER, INFO, READING
from .serving import DeviceEnd

BANNER = b"\r\nhybridlab emulator starting\r\n"

_BITS_PER_BYTE = 10
_SHARES = ("corrupt", "split", "repeat", "lose")


@dataclass
class Faults:
    """Every switch may be changed at any time, from any thread."""

    # Shares of the frames, in either direction
    corrupt: float = 0.0
    split: float = 0.0
    repeat: float = 0.0
    lose: float = 0.0
    # The link
    latency: float = 0.0  # seconds added to every answer
    baud: float = 0.0  # frames take as long as at this rate
    unplugged: bool = False
    # The board
    reset: bool = False  # restarts once
    boot_time: float = 0.0  # seconds for which it is deaf after each start
    version: float = 0.0  # announces this version of the protocol
    # The bay
    emergency_stop: bool = False
    guard_open: bool = False
    pressure_low: bool = False
    jammed: bool = False
    fracture: bool = False
    # The sensors
    displacement_stuck: bool = False
    displacement_nan: bool = False
    force_stuck: bool = False
    force_nan: bool = False
    force_gain: float = 1.0

    _scheduled: list[tuple[int, str, float]] = field(default_factory=list, repr=False)
    _counting: bool = field(default=True, repr=False)

    def at(self, step: int, **switches: float) -> Faults:
        """Set switches as soon as any test has completed `step`."""
        self._scheduled += [(step, name, value) for name, value in switches.items()]
        return self

    def count_steps(self, counting: bool) -> None:
        """Those of a probe do not count."""
        self._counting = counting

    def reach(self, step: int) -> None:
        for entry in [entry for entry in self._scheduled if self._counting and entry[0] <= step]:
            self._scheduled.remove(entry)
            setattr(self, *entry[1:])

    def switch_on(self, text: str) -> None:
        """Apply NAME[=VALUE][@STEP], such as "emergency-stop@500" or "lose=0.01"."""
        setting, scheduled, step = text.partition("@")
        name, _, number = setting.partition("=")
        kinds = {each.name.replace("_", "-"): each.type for each in fields(self) if each.repr}
        if (name := name.replace("_", "-")) not in kinds:
            raise ValueError(
                f"there is no fault '{name}'; try {', '.join(get_close_matches(name, kinds) or kinds)}"
            )
        try:
            value, when = float(number or ("1" if kinds[name] is bool else "")), int(step if scheduled else 0)
        except ValueError:
            raise ValueError(f"write the fault '{text}' as {name}=NUMBER, or {name}=NUMBER@STEP") from None
        least = -math.inf if name == "force-gain" else 0
        most = 1 if name in _SHARES else 255 if name == "version" else math.inf
        if not (math.isfinite(value) and least <= value <= most):
            raise ValueError(f"the fault '{text}' needs a finite number from {least} to {most}")
        if when > 0:
            self.at(when, **{name.replace("-", "_"): value})
        else:
            setattr(self, name.replace("-", "_"), value)


class FaultyDevice:
    """A device end behind an unreliable link, on a board that may restart. `boot` makes the device."""

    def __init__(self, boot: Callable[[], DeviceEnd], faults: Faults, seed: int = 0) -> None:
        self._boot, self._faults, self._random = boot, faults, random.Random(seed)
        self._inward, self._outward = Decoder(), Decoder()
        self._queue: deque[tuple[float, bytes]] = deque()
        self._clock = self._line_busy_until = 0.0
        self._start()

    @property
    def period(self) -> float:
        return self._device.period

    @property
    def streaming(self) -> bool:
        return self._device.streaming

    def receive(self, data: bytes) -> bytes:
        for message in self._inward.feed(data):
            if self._clock >= self._deaf_until and not self._faults.reset:
                for piece in self._spoil(message):
                    self._post(self._device.receive(piece))
        return self._release()

    def tick(self, overrun: bool = False) -> bytes:
        self._clock += self.period
        if self._faults.reset:
            self._start()
        self._post(self._device.tick(overrun))
        return self._release()

    def _start(self) -> None:
        self._faults.reset = False
        self._device = self._boot()
        self._deaf_until = self._clock + self._faults.boot_time
        self._queue.append((self._clock + self._faults.boot_time / 2, BANNER))

    def _post(self, data: bytes) -> None:
        faults = self._faults
        for message in self._outward.feed(data):
            kind, _, step = HEADER.unpack_from(message)
            if kind == INFO and faults.version:
                message = message[: HEADER.size] + bytes([int(faults.version)]) + message[HEADER.size + 1 :]
            for index, piece in enumerate(self._spoil(message)):
                leaves = max(self._clock + index * self.period, self._line_busy_until)
                self._queue.append((leaves + faults.latency, piece))
            if kind == READING:
                faults.reach(step)

    def _spoil(self, message: bytes) -> list[bytes]:
        """The pieces in which a message arrives."""
        faults, draw, frame = self._faults, self._random.random, bytearray(encode(message))
        if faults.unplugged or draw() < faults.lose:
            return []
        if draw() < faults.corrupt:
            frame[self._random.randrange(len(frame))] ^= 1 << self._random.randrange(8)
        if draw() < faults.repeat:
            frame *= 2
        if faults.baud:
            busy = len(frame) * _BITS_PER_BYTE / faults.baud
            self._line_busy_until = max(self._line_busy_until, self._clock) + busy
        if draw() < faults.split:
            cut = self._random.randrange(1, len(frame))
            return [bytes(frame[:cut]), bytes(frame[cut:])]
        return [bytes(frame)]

    def _release(self) -> bytes:
        data = b""
        while self._queue and self._queue[0][0] <= self._clock:
            data += self._queue.popleft()[1]
        return data
