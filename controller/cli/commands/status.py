"""hybridlab status"""

import typer

from ..common import AsJson, CampaignFolder, print_json
from ..summary import status_text


def command(folder: CampaignFolder, as_json: AsJson = False) -> None:
    """Summarise a campaign, even while it runs."""
    from ...store import read_status

    status = read_status(folder)
    if as_json:
        print_json(status)
    else:
        typer.echo(status_text(status))
