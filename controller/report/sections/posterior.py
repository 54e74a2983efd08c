"""What the observations say of the uncertain parameters."""

import numpy as np

from ....emulators.compiling import Array
from ..blocks import Block, Cell, Chart, Charts, Heading, Section, Table, Text
from ..charts import BLUE, DENSITY, ORANGE, axis, band, chart, count_axis, line, points, steps, tint
from ..subject import Subject
from ..units import Unit
from ..wording import learning_rounds, listed, regions

_MOST_PARAMETERS = 12
_MOST_SAMPLES = 1500


def posterior(subject: Subject) -> Section:
    blocks: list[Block] = []
    if subject.status["posterior"]:
        text = (
            f"The parameters that fit what was observed on the real structure: {_observed(subject)}. "
            "DRAM samples them through the surrogate, and allows for its uncertainty."
        )
        blocks += [Text(text), summary_table(subject)]
    if blocks and (samples := subject.posterior_samples) is not None:
        columns = _most_narrowed(subject)
        charts = [_marginal(subject, column, samples) for column in sorted(columns)]
        charts += [_joint(subject, sorted(columns[:2]), samples)] if len(columns) > 1 else []
        blocks.append(Charts(charts))
    if blocks and (charts := tightening(subject, 3)):
        blocks += [Heading("As the tests came in"), Charts(charts)]
    return subject.section("posterior", "Posterior", blocks)


def summary_table(subject: Subject) -> Table:
    rows = []
    for name, each in subject.status["posterior"].items():
        unit, prior = subject.units.get(name, Unit()), subject.study.parameters.get(name)
        narrowed = f"{each['sd'] / prior.marginal.std():.0%} of the prior's" if prior else ""
        spread, region = Cell(unit.amount(each["sd"]), narrowed), f"{regions(each, unit)} {unit.label}"
        diagnostics = [f"{each['r_hat']:.3f}", f"{each['ess']:,.0f}"]
        rows.append([name, unit.amount(each["mean"]), spread, region, *diagnostics])
    return Table(
        ["Parameter", "Mean", "Standard deviation", "90% region", "R-hat", "Effective samples"], rows
    )


def tightening(subject: Subject, most: int) -> list[Chart]:
    rounds = learning_rounds(subject.status, "posterior")
    counts = list(rounds)
    if len(counts) < 2 or not subject.status["posterior"]:
        return []
    charts = []
    for column in sorted(_most_narrowed(subject)[:most]):
        name = subject.parameters[column]
        mean, sd = (
            subject.shown(name, [rounds[count][name][key] for count in counts]) for key in ("mean", "sd")
        )
        traces = [band(counts, mean - sd, mean + sd, ORANGE), line(counts, mean, "", ORANGE)]
        up = axis(subject.title(name), range=subject.shown(name, subject.study.inputs.bounds[column]))
        charts.append(
            chart(f"{name}: posterior mean \N{PLUS-MINUS SIGN} sd", traces, count_axis(counts[-1]), up)
        )
    return charts


def _most_narrowed(subject: Subject) -> list[int]:
    summary, priors = subject.status["posterior"], subject.study.parameters
    shares = [
        summary[name]["sd"] / each.marginal.std() if name in summary else 1.0 for name, each in priors.items()
    ]
    return np.argsort(shares, kind="stable")[:_MOST_PARAMETERS].tolist()


def _observed(subject: Subject) -> str:
    return listed(
        f"the history of {name}"
        if each.times
        else f"{name} {unit.stated(each.value)} \N{PLUS-MINUS SIGN} {unit.stated(each.sd)}"
        for name, each in subject.study.observations.items()
        for unit in [subject.units[name]]
    )


def _marginal(subject: Subject, column: int, samples: Array) -> Chart:
    name, values = subject.parameters[column], samples[:, column]
    low, high = subject.study.inputs.bounds[column]
    at = np.linspace(min(low, values.min()), max(high, values.max()), 121)
    density, edges = np.histogram(subject.shown(name, values), 40, density=True)
    prior = subject.study.parameters[name].marginal.pdf(at) * subject.units[name].size
    traces = [line(subject.shown(name, at), prior, "prior", BLUE), steps(edges, density, "posterior", ORANGE)]
    return chart(name, traces, subject.title(name), DENSITY)


def _joint(subject: Subject, columns: list[int], samples: Array) -> Chart:
    names = [subject.parameters[column] for column in columns]
    x, y = (subject.shown(name, samples[:_MOST_SAMPLES, at]) for name, at in zip(names, columns, strict=True))
    across, up = (
        axis(
            subject.title(name),
            autorangeoptions={"include": subject.shown(name, subject.study.inputs.bounds[at])},
        )
        for name, at in zip(names, columns, strict=True)
    )
    cloud = points(x, y, "", tint(ORANGE, 0.3), size=3) | {"hoverinfo": "skip"}
    return chart(f"{names[0]} and {names[1]} together", [cloud], across, up)
