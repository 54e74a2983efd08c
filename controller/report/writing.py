"""A campaign's report, as one file."""

import logging
from datetime import UTC, datetime
from pathlib import Path

from ...substructures.errors import InputError
from ..store import Folder, read_status
from ..store.durable import replacing
from .wording import progress

log = logging.getLogger(__name__)


def write_report(folder: str | Path, out: str | Path | None = None) -> Path:
    """Write `report.html` in the folder, or `out`. Stale estimates are updated first, unless the folder is in use."""
    path = Path(folder, "report.html") if out is None else Path(out)
    is_stale = not read_status(folder)["up_to_date"]
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: a report is an HTML file; end its name with .html")
    if not path.parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}; make it first")
    if is_stale:
        _conclude(folder)
    page = _render(folder)
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
    return path


def _conclude(folder: str | Path) -> None:
    from ..campaign import Campaign

    try:
        with Campaign(folder) as campaign:
            campaign.conclude()
    except (InputError, OSError) as error:
        log.warning(f"The report shows what is stored, since the estimates cannot be updated: {error}")


def _render(folder: str | Path) -> str:
    from .page import render_page
    from .sections import SECTIONS
    from .subject import Subject

    subject = Subject(Folder(folder))
    today = datetime.now(UTC).astimezone()
    return render_page(
        subject.status["name"],
        [build(subject) for build in SECTIONS],
        kind=f"report, {today.day} {today:%B %Y}",
        summary=f"Hybrid simulation: {progress(subject.status)}",
        emulated=subject.emulated,
    )
