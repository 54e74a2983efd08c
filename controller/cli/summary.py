"""A test, or a campaign's status, as text."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any

from ..report import wording
from ..report.trust import findings
from ..report.units import PERCENT, Unit, campaign_units, percent
from ..report.wording import Status
from .common import printable

_LATEST_TESTS = 8
_MOST_INDICES = 4
_WIDTH = 100
_MARKS = {"good": "ok", "fair": "note", "poor": "WARNING"}


def show(value: float, unit: str) -> str:
    fitting = Unit.fitting(unit, value)
    return fitting.labelled(f"{value / fitting.size:.4g}")


def show_all(values: Mapping[str, float], units: Mapping[str, str]) -> str:
    return ", ".join(f"{name} {show(value, units.get(name, ''))}" for name, value in values.items())


def test_line(test: Mapping[str, Any], units: Mapping[str, str]) -> str:
    outcome = show_all(test["responses"], units)
    if test["status"] == "stopped":
        outcome = f"STOPPED: {test['reason']}" + (f"; at least {outcome}" if outcome else "")
    elif test.get("flags"):
        outcome += f"; LEFT OUT: {'; '.join(test['flags'])}"
    point = show_all(test["parameters"], units)
    return printable(f"{wording.name_of(test)}: {point and f'{point} -> '}{outcome or test['status']}")


def status_text(status: Status) -> str:
    units = campaign_units(status)
    kind = {True: "EMULATED campaign", False: "Physical campaign", None: "New campaign"}[status["emulated"]]
    paragraphs = [
        [status["name"], f"{kind}: {wording.progress(status)}"],
        _tests(status),
        *(_response(name, status, units) for name in status["estimates"]),
        _posterior(status, units),
        _offsets(status),
        _trust(status, units),
        textwrap.wrap(wording.ASSUMPTIONS, _WIDTH) if status["estimates"] else [],
    ]
    return printable("\n\n".join(filter(None, map("\n".join, paragraphs))))


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """A row's last cell may run on, and does not widen its column."""
    widths = [max(map(len, column)) for column in zip_longest(*(row[:-1] for row in rows), fillvalue="")]
    for *cells, last in rows:
        yield "  " + "   ".join([*map(str.ljust, cells, widths, strict=False), last]).rstrip()


def _tests(status: Status) -> Iterator[str]:
    """Once there are estimates, only the tests that need attention."""
    shown = [
        test
        for test in status["tests"]
        if not status["estimates"] or test["status"] == "stopped" or test["flags"]
    ]
    if len(shown) > _LATEST_TESTS:
        yield f"... and {len(shown) - _LATEST_TESTS} before these:"
    for test in [*shown[-_LATEST_TESTS:], *status["pending"][-_LATEST_TESTS:]]:
        yield test_line(test, status["units"])


def _response(name: str, status: Status, units: Mapping[str, Unit]) -> Iterator[str]:
    estimates, unit = status["estimates"][name], units[name]
    columns = [_statistics(each, unit) for each in (estimates, estimates.get("given_observations")) if each]
    rows = [["", "prior", "given the observations"]] if len(columns) > 1 else []
    rows += [[label, *(column[label] for column in columns)] for label in columns[0]]
    if fragility := estimates.get("fragility"):
        intensity, levels = fragility["parameter"], fragility["levels"]
        for at in telling_levels(fragility["value"]):
            chance = wording.probability({key: fragility[key][at] for key in ("value", "low", "high")})
            label = f"exceeds it at {intensity} {units[intensity].amount(levels[at])}"
            rows.append([label, "{} ({})".format(*chance)])
    if len(indices := estimates.get("sobol", {})) > 1:
        ranked = sorted(indices, key=lambda parameter: -indices[parameter]["total"]["value"])[:_MOST_INDICES]
        shares = (f"{parameter} {PERCENT.interval(indices[parameter]['total'])}" for parameter in ranked)
        rows.append(["total Sobol index", ", ".join(shares)])
    if errors := wording.surrogate_errors(status, name):
        shares = (f"{percent(error)} ({how})" for how, error in errors.items())
        rows.append(["RMS error / range", ", ".join(shares)])
    yield name
    yield from _aligned(rows)


def telling_levels(chances: Sequence[float]) -> list[int]:
    """Where a fragility curve is nearest to 10, 50 and 90%. A flat stretch is quoted at its inner end."""
    places = range(len(chances))
    nearest = (
        min(places, key=lambda at: (abs(chances[at] - share), -at if chances[at] < share else at))
        for share in (0.1, 0.5, 0.9)
    )
    return sorted(set(nearest))


def _statistics(estimates: Mapping[str, Any], unit: Unit) -> dict[str, str]:
    found = {label: unit.interval(estimate) for label, estimate in wording.statistics(estimates)}
    if exceedance := estimates.get("exceedance"):
        chance, interval = wording.probability(exceedance)
        found[f"exceeds {unit.stated(exceedance['limit'])}"] = f"{chance} ({interval})"
    return found


def _posterior(status: Status, units: Mapping[str, Unit]) -> Iterator[str]:
    rows = [
        [name, unit.amount(each["mean"]), unit.amount(each["sd"]), wording.regions(each, unit)]
        for name, each in status["posterior"].items()
        for unit in [units.get(name, Unit())]
    ]
    if rows:
        yield "Posterior, from the observations"
        yield from _aligned([["", "mean", "sd", "90% region"], *rows])


def _offsets(status: Status) -> Iterator[str]:
    if offsets := status["site_offsets"]:
        yield "Offsets of the sites at their common point"
        yield from _aligned(
            [
                [site, ", ".join(f"{name} {offset:+z.1%}" for name, offset in each.items())]
                for site, each in offsets.items()
            ]
        )


def _trust(status: Status, units: Mapping[str, Unit]) -> Iterator[str]:
    if found := findings(status, units):
        yield "How far to trust it"
    for finding in found:
        mark = f"  {_MARKS[finding.grade]:<9}"
        text = finding.text if finding.topic == "Warning" else f"{finding.topic}: {finding.text}"
        yield textwrap.fill(text, _WIDTH, initial_indent=mark, subsequent_indent=" " * len(mark))
