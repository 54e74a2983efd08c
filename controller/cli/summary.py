"""A test, or a campaign's status, as text."""

from collections.abc import Iterator, Mapping
from typing import Any

from ...substructures.files import readable_unit
from .common import printable

_LATEST_TESTS = 8


def show(value: float, unit: str) -> str:
    label, factor = readable_unit(unit, value)
    return f"{value / factor:.4g} {label}".strip()


def show_all(values: Mapping[str, float], units: Mapping[str, str]) -> str:
    return ", ".join(f"{name} {show(value, units.get(name, ''))}" for name, value in values.items())


def _interval(estimate: Mapping[str, float], unit: str) -> str:
    label, factor = ("%", 0.01) if unit == "%" else readable_unit(unit, estimate["value"])
    value, low, high = (estimate[key] / factor for key in ("value", "low", "high"))
    return f"{value:.3g}{f' {label}' if label else ''} ({low:.3g} to {high:.3g})"


def test_line(test: Mapping[str, Any], units: Mapping[str, str]) -> str:
    outcome = show_all(test["responses"], units)
    if test["status"] == "stopped":
        outcome = f"STOPPED: {test['reason']}" + (f"; at least {outcome}" if outcome else "")
    elif test.get("flags"):
        outcome += f"; LEFT OUT: {'; '.join(test['flags'])}"
    label = "Shakedown" if test["purpose"] == "shakedown" else "Test"
    return printable(
        f"{label} {test['number']}: {show_all(test['parameters'], units)} -> {outcome or test['status']}"
    )


def status_text(status: Mapping[str, Any]) -> str:
    return printable("\n".join(_status_lines(status)))


def _status_lines(status: Mapping[str, Any]) -> Iterator[str]:
    tests, units = status["tests"], status["units"]
    kind = {True: "EMULATED campaign", False: "Physical campaign", None: "New campaign"}[status["emulated"]]
    stopped, flagged = (
        sum(each["status"] == "stopped" for each in tests),
        sum(bool(each["flags"]) for each in tests),
    )
    counts = {
        "stopped": stopped,
        "of poor quality": flagged,
        "withdrawn or skipped": len(status["withdrawn"]),
        "pending": len(status["pending"]),
    }
    yield status["name"]
    yield ", ".join(
        [
            f"{kind}: {len(tests)} of {status['planned']} tests",
            *(f"{count} {what}" for what, count in counts.items() if count),
        ]
    )
    if status["ending"]:
        yield f"The last run ended early: {status['ending']}"
    shown = (
        [each for each in tests if each["status"] == "stopped" or each["flags"]]
        if status["estimates"]
        else tests
    )
    yield from (
        test_line(each, units) for each in [*shown[-_LATEST_TESTS:], *status["pending"][-_LATEST_TESTS:]]
    )
    if tests and not status["up_to_date"]:
        yield "The estimates do not yet include the latest tests; `hybridlab report` brings them up to date."
    for name, estimates in status["estimates"].items():
        yield from _response_lines(name, estimates, status)
    if status["posterior"]:
        yield "\nPosterior, from the observations"
    for name, each in status["posterior"].items():
        unit = units.get(name, "")
        yield f"  {name}: mean {show(each['mean'], unit)}, sd {show(each['sd'], unit)} (R-hat {each['r_hat']:.3f}, ESS {each['ess']:.0f})"
    for name, twin in status["twins"].items():
        yield from _twin_lines(name, twin)
    for site, offsets in status["site_offsets"].items():
        yield f"Offset of {site} at the common point: " + ", ".join(
            f"{name} {each:+.1%}" for name, each in offsets.items()
        )
    if status["estimates"]:
        yield "\nBrackets are 90% intervals, for this one motion and independent parameters."
    if status["untested"].get("total"):
        untested = status["untested"]
        yield f"Not tested: {untested['stopped']:.1%} of the probability around stopped tests, {untested['cut_tails']:.1%} in cut tails."
    yield from (f"Warning: {warning}" for warning in status["warnings"])


def _response_lines(name: str, estimates: Mapping[str, Any], status: Mapping[str, Any]) -> Iterator[str]:
    unit, accuracy = status["units"][name], status["accuracy"].get(name, {})
    yield f"\n{name}, over the parameters' prior"
    yield f"  mean {_interval(estimates['mean'], unit)}, sd {_interval(estimates['sd'], unit)}"
    yield "  " + ", ".join(
        f"{float(level):.0%} quantile {_interval(each, unit)}"
        for level, each in estimates["quantiles"].items()
    )
    if exceedance := estimates.get("exceedance"):
        yield f"  exceeds {show(exceedance['limit'], unit)} with probability {_interval(exceedance, '%')}"
    if fragility := estimates["fragility"]:
        levels = [
            f"{show(fragility['levels'][at], status['units'][fragility['parameter']])}: "
            + _interval({key: fragility[key][at] for key in ("value", "low", "high")}, "%")
            for at in (0, len(fragility["levels"]) // 2, -1)
        ]
        yield f"  and by {fragility['parameter']}, at " + ", ".join(levels)
    yield "  total Sobol index: " + ", ".join(
        f"{key} {_interval(each['total'], '%')}" for key, each in estimates["sobol"].items()
    )
    errors = {
        "estimated": accuracy.get("error"),
        "leave-one-out": accuracy.get("leave_one_out"),
        "on validation tests": status["validation"].get(name, {}).get("error"),
    }
    yield "  surrogate's RMS error, of the range: " + ", ".join(
        f"{each:.1%} {how}" for how, each in errors.items() if each is not None
    )


def _twin_lines(name: str, twin: Mapping[str, Any]) -> Iterator[str]:
    yield f"\nTwin of {name}: " + " + ".join(law["name"] for law in twin.get("laws", []))
