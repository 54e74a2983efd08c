"""Plotly figures as one HTML file that needs no network."""

from collections.abc import Sequence
from html import escape
from pathlib import Path

from plotly.graph_objects import Figure
from plotly.offline import get_plotlyjs

_CONFIG = {"displaylogo": False, "responsive": True, "showSendToCloud": False}
_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"
_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{title}</title>
<style>
body {{ font: 16px/1.5 system-ui, sans-serif; color: #1f2933; max-width: 64rem; margin: 2rem auto; padding: 0 1rem }}
h1 {{ font-size: 1.4rem; overflow-wrap: anywhere }}
</style>
<script>{plotly}</script>
</head>
<body>
<h1>{title}</h1>
<p>{summary}</p>
{figures}
</body>
</html>
"""


def write_page(path: str | Path, title: str, summary: str, figures: Sequence[Figure]) -> None:
    """`title` and `summary` are plain text. Plotly reads tags in a figure's own labels: escape users' text."""
    page = _PAGE.format(
        policy=_POLICY,
        title=escape(title),
        summary=escape(summary),
        plotly=get_plotlyjs(),
        figures="\n".join(map(figure_html, figures)),
    )
    Path(path).write_text(page, encoding="utf-8")


def figure_html(figure: Figure) -> str:
    """One figure, for a page that already holds plotly's script."""
    return figure.to_html(full_html=False, include_plotlyjs=False, config=_CONFIG)
