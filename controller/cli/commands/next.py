"""hybridlab next"""

from pathlib import Path
from typing import Annotated

import typer

from ..common import AsJson, CampaignFolder, Seed, Tests, announce_compiling, print_json, printable, warn_of
from ..summary import show


def command(
    folder: CampaignFolder,
    study: Annotated[
        Path | None, typer.Option(help="Start the campaign from this study, or take up its changes.")
    ] = None,
    tests: Tests = None,
    seed: Seed = None,
    as_json: AsJson = False,
) -> None:
    """Print the parameters of the next test, for a lab that runs it on its own system."""
    from ...campaign import Campaign
    from ...study import load_study

    announce_compiling()
    with Campaign(folder, load_study(study) if study else None, seed, tests) as campaign:
        test, units = campaign.ask(), campaign.study.units
    warn_of(campaign.knowledge.warnings)
    if as_json:
        print_json({"done": test is None} | (test.to_json() if test else {}))
    elif test is None:
        typer.echo("The campaign needs no more tests. --tests raises their number.")
    else:
        lines = [
            f"{name} = {value!r} {units[name]}  ({show(value, units[name])})"
            for name, value in test.parameters.items()
        ]
        typer.echo(printable("\n".join([f"Test {test.number}", *lines])))
