"""One interface to every compensator: a table, and two compiled calls for each step."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...emulators.compiling import Array, kernel
from . import adaptive, ats, polynomial
from .adaptive import command as adaptive_command
from .adaptive import learn as adaptive_learn
from .ats import command as ats_command
from .ats import learn as ats_learn
from .filters import clip
from .identification import Model, model_fits
from .layout import DT, FADE, KIND, LAST_COMMAND, LONGEST_MOVE, OWN, REACH
from .polynomial import command as polynomial_command

KINDS = ("none", "polynomial", "ats", "adaptive")
_NONE, _POLYNOMIAL, _ATS, _ADAPTIVE = range(len(KINDS))
_FADE_TIME = 0.05
_LONGEST_DELAY = 0.5
# A device checks the same limit, on rounded numbers.
_SPEED_SHARE = 0.99


class Compensator:
    """The compensation of one test, whose signals are all zero at its start.

    `model` comes from `identify` or from the last test's `learnt`. A stated `delay` overrides it for
    "polynomial" and "ats". No command lies further than `reach` from its target, or moves faster
    than `speed`.
    """

    def __init__(
        self,
        kind: str,
        dt: float,
        channels: int = 1,
        model: Model | None = None,
        delay: float | None = None,
        reach: ArrayLike = math.inf,
        speed: ArrayLike = math.inf,
    ) -> None:
        if kind not in KINDS:
            raise ValueError(f"there is no compensation '{kind}'; choose from {', '.join(KINDS)}")
        self.kind, self.model = kind, model
        rows = [_new_row(kind, dt, known) for known in _knowledge(kind, dt, channels, model, delay)]
        self.table = np.zeros((channels, max(map(len, rows))))
        for channel, row in enumerate(rows):
            self.table[channel, : len(row)] = row
        self.table[:, KIND], self.table[:, DT], self.table[:, REACH] = KINDS.index(kind), dt, reach
        self.table[:, LONGEST_MOVE] = _SPEED_SHARE * dt * np.asarray(speed)

    def learnt(self) -> Model | None:
        """The model to start the next test from."""
        if self.kind != "adaptive" or self.model is None:
            return self.model
        pairs = zip(self.model["channels"], self.table, strict=True)
        channels = [known | adaptive.learnt(row) for known, row in pairs]
        return self.model | {"tests": self.model["tests"] + 1, "channels": channels}


def _knowledge(
    kind: str, dt: float, channels: int, model: Model | None, delay: float | None
) -> list[dict[str, Any]]:
    if kind == "none":
        return [{}] * channels
    if kind != "adaptive" and delay is not None:
        if not 0 <= delay <= _LONGEST_DELAY:
            raise ValueError(f"the delay must lie between 0 and {_LONGEST_DELAY} s, but is {delay} s")
        return [{"delay": delay, "gain": 1.0, "ats": [1.0, delay, delay**2 / 2]}] * channels
    if model is None or not model_fits(model, dt, channels):
        raise ValueError(f"'{kind}' compensation needs the rig to be identified at a step of {dt} s")
    return model["channels"]


def _new_row(kind: str, dt: float, known: dict[str, Any]) -> Array:
    if kind == "polynomial":
        return polynomial.new_row(dt, known["delay"], known["gain"])
    if kind == "ats":
        return ats.new_row(dt, known["ats"])
    return adaptive.new_row(dt, known) if kind == "adaptive" else np.zeros(OWN)


@kernel
def compensate(table: Array, target: Array, command: Array) -> None:
    """Write each channel's command for `target` (displacement first, channels)."""
    for channel in range(len(table)):
        row, wanted = table[channel], target[0, channel]
        if row[KIND] == _ADAPTIVE:
            led = adaptive_command(row, wanted)
        elif row[KIND] == _ATS:
            led = ats_command(row, wanted)
        elif row[KIND] == _POLYNOMIAL:
            led = polynomial_command(row, wanted)
        else:
            led = wanted
        # A record that begins with a step in acceleration would otherwise be a step in the command.
        fade = row[FADE] = min(row[FADE] + row[DT] / _FADE_TIME, 1.0)
        led = wanted + fade * fade * (3 - 2 * fade) * clip(led - wanted, -row[REACH], row[REACH])
        last, longest = row[LAST_COMMAND], row[LONGEST_MOVE]
        command[channel] = row[LAST_COMMAND] = clip(led, last - longest, last + longest)


@kernel
def observe(table: Array, sent: Array, displacement: Array, force: Array) -> None:
    """Learn from the measurements that answered the command `sent`."""
    for channel in range(len(table)):
        row = table[channel]
        if not np.isfinite(sent[channel] + displacement[channel] + force[channel]):
            continue
        if row[KIND] == _ADAPTIVE:
            adaptive_learn(row, sent[channel], displacement[channel], force[channel])
        elif row[KIND] == _ATS:
            ats_learn(row, sent[channel], displacement[channel])
