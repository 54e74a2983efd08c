"""Each response's distribution, exceedance curve and fragility curve."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ..blocks import Block, Chart, Charts, Section, Text
from ..charts import BLUE, DENSITY, INK, ORANGE, Trace, axis, band, chart, line, log_axis, points, rule, steps
from ..subject import Subject

_LEAST_PERCENT = 0.1


def distributions(subject: Subject) -> Section:
    blocks: list[Block] = []
    for name, estimates in subject.estimates.items():
        charts = [_histogram(subject, name), _exceedance(subject, name)]
        charts += [_fragility(subject, name, estimates["fragility"])] if estimates.get("fragility") else []
        blocks.append(Charts(charts))
    if blocks:
        text = "How each response varies over the uncertain parameters. Bands are 90% intervals."
        if len(subject.estimates) < len(subject.study.responses):
            text += (
                f" Here and below, {len(blocks)} of the {len(subject.study.responses)} responses are drawn."
            )
        blocks.insert(0, Text(text))
    return subject.section("distributions", "Distributions", blocks)


def _bases(subject: Subject, name: str) -> Iterator[tuple[Mapping[str, Any], str, str]]:
    estimates = subject.estimates[name]
    observed = estimates.get("given_observations")
    yield estimates, "prior" if observed else "", BLUE
    if observed:
        yield observed, "given observations", ORANGE


def limit_marks(subject: Subject, name: str, across: str) -> list[dict[str, Any]]:
    limit = subject.study.responses[name].limit
    return [] if limit is None else [rule(across, float(subject.shown(name, limit)), "limit ")]


def _histogram(subject: Subject, name: str) -> Chart:
    traces = []
    for estimates, basis, colour in _bases(subject, name):
        edges = subject.shown(name, estimates["histogram"]["edges"])
        shares = np.array(estimates["histogram"]["shares"])
        # Each to its own peak, or a narrow posterior would flatten the prior.
        traces.append(steps(edges, shares / max(shares.max(), 1e-300), basis, colour))
    sound = [test for test in subject.finished if test.sound and name in test.responses]
    tested = subject.shown(name, [test.responses[name] for test in sound])
    traces.append(
        points(tested, 0 * tested, "tests", INK, symbol="line-ns-open", size=9)
        | {"cliponaxis": False, "showlegend": True}
    )
    return chart(
        f"{name}: distribution", traces, subject.title(name), DENSITY, shapes=limit_marks(subject, name, "x")
    )


def _exceedance(subject: Subject, name: str) -> Chart:
    traces = []
    for estimates, basis, colour in _bases(subject, name):
        curve = estimates["exceedance_curve"]
        traces += _curve(
            subject.shown(name, curve["levels"]), curve, basis, colour, least=_LEAST_PERCENT / 10
        )
    return chart(
        f"{name}: exceedance curve",
        traces,
        subject.title(name),
        log_axis("Probability of exceeding (%)", _LEAST_PERCENT, 115),
        shapes=limit_marks(subject, name, "x"),
    )


def _fragility(subject: Subject, name: str, curve: Mapping[str, Any]) -> Chart:
    intensity, limit = curve["parameter"], subject.units[name].stated(curve["limit"])
    return chart(
        f"{name}: fragility curve for {limit}",
        _curve(subject.shown(intensity, curve["levels"]), curve, "", BLUE),
        subject.title(intensity),
        axis("Probability of exceeding (%)", range=[-1, 101]),
    )


def _curve(levels: Any, curve: Mapping[str, Any], name: str, colour: str, least: float = 0.0) -> list[Trace]:
    value, low, high = (np.maximum(100 * np.array(curve[key]), least) for key in ("value", "low", "high"))
    return [band(levels, low, high, colour), line(levels, value, name, colour)]
