"""The formats of strong-motion data centres. Each reader returns no channels if the text is not its own."""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np

from ..errors import InputError
from ..files.cells import NUMBER, is_comment, to_number
from ..files.sampling_times import stated_step
from ..files.table import Array
from ..files.text import blaming, quoted
from .channel import Channel, not_acceleration

type Lines = Sequence[str]

_HEADER_LINES = 100
_UNIT = r"([^\s,.()]+)"


def read_peer(lines: Lines) -> list[Channel]:
    """PEER AT2, with "NPTS= 4000, DT= .01 SEC" or the older "4000 .01 NPTS, DT"."""
    newer = rf"\s*NPTS\s*=\s*(\d+)[\s,;]*DT\s*=\s*({NUMBER})"
    older = rf"\s*(\d+)[\s,]+({NUMBER})[\s,]+NPTS[\s,]+DT"
    found = _find(lines[:_HEADER_LINES], newer) or _find(lines[:_HEADER_LINES], older)
    if not found:
        return []
    at, sizes = found[0]
    header = [line.strip() for line in lines[:at] if line.strip()]
    kind = header[-1] if header else ""
    if other := re.match("velocity|displacement", kind, re.IGNORECASE):
        raise not_acceleration(f"a {other[0].lower()}")
    units = re.search(rf"(?:UNITS OF|^ACCEL\w* IN(?! UNITS))\s+{_UNIT}", kind, re.IGNORECASE)
    load = partial(_values, lines, at + 1, len(lines), int(sizes[1]))
    dt = stated_step([lines[at]]) or float(sizes[2])
    return [Channel(load, dt, units[1] if units else "", header[-2] if len(header) > 1 else "")]


def read_knet(lines: Lines) -> list[Channel]:
    """K-NET and KiK-net ASCII: counts with a scale factor and an offset."""
    scales = _find(lines[:_HEADER_LINES], rf"\s*Scale Factor\s+({NUMBER})\((\w+)\)/({NUMBER})")
    if not scales:
        return []
    scale = scales[0][1]
    rate = float(_field(lines, rf"\s*Sampling Freq\(Hz\)\s+({NUMBER})", "Sampling Freq"))
    count = round(rate * float(_field(lines, rf"\s*Duration Time\(s\)\s+({NUMBER})", "Duration Time")))
    memo = _find(lines[:_HEADER_LINES], r"\s*Memo\.")
    if not (memo and rate and float(scale[3])):
        raise InputError(
            "this K-NET header is damaged: check its Sampling Freq, Scale Factor and Memo lines."
        )
    counts = _values(lines, memo[0][0] + 1, len(lines), count)
    values = (counts - counts.mean()) * float(scale[1]) / float(scale[3])
    title = [_field(lines, rf"\s*{key}\s+(.*)") for key in ("Origin Time", "Station Code", r"Dir\.")]
    return [Channel(values.copy, 1 / rate, scale[2], _title(title), title[-1])]


def read_esm(lines: Lines) -> list[Channel]:
    """The ASCII format of the Engineering Strong-Motion database and ITACA (DYNA 1.2)."""
    entries = _find(lines[:_HEADER_LINES], r"\s*([A-Z][^\s:]*):(.*)")
    header = {entry[1].upper(): entry[2].strip() for _, entry in entries}
    if not {"SAMPLING_INTERVAL_S", "NDATA"} <= header.keys():
        return []
    kind = header.get("DATA_TYPE", "acceleration").lower()
    if "acceleration" not in kind or "spectrum" in kind:
        raise not_acceleration(quoted(kind))
    with blaming("SAMPLING_INTERVAL_S or NDATA"):
        dt, count = to_number(header["SAMPLING_INTERVAL_S"]), int(to_number(header["NDATA"]))
    title = [header.get(key, "") for key in ("EVENT_NAME", "EVENT_DATE_YYYYMMDD", "STATION_NAME", "STREAM")]
    load = partial(_values, lines, entries[-1][0] + 1, len(lines), count)
    return [Channel(load, dt, header.get("UNITS", ""), _title(title), title[-1])]


def read_smc(lines: Lines) -> list[Channel]:
    """USGS SMC: 11 lines of text, 6 of integers, 10 of reals, comments, then fields 10 wide."""
    kind = re.match(r"\d ((?:UN)?CORRECTED ACCELEROGRAM|VELOCITY|DISPLACEMENT|\w+ .*SPECTRA)", lines[0])
    if not kind or len(lines) < 27:
        return []
    if kind[1] != "CORRECTED ACCELEROGRAM":
        raise not_acceleration(quoted(kind[1].lower()))
    integers, reals = _values(lines, 11, 17, 48, width=10), _values(lines, 17, 27, 50, width=15)
    comments, count, rate = int(integers[15]), int(integers[16]), reals[1]
    if comments < 0 or not 0 < rate < 1e30:
        raise InputError("this SMC header gives no sampling rate or no count of comment lines.")
    load = partial(_values, lines, 27 + comments, len(lines), count, width=10)
    return [Channel(load, 1 / rate, "cm/s2", _title([lines[3], lines[5]]))]


def read_csmip(lines: Lines) -> list[Channel]:
    """CSMIP volume 2: for each channel a header, then accelerations, velocities and displacements."""
    kind = _find(lines[:3], r"\s*(UN)?CORRECTED ACCELEROGRAM .*CHAN")
    if not kind:
        return []
    if kind[0][1][1]:
        raise not_acceleration("uncorrected volume 1 data")
    blocks = _find(lines, rf"\s*(\d+) POINTS OF ACCEL DATA EQUALLY SPACED AT\s*({NUMBER})\s*SEC(.*)")
    headers = _find(lines, r"\W*CORRECTED ACCELEROGRAM .*CHAN\s*\d+:\s*(.*?)\s*(?:FROM\s*)?$")
    ends = [at for at, _ in _find(lines, r"\s*\d+ POINTS OF VELOC|/&")] + [len(lines)]
    if len(blocks) != len(headers):
        raise InputError("a channel of this CSMIP file has no accelerations. The file may be cut short.")
    channels = []
    for (top, header), (at, block) in zip(headers, blocks, strict=True):
        units = re.search(rf"(?:UNITS:|\bIN)\s*{_UNIT}", block[3], re.IGNORECASE)
        width = re.search(r"\(\d+F([1-9]\d?)\.", block[3], re.IGNORECASE)
        stop = next(end for end in ends if end > at)
        load = partial(_values, lines, at + 1, stop, int(block[1]), int(width[1]) if width else 10)
        name = " ".join(header[1].split())
        title = _title([*lines[top + 2 : top + 3], *lines[top + 6 : top + 7], name])
        channels.append(Channel(load, float(block[2]), units[1] if units else "", title, name))
    return channels


def read_cosmos(lines: Lines) -> list[Channel]:
    """COSMOS 1.20: for each channel, headers of text, integers and reals, then one series."""
    banner = r"(.*)\(Format v0?1\.\d+ with +\d+ text lines\)"
    if not _find(lines[:3], banner):
        return []
    tops = _find(lines, banner)
    stops = [at for at, _ in tops[1:]] + [len(lines)]
    kinds = [header[1].strip().lower() for _, header in tops]
    usable = [at for at, kind in enumerate(kinds) if "acceleration" in kind and "counts" not in kind]
    if not usable:
        raise not_acceleration("raw digitiser counts" if "counts" in kinds[0] else quoted(kinds[0]))
    return [_cosmos_channel(lines, tops[at][0], stops[at]) for at in usable]


def _cosmos_channel(lines: Lines, top: int, stop: int) -> Channel:
    block, layout = lines[top:stop], r".*Format\s*=\s*\(\d*[A-Z]([1-9]\d?)"
    reals = _find(block, r"\s*(\d+) Real-header values follow on\s*(\d+) lines" + layout)
    data = _find(block, rf"\s*(\d+) .* pts,.*units=\s*{_UNIT}" + layout)
    if not reals or not data or int(reals[0][1][1]) < 62:
        raise InputError(f"line {top + 1}: this COSMOS header is incomplete. The file may be cut short.")
    (reals_at, real_sizes), (data_at, sizes) = reals[0], data[0]
    first = top + reals_at + 1
    header = _values(lines, first, first + int(real_sizes[2]), int(real_sizes[1]), int(real_sizes[3]))
    end = next((top + at for at, _ in _find(block, "End-of-data")), stop)
    load = partial(_values, lines, top + data_at + 1, end, int(sizes[1]), int(sizes[3]))
    name = _field(block, r"Sta Cha\S*\s*\d+:\s*([^(]*)")
    # Real 62 is the series' own step in ms; real 34, the recorder's, no longer holds after resampling.
    return Channel(
        load, header[61] / 1000 if header[61] > 0 else None, sizes[2], _title([block[1], name]), name
    )


def _find(lines: Lines, pattern: str) -> list[tuple[int, re.Match[str]]]:
    match = re.compile(pattern, re.IGNORECASE).match
    return [(at, found) for at, line in enumerate(lines) if (found := match(line[:300]))]


def _field(lines: Lines, pattern: str, required_as: str = "") -> str:
    found = _find(lines[:_HEADER_LINES], pattern)
    if required_as and not found:
        raise InputError(f"the header has no {required_as} line.")
    return found[0][1][1].strip() if found else ""


def _title(parts: Sequence[str]) -> str:
    return ", ".join(" ".join(part.split()) for part in parts if part.strip())


def _values(lines: Lines, start: int, stop: int, count: int, width: int = 0) -> Array:
    """The `count` numbers on some lines: in fields of a fixed `width`, or else apart or run together."""
    values: list[float] = []
    for number, line in enumerate(lines[start:stop], start + 1):
        line = line.rstrip()
        if is_comment(line):
            continue
        if width:
            cells = [line[at : at + width] for at in range(0, len(line), width)]
        else:
            cells = re.sub(r"(?<=\d)-(?=\d*\.)", " -", line).split()
        with blaming(f"line {number}"):
            values += map(to_number, cells)
    # Some writers fill the last row up with zeros.
    if count < 2 or len(values) < count or any(values[count:]):
        raise InputError(
            f"the header announces {count} values from line {start + 1} on, but there are {len(values)}. "
            "Fetch the file again, or correct the header if you edited it."
        )
    return np.array(values[:count])
