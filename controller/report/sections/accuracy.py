"""How the surrogate's error fell, and how well it foretold each test."""

import math

import numpy as np

from ..blocks import Block, Cell, Chart, Charts, Section, Table, Text
from ..charts import (
    BLUE,
    GREY,
    NINETY_PERCENT,
    ORANGE,
    SERIES,
    axis,
    chart,
    count_axis,
    error_bars,
    line,
    log_axis,
    points,
    rule,
    tint,
)
from ..subject import Subject
from ..units import MISSING, percent
from ..wording import learning_rounds, surrogate_errors

_WAYS = ("latest predictions", "validation", "own estimate", "leave-one-out")


def accuracy(subject: Subject) -> Section:
    blocks: list[Block] = []
    if subject.status["accuracy"]:
        text = (
            "The surrogate's RMS error. The fairest measures are the latest predictions, which were made before "
            "their tests ran, and validation tests, which it never learns from. Its own estimate is its standard "
            "deviation over the parameters."
        )
        foretold = (_foretold(subject, name) for name in subject.responses)
        charts = [each for each in (convergence(subject), *foretold) if each]
        blocks += [Text(text), _table(subject), Charts(charts)]
        if any(test.prediction for test in subject.finished if test.sound):
            text = (
                "Each prediction was made beforehand, from the tests until then. Whiskers are 90% intervals."
            )
            blocks.append(Text(text, quiet=True))
    return subject.section("accuracy", "Accuracy", blocks)


def convergence(subject: Subject) -> Chart | None:
    rounds, traces, shown = learning_rounds(subject.status, "accuracy"), [], []
    for name, colour in zip(subject.responses, SERIES, strict=False):
        for measure, dash in (("expected", "dot"), ("before_test", "solid")):
            errors = {count: each.get(name, {}).get(measure) for count, each in rounds.items()}
            known = {count: 100 * error for count, error in errors.items() if error}
            counts, percents = list(known) or [math.nan], list(known.values()) or [math.nan]
            trace = line(counts, percents, name, colour, dash=dash)
            traces.append(trace | {"showlegend": dash == "solid", "legendgroup": name})
            shown += known.values()
    if len(rounds) < 2 or not shown:
        return None
    target = 100 * (subject.status["target_error"] or 0.0)
    return chart(
        "Convergence (dotted: own estimate)",
        traces,
        count_axis(max(rounds)),
        log_axis("RMS error / range (%)", min(*shown, target or math.inf) / 2, 2 * max(*shown, target)),
        shapes=[rule("y", target, "target ", GREY)] if target else [],
    )


def _table(subject: Subject) -> Table:
    errors = {name: surrogate_errors(subject.status, name) for name in subject.status["accuracy"]}
    ways = [way for way in _WAYS if any(way in each for each in errors.values())]
    rows = []
    for name, each in errors.items():
        unit, span = subject.units[name], subject.status["accuracy"][name]["range"]
        cells = [
            Cell(unit.roughly(each[way] * span), f"{percent(each[way])} of the range")
            if way in each
            else MISSING
            for way in ways
        ]
        rows.append([name, unit.amount(span), *cells])
    return Table(["Response", "Range", *map(str.capitalize, ways)], rows)


def _foretold(subject: Subject, name: str) -> Chart | None:
    tests = [
        test for test in subject.finished if test.sound and name in test.prediction and name in test.responses
    ]
    if not tests:
        return None
    ends = subject.shown(name, [extreme(test.responses[name] for test in tests) for extreme in (min, max)])
    traces, half = [line(ends, ends, "", GREY, width=1)], len(tests) // 2
    for label, colour, group in (
        ("earlier half", tint(ORANGE, 0.55), tests[:half]),
        ("later half", BLUE, tests[half:]),
    ):
        rows = [
            (test.responses[name], test.prediction[name]["mean"], test.prediction[name]["sd"])
            for test in group
        ]
        tested, mean, sd = subject.shown(name, np.reshape(rows, (-1, 3))).T
        trace = points(tested, mean, label, colour, [f"Test {test.number}" for test in group])
        traces.append(trace | {"error_y": error_bars(NINETY_PERCENT * sd, NINETY_PERCENT * sd, colour)})
    unit = subject.units[name]
    # The first tests' long whiskers would flatten everything else.
    heights = np.concatenate([trace["y"] for trace in traces])
    margin = np.ptp(heights) / 8
    span = {"range": [heights.min() - margin, heights.max() + margin]} if margin else {}
    predicted = axis(unit.title("Predicted"), **span)
    return chart(f"{name}: predicted, then tested", traces, unit.title("Tested"), predicted)
