"""hybridlab export"""

from pathlib import Path
from typing import Annotated

import typer

from ..common import CampaignFolder


def command(
    folder: CampaignFolder,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: `export` in the campaign's folder.")
    ] = None,
    histories: Annotated[bool, typer.Option(help="Write each test's history too.")] = True,
) -> None:
    """Write a campaign's tests, posterior and histories as CSV and MATLAB files, with units."""
    from ...campaign import export

    typer.echo(export(folder, out, histories=histories).resolve())
