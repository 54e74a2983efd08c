"""The answer, and how far to trust it."""

from collections.abc import Iterator, Mapping
from typing import Any

from ...study.responses import Response
from .. import wording
from ..blocks import Block, Card, Cards, Cell, Findings, Heading, Section, Table, Text
from ..subject import Subject
from ..trust import findings

_MOST_CARDS = 6


def answer(subject: Subject) -> Section:
    blocks: list[Block] = list(headline(subject))
    if found := findings(subject.status, subject.units):
        blocks += [Heading("How far to trust it"), Findings(found)]
    if subject.estimates:
        blocks += [Text(wording.ASSUMPTIONS, quiet=True), Heading("In numbers"), _table(subject)]
    return subject.section("answer", "The answer", blocks)


def headline(subject: Subject) -> Iterator[Block]:
    if subject.estimates:
        yield Cards([_estimated(subject, name) for name in list(subject.estimates)[:_MOST_CARDS]])
    elif not subject.status["tests"]:
        yield Text("No test has a result yet.")
    else:
        yield Cards([_tested(subject, name) for name in subject.responses[:_MOST_CARDS]])


def meaning(response: Response) -> str:
    """Such as "peak deformation of link"."""
    if response.returned:
        return f"peak {response.returned}, from the OpenSees model"
    kind = "peak" if response.peak else "residual" if response.residual else "dissipated"
    if response.between:
        return f"{kind} {response.quantity} between nodes {response.between[0]} and {response.between[1]}"
    place = "" if isinstance(response.of, str) else "storey " if response.quantity == "drift" else "node "
    channel = f", channel {response.channel}" if response.channel else ""
    return f"{kind} {response.quantity} of {place}{response.of}{channel}"


def _estimated(subject: Subject, name: str) -> Card:
    def figure(estimates: Mapping[str, Any]) -> tuple[str, str]:
        if exceedance := estimates.get("exceedance"):
            return wording.probability(exceedance)
        return unit.parts(estimates["mean"])

    estimates, unit = subject.estimates[name], subject.units[name]
    value, interval = figure(estimates)
    if exceedance := estimates.get("exceedance"):
        what, interval = f"chance of exceeding {unit.stated(exceedance['limit'])}", f"{interval}%"
    else:
        what, interval = "on average", unit.labelled(interval)
    usual = unit.span(*(estimates["quantiles"][level]["value"] for level in ("0.05", "0.95")))
    facts = [("90% interval", interval)]
    if observed := estimates.get("given_observations"):
        facts.append(("Given observations", figure(observed)[0]))
    facts.append(("9 cases in 10", unit.labelled(usual)))
    return Card(name, value, [what], facts=facts, aside=meaning(subject.study.responses[name]))


def _tested(subject: Subject, name: str) -> Card:
    """Without a surrogate, the tests speak for themselves."""
    unit, response = subject.units[name], subject.study.responses[name]
    tests = [test for test in subject.status["tests"] if name in test["responses"]]
    if not tests:
        return Card(name, "no result", aside=meaning(response))
    largest = max(tests, key=lambda test: test["responses"][name])
    value, is_bound = largest["responses"][name], largest["status"] == "stopped"
    lines = [f"in test {largest['number']}, the largest of {len(tests)}"] * (len(tests) > 1)
    lines += ["from a test of poor quality"] * bool(largest["flags"])
    if response.limit is not None and (value > response.limit or not is_bound):
        lines.append(
            f"{'above' if value > response.limit else 'within'} its limit of {unit.stated(response.limit)}"
        )
    return Card(name, f"{'at least ' * is_bound}{unit.amount(value)}", lines, aside=meaning(response))


def _table(subject: Subject) -> Table:
    everything, rows = subject.status["estimates"], []
    any_limit = any(each.get("exceedance") for each in everything.values())
    for name, estimates in everything.items():
        unit, observed = subject.units[name], estimates.get("given_observations")
        for basis, each in (("prior" if observed else "", estimates), ("given the observations", observed)):
            if not each:
                continue
            row = [Cell(name, basis), *(Cell(*unit.parts(value)) for _, value in wording.statistics(each))]
            if exceedance := each.get("exceedance"):
                row += [Cell(unit.stated(exceedance["limit"])), Cell(*wording.probability(exceedance))]
            rows.append(row + [Cell("")] * (2 * (any_limit and not exceedance)))
    headings = [label.capitalize() for label, _ in wording.statistics(next(iter(everything.values())))]
    return Table(["Response", *headings, *["Limit", "Exceeds it"] * any_limit], rows)
