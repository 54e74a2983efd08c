"""hybridlab record"""

from pathlib import Path
from typing import Annotated

import typer

from ....substructures.errors import InputError
from ..common import AsJson, CampaignFolder, announce_compiling, assignments, print_json, warn_of
from ..summary import test_line

_OF_HISTORY = "Reading a history"


def command(
    folder: CampaignFolder,
    values: Annotated[
        list[str] | None,
        typer.Argument(metavar="NAME=VALUE...", help="Each response, and any parameter that differed."),
    ] = None,
    test: Annotated[int | None, typer.Option(help="Which test. Default: the one that `next` gave.")] = None,
    history: Annotated[
        list[Path] | None,
        typer.Option(help="The measured time, displacement and force; one for each channel."),
    ] = None,
    stopped: Annotated[
        str, typer.Option(metavar="REASON", help="The test was stopped, so its peaks are lower bounds.")
    ] = "",
    table: Annotated[
        Path | None, typer.Option("--import", metavar="TESTS.csv", help="Earlier tests, one in each row.")
    ] = None,
    study: Annotated[Path | None, typer.Option(help="Start the campaign from this study.")] = None,
    emulated: Annotated[bool, typer.Option("--emulated", help="The results come from a simulation.")] = False,
    dt: Annotated[
        float | None,
        typer.Option(help="Its step in seconds, if it has no time.", rich_help_panel=_OF_HISTORY),
    ] = None,
    displacement_units: Annotated[str | None, typer.Option(rich_help_panel=_OF_HISTORY)] = None,
    force_units: Annotated[str | None, typer.Option(rich_help_panel=_OF_HISTORY)] = None,
    time: Annotated[str | None, typer.Option(metavar="COLUMN", rich_help_panel=_OF_HISTORY)] = None,
    displacement: Annotated[str | None, typer.Option(metavar="COLUMN", rich_help_panel=_OF_HISTORY)] = None,
    force: Annotated[str | None, typer.Option(metavar="COLUMN", rich_help_panel=_OF_HISTORY)] = None,
    as_json: AsJson = False,
) -> None:
    """Store the result of a test that ran on another system, and learn from it."""
    from ...campaign import Campaign, import_tests, read_history, record
    from ...study import load_study

    if table and (values or history or stopped or test):
        raise InputError("--import takes whole tests from its file; record any other test separately")
    announce_compiling()
    with Campaign(folder, load_study(study) if study else None) as campaign:
        if table:
            stored = import_tests(campaign, table, emulated=emulated)
        else:
            reading = {"dt": dt, "displacement_units": displacement_units, "force_units": force_units}
            reading |= {"time": time, "displacement": displacement, "force": force}
            measured = read_history(campaign.study, history, **reading) if history else None
            stored = [
                record(
                    campaign,
                    assignments(values),
                    test=test,
                    history=measured,
                    stopped=stopped,
                    emulated=emulated,
                )
            ]
        campaign.conclude()
    warn_of(campaign.knowledge.warnings)
    if as_json:
        print_json({"tests": [each.to_json() for each in stored]})
    else:
        typer.echo(
            "\n".join(test_line(each.to_json(), campaign.study.units) for each in stored)
            or "No test was new."
        )
