"""A campaign's report, as one file."""

from pathlib import Path

from ..cli.summary import status_text
from ..store import read_status


def write_report(folder: str | Path) -> Path:
    from html import escape

    path = Path(folder) / "report.html"
    text = escape(status_text(read_status(folder)))
    path.write_text(f'<!doctype html><meta charset="utf-8"><pre>{text}</pre>', encoding="utf-8")
    return path
