"""Every test: its point, result, quality and history."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ....substructures.errors import InputError
from ...learning.conclusions import failed_tests
from ...store import TestRecord
from ..blocks import Album, Block, Cell, Charts, Heading, Section, Table, Text
from ..subject import MOST_CHANNELS, Subject
from ..units import MISSING, percent
from ..wording import amounts, name_of

# What all histories together may add to the file, and what one of them gets.
_POINTS_IN_ALL, _FEWEST_POINTS, _MOST_POINTS = 300_000, 600, 3000
_LETTERS_ACROSS, _LONGEST_WORD = 80, 24


def tests(subject: Subject) -> Section:
    records = list(subject.folder.tests.values())
    if not records:
        return subject.section("tests", "", [])
    album = _album(subject)
    blocks: list[Block] = [
        *results(subject, records, album),
        *_quality(subject, album),
        *_remarks(records),
    ]
    if album:
        blocks += [Heading("Histories"), album]
        if len(album.leaves) < (stored := sum(test.history_path.exists() for test in subject.finished)):
            text = f"The report holds {len(album.leaves)} of the {stored} histories; hybridlab export writes all."
            blocks.append(Text(text, quiet=True))
    return subject.section("tests", "Tests", blocks)


def untested(subject: Subject) -> Section:
    blocks: list[Block] = []
    if subject.parameters and (failed := failed_tests(subject.finished)):
        share = subject.status["untested"].get("stopped")
        text = (
            "These tests gave no usable result, and the surrogate has not learnt from them. "
            "The peaks of a stopped test are lower bounds."
        )
        if share is not None:
            text += (
                f" The points nearer to them than to any sound test hold {percent(share)} of the probability."
            )
        rows = [[str(test.number), amounts(test.parameters, subject.units), _reason(test)] for test in failed]
        blocks += [Text(text), Table(["Test", "Parameters", "Why"], rows, words=3)]
    return subject.section("untested", "Where it could not test", blocks)


def results(subject: Subject, records: Sequence[TestRecord], album: Album | None = None) -> Iterator[Table]:
    """As several tables, if one would not fit a page."""
    several_sites = len({test.station for test in records if test.station}) > 1
    groups = _split([*subject.parameters, *subject.responses], _LETTERS_ACROSS - 15 * several_sites)
    for names in groups:
        rows = [
            [
                _link(test, album),
                test.purpose,
                *[test.station] * several_sites,
                _outcome(test),
                *(_value(subject, test, name) for name in names),
            ]
            for test in records
        ]
        words = ["Test", "Chosen as", *["Site"] * several_sites, "Outcome"]
        yield Table([*words, *(Cell(name, subject.units[name].label) for name in names)], rows, len(words))


def leaf(subject: Subject, test: TestRecord, most_points: int = _MOST_POINTS) -> list[Block]:
    bound = "at least " if test.status == "stopped" else ""
    shown = {name: test.responses[name] for name in subject.responses if name in test.responses}
    parts = [amounts(test.parameters, subject.units), shown and bound + amounts(shown, subject.units)]
    blocks: list[Block] = [Text(f"{_title(test)}: " + " \N{RIGHTWARDS ARROW} ".join(filter(None, parts)))]
    blocks += [Text(reason)] if (reason := _reason(test)) else []
    try:
        channels = [channel.thinned(most_points) for channel in subject.channels(test)]
    except InputError:
        return [*blocks, Text(f"Its history, {test.history_path.name}, is damaged and cannot be read.")]
    return [
        *blocks,
        Charts([chart for each in channels for chart in (each.history(), each.loop())], columns=2),
    ]


def _split(names: list[str], room: int) -> list[list[str]]:
    """Into even groups of columns that each have room for their headings' longest words."""
    letters = sum(2 + min(max(5, *map(len, name.split())), _LONGEST_WORD) for name in names)
    groups = math.ceil(letters / room)
    size = math.ceil(len(names) / groups)
    return [names[first : first + size] for first in range(0, len(names), size)]


def _title(test: TestRecord) -> str:
    return name_of({"purpose": test.purpose, "number": test.number})


def _link(test: TestRecord, album: Album | None) -> Cell:
    return Cell(str(test.number), opens=_title(test) if album and _title(test) in album.leaves else "")


def _outcome(test: TestRecord) -> Cell:
    if test.withdrawn:
        return Cell("withdrawn", grade="fair")
    if test.status == "completed" and test.result and test.result.flags:
        return Cell("poor quality", grade="poor")
    return Cell(test.status, grade="poor" if test.status == "stopped" else "")


def _reason(test: TestRecord) -> str:
    result = test.result
    reasons = {
        "Stopped": result and result.reason,
        "Poor quality": result and "; ".join(result.flags),
        "Withdrawn": test.withdrawn,
    }
    return ". ".join(f"{what}: {why}" for what, why in reasons.items() if why)


def _value(subject: Subject, test: TestRecord, name: str) -> str:
    number = subject.units[name].number(test.parameters.get(name, test.responses.get(name)))
    is_bound = test.status == "stopped" and name in test.responses
    return f"\N{GREATER-THAN OR EQUAL TO} {number}" if is_bound else number


def _quality(subject: Subject, album: Album | None) -> Iterator[Block]:
    judged = [(test, test.result) for test in subject.finished if test.result and test.result.quality]
    if not any(abs(figure) > 1e-9 for _, result in judged for figure in result.quality.values()):
        if judged:
            yield Text(
                "The actuators were ideal: no test has any delay, tracking error or missed deadline.",
                quiet=True,
            )
        return
    rows = []
    for test, result in judged:
        quality, timing = result.quality, result.timing
        missed = (
            f"{timing['missed']:,} of {timing['steps']:,}" if timing.get("clock") == "real-time" else MISSING
        )
        figures = [
            f"{1e3 * quality['delay']:z.2f}",
            *(f"{100 * quality[key]:z.2f}" for key in ("amplitude_error", "rms_error", "energy_error")),
            f"{quality['tracking_indicator']:z.3f}",
        ]
        rows.append([_link(test, album), _outcome(test), *figures, missed])
    errors = (Cell(f"{kind} error", "%") for kind in ("Amplitude", "RMS tracking", "Energy"))
    yield Heading("Quality")
    yield Table(
        ["Test", "Outcome", Cell("Delay", "ms"), *errors, "Tracking indicator", "Missed deadlines"], rows, 2
    )
    yield Text(
        "A positive delay, or a negative tracking indicator, means that the actuator lagged. The energy error is "
        "what tracking errors added to the structure, as a share of the energy that the test involved.",
        quiet=True,
    )


def _remarks(records: Sequence[TestRecord]) -> Iterator[Block]:
    remarks = ((test, ". ".join(filter(None, [_reason(test), *test.notes]))) for test in records)
    if rows := [[_title(test), remark] for test, remark in remarks if remark]:
        yield Heading("Remarks")
        yield Table([], rows, words=2)


def _album(subject: Subject) -> Album | None:
    stored = [test for test in subject.finished if test.history_path.exists()]
    channels = min(subject.study.channels, MOST_CHANNELS)
    if not (stored and channels):
        return None
    name = subject.responses[0]
    largest = max(stored, key=lambda test: (test.sound, test.responses.get(name, -np.inf)))
    chosen = _selection(stored, largest, _POINTS_IN_ALL // (_FEWEST_POINTS * channels))
    points = min(_POINTS_IN_ALL // (len(chosen) * channels), _MOST_POINTS)
    return Album({_title(test): leaf(subject, test, points) for test in chosen}, first=_title(largest))


def _selection(stored: list[TestRecord], largest: TestRecord, room: int) -> list[TestRecord]:
    """If not all fit: the largest, then those that went wrong, then an even share of the others."""
    spread = [stored[index] for index in np.linspace(0, len(stored) - 1, room).round().astype(int)]
    wanted = {test.number: test for test in [largest, *(each for each in stored if not each.sound), *spread]}
    return sorted(list(wanted.values())[:room], key=lambda test: test.number)
