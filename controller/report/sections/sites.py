"""Where the tests ran, and how the sites differ."""

from ..blocks import Block, Cell, Section, Table, Text
from ..subject import Subject
from ..units import MISSING


def sites(subject: Subject) -> Section:
    tests, offsets = subject.status["tests"], subject.status["site_offsets"]
    names = list(dict.fromkeys(test["station"] for test in tests))
    blocks: list[Block] = []
    if len(names) > 1:
        compared = [name for name in subject.responses if any(name in each for each in offsets.values())]
        rows = []
        for site in names:
            own = [test for test in tests if test["station"] == site]
            serials = {each.get("serial_number") for test in own for each in test["specimens"].values()}
            lost = sum(test["status"] == "stopped" or bool(test["flags"]) for test in own)
            shifts = (offsets.get(site, {}).get(name) for name in compared)
            cells = [MISSING if shift is None else f"{shift:+z.1%}" for shift in shifts]
            rows.append(
                [Cell(site, ", ".join(sorted(filter(None, serials)))), str(len(own)), str(lost), *cells]
            )
        text = (
            "Each site ran one common point. Its offset is how far its result there lies from the mean of all sites. "
            "The surrogate pools the sites without correcting for these offsets."
            if offsets
            else "These sites share no sound test at a common point, so an offset between them would go unseen."
        )
        headings = ["Site", "Tests", "Left out", *(Cell(name, "offset") for name in compared)]
        blocks += [Text(text), Table(headings, rows)]
    return subject.section("sites", "Sites", blocks)
