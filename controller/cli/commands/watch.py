"""hybridlab watch"""

from contextlib import suppress
from typing import Annotated

import typer

from ..common import CampaignFolder, say


def command(
    folder: CampaignFolder,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="Default: any that is free.", show_default=False)
    ] = 0,
) -> None:
    """Serve a live, read-only page of a campaign on 127.0.0.1, until Ctrl-C. Prints its address."""
    from ...watch import serve

    def announce(url: str) -> None:
        say("Open this address in a browser. Ctrl-C here ends the page, and leaves the campaign alone.")
        print(url, flush=True)

    with suppress(KeyboardInterrupt):
        serve(folder, port, announce=announce)
