"""Each specimen's twin, against the forces that it was calibrated on."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ....substructures.errors import InputError
from ...calibration.blocks import display_unit, units
from ...twin import replay_twin
from ..blocks import Block, Cell, Chart, Charts, Heading, Section, Table, Text
from ..charts import BLUE, RED, axis, chart, count_axis
from ..subject import MOST_CHANNELS, Subject
from ..units import Unit, counted, percent
from ..wording import listed, uses_twin

_POINTS, _ACROSS = 3000, 5
type Twin = Mapping[str, Any]


def twin(subject: Subject) -> Section:
    twins = {name: each for name, each in subject.knowledge.twins.items() if "laws" in each}
    blocks: list[Block] = []
    if twins:
        guided = [name for name in subject.study.responses if uses_twin(subject.status, name)]
        text = "A twin is a law that DRAM calibrates on a specimen's forces. "
        if subject.status["surrogates"]:
            text += (
                f"It guides the surrogate of {listed(guided)}."
                if guided
                else "The surrogate does without it."
            )
        blocks.append(Text(text))
    for name, each in twins.items():
        blocks += [Heading(name)] * (len(twins) > 1) + list(_one(subject, name, each))
    return subject.section("twin", "Twin", blocks)


def _one(subject: Subject, name: str, twin: Twin) -> Iterator[Block]:
    worst = twin["tests"][int(np.argmax(twin["errors"]))]
    kinds = Counter(law["name"] for law in twin["laws"])
    laws = " + ".join(f"{count} {kind}" if count > 1 else kind for kind, count in kinds.items())
    yield Text(
        f"The twin of {name} is {laws}, {'chosen from the data' if twin['automatic'] else 'as the study states'}. "
        f"Over {counted(len(twin['tests']), 'test')} it misses the force by {percent(twin['error'])} of the peak "
        f"(RMS). The plots show test {worst}, which it fits worst, with its 90% band."
    )
    if subject.emulated and twin["own_family"]:
        yield Text(
            "The emulator is of the twin's own family of laws, so this fit says nothing of a real specimen."
        )
    charts = list(_against(subject, name, twin, worst))
    yield Charts([*charts, _errors(twin)] if len(twin["tests"]) > 1 else charts)
    if twin["problem"]:
        yield Text(f"Its parameters get no intervals: {twin['problem']}")
    if twin["posterior"]:
        r_hat, ess = ([each[key] for each in twin["posterior"].values()] for key in ("r_hat", "ess"))
        yield _parameters(twin)
        yield Text(
            f"Posterior means, with their 90% intervals. R-hat is at most {max(r_hat):.3f}, "
            f"with at least {min(ess):,.0f} effective samples.",
            quiet=True,
        )


def _against(subject: Subject, name: str, twin: Twin, number: int) -> Iterator[Chart]:
    try:
        # A running campaign may have learnt from a test that began after its ledger was read.
        channels = subject.channels(test, name) if (test := subject.folder.tests.get(number)) else []
    except InputError:
        return  # The test's own entry says so.
    if not channels:
        return
    path = (
        np.column_stack([getattr(each, signal) for each in channels])
        for signal in ("displacement", "velocity")
    )
    _, low, high = replay_twin(twin, *path)
    for index, channel in enumerate(channels[:MOST_CHANNELS]):
        shown = replace(channel, twin_low=low[:, index], twin_high=high[:, index]).thinned(_POINTS)
        yield from (shown.loop(), shown.force_history())


def _errors(twin: Twin) -> Chart:
    surprising = {each["test"] for each in twin["surprises"]}
    colours = [RED if number in surprising else BLUE for number in twin["tests"]]
    bars = {
        "type": "bar",
        "x": twin["tests"],
        "y": 100 * np.array(twin["errors"]),
        "marker": {"color": colours},
    }
    return chart(
        "Force error of each test" + ", with surprises in red" * bool(surprising),
        [bars | {"hoverinfo": "x+y"}],
        count_axis(max(twin["tests"]), "Test"),
        axis("RMS error / peak force (%)", rangemode="tozero"),
    )


def _parameters(twin: Twin) -> Table:
    """A row for each law, since a twin can have dozens of parameters."""
    by_law: dict[int, list[Cell]] = {}
    for (name, each), si_unit in zip(twin["posterior"].items(), units(twin["priors"]), strict=True):
        number, _, key = name.rpartition(".")
        unit = Unit(*display_unit(si_unit, each["mean"]))
        value, interval = unit.parts(each | {"value": each["mean"]})
        by_law.setdefault(int(number or 1), []).append(Cell(f"{key} = {value}", interval))
    rows: list[list[str | Cell]] = []
    for number, cells in by_law.items():
        for first in range(0, len(cells), _ACROSS):
            part = cells[first : first + _ACROSS]
            rows.append(
                ["" if first else twin["laws"][number - 1]["name"], *part, *[""] * (_ACROSS - len(part))]
            )
    return Table([], rows, words=1 + _ACROSS)
