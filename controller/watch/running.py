"""The running test: its signals, the margin to each limit, and its deadlines."""

import time
from collections.abc import Iterator

from ..loop.wording import duration
from ..report.blocks import Block, Card, Cards, Charts, Section, Text
from ..report.signals import Channel
from ..report.subject import MOST_CHANNELS, Subject
from ..report.units import Unit, percent
from ..report.wording import amounts, name_of
from .following import Progress, limited_signals

_LIMITS = {"stroke": "m", "velocity": "m/s", "force": "N", "tracking": "m"}
_NEAR, _VERY_NEAR = 0.7, 0.9
_SILENCE = 5.0
_POINTS = 1500


def running(subject: Subject, movement: Progress) -> Section:
    notes = movement.notes
    test = subject.folder.tests[notes["number"]]
    title = name_of(test.to_json()) + ("" if notes["purpose"] == "test" else f": {notes['purpose']}")
    facts = [amounts(test.parameters, subject.units), f"{notes['clock']} clock", notes.get("reason")]
    blocks: list[Block] = [Text("; ".join(filter(None, facts)))]
    cards = [_progress(movement), *_deadlines(movement)]
    for index in range(len(notes["actuators"])):
        cards += _margins(movement, index)
    blocks.append(Cards(cards))
    if movement.steps > 1:
        span = [0, notes["steps"] * notes["dt"] * notes["time_scale"]]
        channels = list(_channels(movement))[:MOST_CHANNELS]
        blocks.append(
            Charts([chart for each in channels for chart in (each.history(range=span), each.loop())], 2)
        )
    return Section("test", title, blocks, notes["emulated"])


def _progress(movement: Progress) -> Card:
    notes, silence = movement.notes, time.time() - movement.written
    share, lines = movement.steps / notes["steps"], [f"step {movement.steps:,} of {notes['steps']:,}"]
    if "reason" in notes:
        state, grade = ("stopped", "poor") if notes["reason"] else ("finished", "")
        return Card("State", state, lines, grade, share)
    if "began" not in notes:
        return Card("State", "not begun", lines, "", share)
    if silence > _SILENCE:
        return Card("State", "no news", [*lines, f"no step for {duration(round(silence))}"], "fair", share)
    return Card("State", "running", lines, "", share)


def _deadlines(movement: Progress) -> Iterator[Card]:
    if movement.notes["clock"] == "real-time":
        share = movement.missed / max(movement.steps, 1)
        yield Card("Missed deadlines", f"{movement.missed:,}", [f"{percent(share)} of the steps"])


def _margins(movement: Progress, index: int) -> Iterator[Card]:
    notes, latest = movement.notes, limited_signals(movement.kept)
    for name, si_unit in _LIMITS.items():
        limit, peak = notes["limits"][name][index], float(movement.peaks[name][index])
        # In lockstep the device's ramp sets the speed, and not the structure.
        if limit is None or (name == "velocity" and notes["clock"] != "real-time"):
            continue
        unit, used = Unit.fitting(si_unit, limit), peak / limit
        lines = [f"peak {unit.number(peak)} of {unit.stated(limit)}"]
        lines += [f"now {unit.numbers(limit, float(latest[name][-1, index]))[1]}"] if movement.steps else []
        title = f"{notes['actuators'][index]}: {name}" if len(notes["actuators"]) > 1 else name.capitalize()
        grade = "good" if used < _NEAR else "fair" if used < _VERY_NEAR else "poor"
        yield Card(title, f"{percent(max(1 - used, 0))} left", lines, grade, used)


def _channels(movement: Progress) -> Iterator[Channel]:
    """In the laboratory's time and the actuators' own coordinates, as the limits are."""
    notes, kept = movement.notes, movement.kept
    times = movement.kept_steps * notes["dt"] * notes["time_scale"]
    target = kept.goal + notes.get("origin", 0.0)
    signals = zip(
        target.T, kept["position"].T, limited_signals(kept)["velocity"].T, kept["load"].T, strict=True
    )
    for name, each in zip(notes["actuators"], signals, strict=True):
        yield Channel(name, times, *each, emulated=notes["emulated"]).thinned(_POINTS)
