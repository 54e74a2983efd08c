"""Which parameters matter."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..blocks import Block, Chart, Charts, Section, Text
from ..charts import BLUE, SERIES, axis, chart, error_bars, line, short, tint
from ..subject import Subject

_MOST_BARS = 12


def sensitivity(subject: Subject) -> Section:
    blocks: list[Block] = []
    indices = {
        name: each["sobol"] for name, each in subject.estimates.items() if len(each.get("sobol", ())) > 1
    }
    if indices:
        text = (
            "A Sobol index is the share of a response's variance that a parameter causes: alone (first order), "
            "or also together with others (total). Whiskers are 90% intervals."
        )
        blocks += [Text(text), Charts([_bars(name, each) for name, each in indices.items()])]
    if len(subject.parameters) > 2 and indices and subject.knowledge.predictor:
        text = "Each line takes one parameter across its range, and holds the others at their medians."
        blocks += [Text(text), Charts([_sweeps(subject, name) for name in indices], columns=2)]
    return subject.section("sensitivity", "Sensitivity", blocks)


def _bars(name: str, indices: Mapping[str, Any]) -> Chart:
    ranked = sorted(indices, key=lambda parameter: -indices[parameter]["total"]["value"])[:_MOST_BARS]
    rows, traces = list(range(len(ranked))), []
    for order, label, colour in (("total", "total", BLUE), ("first", "first order", tint(BLUE, 0.35))):
        value, low, high = (
            100 * np.array([indices[parameter][order][key] for parameter in ranked])
            for key in ("value", "low", "high")
        )
        bars = {
            "type": "bar",
            "orientation": "h",
            "x": value,
            "y": rows,
            "name": label,
            "hoverinfo": "x+name",
        }
        traces.append(bars | {"marker": {"color": colour}, "error_x": error_bars(value - low, high - value)})
    names = {
        "tickvals": rows,
        "ticktext": [short(parameter, 20) for parameter in ranked],
        "autorange": "reversed",
    }
    return chart(
        f"{name}: Sobol indices",
        traces,
        axis("Share of the variance (%)", range=[0, 101]),
        axis("", showgrid=False, ticks="", ticklabelstandoff=6, **names),
        height=110 + 30 * max(len(rows), 3),
        bargap=0.3,
    )


def _sweeps(subject: Subject, name: str) -> Chart:
    sweeps = subject.shown(name, subject.sweeps(name))
    across = np.linspace(0, 100, sweeps.shape[1])
    # A parameter keeps its colour from chart to chart, as long as there are enough colours.
    columns = sorted(subject.by_influence(name)[: len(SERIES)])
    traces = [
        line(across, sweeps[column], subject.parameters[column], colour)
        for column, colour in zip(columns, SERIES, strict=False)
    ]
    legend = {"orientation": "v", "x": 1.02, "y": 1, "yanchor": "top"}
    return chart(
        f"{name}: one parameter at a time",
        traces,
        "Place in its range (%)",
        subject.title(name),
        legend=legend,
    )
