"""How far a campaign's answer can be trusted, as a few graded findings."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from .units import Unit, counted, percent
from .wording import (
    Status,
    emulated_specimens,
    flagged_tests,
    listed,
    single_tests,
    stopped_tests,
    surrogate_errors,
)

Grade = Literal["good", "fair", "poor"]

# The largest values that are still good, and still fair.
_SURROGATE_ERROR = (0.02, 0.05)
_UNTESTED = (0.01, 0.05)
_TWIN_ERROR = (0.05, 0.10)
_SITE_GAP = (0.02, 0.05)


@dataclass(frozen=True)
class Finding:
    grade: Grade
    topic: str
    text: str


def findings(status: Status, units: Mapping[str, Unit]) -> list[Finding]:
    """The worst come first."""
    found = [
        *_completeness(status),
        *_surrogate(status, units),
        *_coverage(status),
        *_stand_ins(status),
        *_quality(status),
        *_posterior(status),
        *_twins(status),
        *_sites(status),
        *(Finding("poor", "Warning", warning) for warning in status["warnings"]),
    ]
    return sorted(found, key=lambda finding: ("poor", "fair", "good").index(finding.grade))


def _error_to_go_by(status: Status, response: str) -> float:
    """The largest. Leave-one-out counts only until enough tests have been predicted beforehand."""
    errors = surrogate_errors(status, response)
    if "latest predictions" in errors:
        errors.pop("leave-one-out", None)
    return max(errors.values(), default=0.0)


def _graded(value: float, ends: tuple[float, float]) -> Grade:
    return "good" if value <= ends[0] else "fair" if value <= ends[1] else "poor"


def _completeness(status: Status) -> Iterator[Finding]:
    if status["ending"]:
        yield Finding("poor", "Campaign", f"The last run ended early: {status['ending']}")
    if status["tests"] and not status["up_to_date"]:
        text = "They are out of date. Once nothing runs in the folder, hybridlab report updates them."
        yield Finding("fair", "Estimates", text)
    elif not (single_tests(status) or status["estimates"]):
        yield Finding(
            "poor", "Estimates", "There are too few sound tests for a surrogate, so there are none."
        )


def _surrogate(status: Status, units: Mapping[str, Unit]) -> Iterator[Finding]:
    errors = {name: _error_to_go_by(status, name) for name in status["accuracy"]}
    if not errors:
        return
    worst = max(errors, key=errors.__getitem__)
    error, tests, target = errors[worst], len(status["learnt_from"]), status["target_error"]
    size = units[worst].roughly(error * status["accuracy"][worst]["range"])
    text = (
        f"After {counted(tests, 'test')} its RMS error is about {size} in {worst}, "
        f"{percent(error)} of the range{', and less in the other responses' if len(errors) > 1 else ''}."
    )
    grade = _graded(error, (target, max(2 * target, _SURROGATE_ERROR[1])) if target else _SURROGATE_ERROR)
    if target:
        text += f" The target of {percent(target)} is {'met' if error <= target else 'not met'}."
    if not surrogate_errors(status, worst).keys() & {"latest predictions", "validation"}:
        grade = "poor" if grade == "poor" else "fair"
        text += " Too few tests have been predicted beforehand to check that."
    elif grade != "good":
        text += " More tests would narrow the intervals."
    yield Finding(grade, "Surrogate", text)


def _coverage(status: Status) -> Iterator[Finding]:
    if not (untested := status["untested"]):
        return
    places = {
        "around tests that gave no result": untested["stopped"],
        "in the far tails": untested["cut_tails"],
    }
    where = listed(place for place, share in places.items() if share)
    text = (
        f"{percent(untested['total']).capitalize()} of the parameters' probability, {where}, could not be tested. "
        "Exceedance intervals are widened by it."
        if where
        else "The whole range of the parameters was open to testing."
    )
    if untested["stopped"]:
        text += " Means and quantiles rest on extrapolation there."
    yield Finding(_graded(untested["total"], _UNTESTED), "Coverage", text)


def _stand_ins(status: Status) -> Iterator[Finding]:
    if not status["emulated"] and (names := emulated_specimens(status)):
        yield Finding("fair", "Specimens", f"EMULATED, and not tested: {listed(names)}.")


def _quality(status: Status) -> Iterator[Finding]:
    tests = status["tests"]
    lost = {"stopped": stopped_tests(status), "of poor quality": flagged_tests(status)}
    sentences = [
        f"{counted(len(each), 'test')} {'was' if len(each) == 1 else 'were'} {what} and left out "
        f"({listed(test['number'] for test in each)})."
        for what, each in lost.items()
        if each
    ]
    grade: Grade = "fair" if sentences else "good"
    sound = [test for test in tests if test["status"] == "completed" and not test["flags"]]
    judged = [test["quality"]["rms_error"] for test in sound if "rms_error" in test["quality"]]
    if judged and max(judged) > 1e-9:
        sentences.append(
            f"The RMS tracking error of the tests in use is at most {percent(max(*judged, 1e-4))}."
        )
    elif judged:
        sentences.append("The actuators were ideal, so there is no tracking error.")
    if unjudged := len(sound) - len(judged):
        grade = "fair"
        sentences.append(f"{counted(unjudged, 'test')} ran on another system, with no figures of quality.")
    if sentences:
        yield Finding(grade if sound else "poor", "Tests", " ".join(sentences))


def _posterior(status: Status) -> Iterator[Finding]:
    if posterior := status["posterior"].values():
        text = (
            f"Its chains agree: R-hat is at most {max(each['r_hat'] for each in posterior):.3f}, "
            f"with at least {min(each['ess'] for each in posterior):,.0f} effective samples."
        )
        if any(len(each["region"]) > 1 for each in posterior):
            text += " It has several modes, so go by its regions and not by its mean."
        yield Finding("good", "Posterior", text)


def _twins(status: Status) -> Iterator[Finding]:
    """Surprises, failures and a twin of the emulator's own family are among the warnings."""
    for name, twin in status["twins"].items():
        if "laws" in twin:
            text = f"The twin of {name} misses its force by {percent(twin['error'])} of the peak (RMS)."
            by_construction = status["emulated"] and twin["own_family"]
            if by_construction:
                text += " It fits by construction."
            yield Finding("fair" if by_construction else _graded(twin["error"], _TWIN_ERROR), "Twin", text)


def _sites(status: Status) -> Iterator[Finding]:
    if offsets := list(status["site_offsets"].values()):
        columns = ([site[name] for site in offsets] for name in offsets[0])
        gap = max((max(column) - min(column) for column in columns), default=0.0)
        text = f"At their common point the {len(offsets)} sites differ by at most {percent(gap)}."
        yield Finding(_graded(gap, _SITE_GAP), "Sites", text)
