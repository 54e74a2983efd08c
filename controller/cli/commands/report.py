"""hybridlab report"""

from pathlib import Path
from typing import Annotated

import typer

from ..common import CampaignFolder


def command(
    folder: CampaignFolder,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: `report.html` in the campaign's folder.")
    ] = None,
) -> None:
    """Write a campaign's report as one offline HTML file. The last line is its path."""
    from ...report import write_report

    typer.echo(write_report(folder, out).resolve())
