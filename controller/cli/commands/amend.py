"""hybridlab amend"""

from typing import Annotated

import typer

from ....substructures.errors import InputError
from ..common import CampaignFolder


def command(
    folder: CampaignFolder,
    test: Annotated[int, typer.Argument(help="The test's number.", show_default=False)],
    withdraw: Annotated[
        str,
        typer.Option(
            "--withdraw", "--exclude", metavar="REASON", help="Learn nothing from it. It stays stored."
        ),
    ] = "",
    repeat: Annotated[
        str, typer.Option(metavar="REASON", help="Run its parameters again, as the next test.")
    ] = "",
    skip: Annotated[str, typer.Option(metavar="REASON", help="Do not run this proposed test.")] = "",
    note: Annotated[str, typer.Option(metavar="TEXT", help="Keep a remark with it.")] = "",
) -> None:
    """Withdraw, repeat, skip or annotate a test."""
    from ...campaign import Campaign

    if not (withdraw or repeat or skip or note):
        raise InputError("give --withdraw, --repeat, --skip or --note, with its reason")
    with Campaign(folder) as campaign:
        if skip:
            campaign.skip(test, skip)
        if withdraw:
            campaign.withdraw(test, withdraw)
        if note:
            campaign.annotate(test, note)
        if repeat:
            typer.echo(
                f"Test {campaign.repeat(test, repeat).number} will repeat it at the next `run` or `next`."
            )
        campaign.conclude()
    typer.echo(f"Amended test {test}.")
