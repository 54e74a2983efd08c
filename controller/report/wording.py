"""What `status`, the report and the live page all say, in the same words."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from .units import PERCENT, Estimate, Unit, counted

type Status = Mapping[str, Any]
"""What `read_status` returns."""

ASSUMPTIONS = (
    "Intervals are 90% intervals, and include the surrogate's own uncertainty. They hold for this one ground "
    "motion and for independent parameters, and take the numerical model of the structure as right."
)
_MOST_LISTED, _RARE = 8, 0.001


def progress(status: Status) -> str:
    tests = status["tests"]
    counts = {
        "stopped": len(stopped_tests(status)),
        "of poor quality": len(flagged_tests(status)),
        "withdrawn or skipped": len(status["withdrawn"]),
        "pending": len(status["pending"]),
    }
    planned = not single_tests(status) and status["planned"] >= len(tests)
    done = f"{len(tests)} of {counted(status['planned'], 'test')}" if planned else counted(len(tests), "test")
    return ", ".join([done, *(f"{count} {what}" for what, count in counts.items() if count)])


def single_tests(status: Status) -> bool:
    """Whether the folder holds only what `hybridlab test` ran, and no planned campaign."""
    purposes = {test["purpose"] for test in [*status["tests"], *status["pending"]]}
    return not status["parameter_names"] or purposes == {"manual"}


def stopped_tests(status: Status) -> list[Any]:
    return [test for test in status["tests"] if test["status"] == "stopped"]


def flagged_tests(status: Status) -> list[Any]:
    return [test for test in status["tests"] if test["status"] != "stopped" and test["flags"]]


def emulated_specimens(status: Status) -> list[str]:
    """A physical campaign may have some too."""
    each = (specimen for test in status["tests"] for specimen in test["specimens"].items())
    return list(dict.fromkeys(name for name, specimen in each if specimen.get("emulated")))


def name_of(test: Mapping[str, Any]) -> str:
    return f"{'Shakedown' if test['purpose'] == 'shakedown' else 'Test'} {test['number']}"


def listed(words: Iterable[Any]) -> str:
    """Such as "1, 2 and 3"."""
    every = [str(word) for word in words]
    if len(every) > _MOST_LISTED:
        every = [*every[: _MOST_LISTED - 1], f"{len(every) - _MOST_LISTED + 1} more"]
    return " and ".join(filter(None, [", ".join(every[:-1]), *every[-1:]]))


def amounts(values: Mapping[str, float], units: Mapping[str, Unit]) -> str:
    return ", ".join(f"{name} = {units[name].amount(value)}" for name, value in values.items())


def statistics(estimates: Mapping[str, Any]) -> Iterator[tuple[str, Estimate]]:
    yield "mean", estimates["mean"]
    yield "standard deviation", estimates["sd"]
    for level, estimate in estimates["quantiles"].items():
        yield "median" if float(level) == 0.5 else f"{float(level):.0%} quantile", estimate


def probability(estimate: Estimate) -> tuple[str, str]:
    """The value and its interval. A finite sample cannot show that something never happens, or always."""
    value, interval = PERCENT.parts(estimate)
    if estimate["low"] == 0 and estimate["value"] < _RARE:
        return f"under {PERCENT.amount(estimate['high'])}", interval
    return f"over {PERCENT.amount(estimate['low'])}" if value == "100%" else value, interval


def regions(summary: Mapping[str, Any], unit: Unit) -> str:
    """A posterior's highest-density region, which has a part for each mode."""
    return " or ".join(unit.span(*ends) for ends in summary["region"])


def learning_rounds(status: Status, key: str) -> dict[int, Any]:
    """The `accuracy` or `posterior` by number of tests. After a withdrawal, the later figures stand."""
    rounds = {each["tests"]: each[key] for each in status["convergence"]}
    return {
        count: rounds[count]
        for count in sorted(rounds)
        if rounds[count] and count <= len(status["learnt_from"])
    }


def uses_twin(status: Status, response: str) -> bool:
    return any(element.get("twin") for element in status["surrogates"].get(response, ()))


def surrogate_errors(status: Status, response: str) -> dict[str, float]:
    """RMS errors as shares of the response's range, by how each was found."""
    accuracy = status["accuracy"].get(response, {})
    errors = {
        "latest predictions": accuracy.get("before_test"),
        "own estimate": accuracy.get("expected"),
        # A twin has seen the test that is left out.
        "leave-one-out": None if uses_twin(status, response) else accuracy.get("leave_one_out"),
        "validation": status["validation"].get(response, {}).get("error"),
    }
    return {how: error for how, error in errors.items() if error is not None}
