"""Sections as one HTML page that needs no network."""

import json
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from .blocks import Chart, Charts, Section

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_HERE = Path(__file__).parent


def render_page(title: str, sections: Sequence[Section], **heading: Any) -> str:
    """`heading` may hold `kind`, `summary`, `emulated`, and the `script` of a page that updates itself."""
    template = _templates().get_template("page.html")
    return template.render(
        title=title,
        sections=[section for section in sections if section.blocks],
        style=(_HERE / "page.css").read_text("utf-8"),
        plotly=(files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8"),
        drawing=(_HERE / "page.js").read_text("utf-8"),
        **heading,
    )


def render_sections(sections: Sequence[Section]) -> str:
    """For a page that is open already."""
    macros: Any = _templates().get_template("blocks.html").module
    return "".join(macros.section(section) for section in sections if section.blocks)


def write_page(path: str | Path, title: str, summary: str, figures: Sequence[Figure | Chart]) -> None:
    """`title` and `summary` are plain text. Plotly reads tags in a `Figure`'s labels: escape users' text."""
    charts = [
        each if isinstance(each, Chart) else Chart("", json.loads(each.to_json() or "")) for each in figures
    ]
    page = render_page(title, [Section("figures", "", [Charts(charts, 1)])], summary=summary)
    Path(path).write_text(page, encoding="utf-8")


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates
