"""Read a ground-motion record by its content, and ask for whatever it leaves unsaid."""

from pathlib import Path

import numpy as np

from ..errors import InputError
from ..files import GRAVITY
from ..files.matlab import is_matlab
from ..files.sampling_times import settle_step
from ..files.series import choose, menu, parse_signals, settle_unit
from ..files.text import MEGABYTE, blaming, decode, read_bytes, split_lines
from . import agencies
from .channel import CHANNEL_OPTION, DT_OPTION, UNITS_OPTION, Channel
from .motion import Motion
from .plain import ROW_BY_ROW, read_plain

SIZE_LIMIT = 50 * MEGABYTE
MOST_SAMPLES = 2_000_000
_HIGHEST_PGA = 20 * GRAVITY
_READERS = (
    agencies.read_peer,
    agencies.read_knet,
    agencies.read_esm,
    agencies.read_smc,
    agencies.read_csmip,
    agencies.read_cosmos,
)


def read_motion(
    path: str | Path, dt: float | None = None, units: str | None = None, channel: str | int | None = None
) -> Motion:
    """The record in a file. `dt` (s), `units` and `channel` are needed only where the file does not say."""
    with blaming(path):
        chosen = _pick(_channels(read_bytes(path, "record", SIZE_LIMIT), channel), channel)
        values = chosen.load()
        if values.size > MOST_SAMPLES:
            raise InputError(f"the record has more than {MOST_SAMPLES:,} samples, which is the limit.")
        step = settle_step(chosen.dt, dt, DT_OPTION)
        if not step:
            also = "" if chosen.units or units else f", and its units with {UNITS_OPTION}"
            raise InputError(
                f"the file does not state its time step in seconds. Give it with {DT_OPTION}{also}."
            )
        factor = settle_unit(chosen.units, units, "m/s2", UNITS_OPTION)
        peak = float(np.abs(values).max()) * factor
        if peak > _HIGHEST_PGA:
            raise InputError(
                f"read in {units or chosen.units}, the record peaks at {peak / GRAVITY:.3g} g, far beyond any "
                f"earthquake. Check {UNITS_OPTION}, and that the file holds nothing but accelerations."
            )
        return Motion(values * factor, step, _describe(chosen, Path(path)))


def _channels(content: bytes, wanted: str | int | None) -> list[Channel]:
    if not is_matlab(content):
        lines = split_lines(decode(content))
        for read in _READERS:
            if channels := read(lines):
                return channels
    return read_plain(parse_signals(content), wanted)


def _pick(channels: list[Channel], wanted: str | int | None) -> Channel:
    names = [channel.name for channel in channels]
    if wanted is not None:
        return channels[choose(names, wanted, "channel")]
    if len(channels) > 1:
        wrapped = "" if any(names) else f' If it is one series wrapped into rows, give "{ROW_BY_ROW}".'
        raise InputError(
            f"the file has {len(channels)} channels ({menu(names)}). Pick one with {CHANNEL_OPTION}.{wrapped}"
        )
    return channels[0]


def _describe(channel: Channel, path: Path) -> str:
    parts = [path.name] if channel.name in ("", ROW_BY_ROW) else [path.name, channel.name]
    return "".join(filter(str.isprintable, channel.title or ", ".join(parts)))[:200]
