"""hybridlab run"""

from pathlib import Path
from typing import Annotated

import typer

from ..common import Arm, AsJson, Scheduler, Seed, StudyFile, Tests


def command(
    study: StudyFile,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The campaign's folder.", show_default=False)],
    rig: Annotated[
        list[Path] | None, typer.Option(help="A rig file; one for each site. Without one, nothing can move.")
    ] = None,
    tests: Tests = None,
    seed: Seed = None,
    arm: Arm = False,
    sites: Annotated[
        int, typer.Option(min=0, max=64, help="Dry-run on this many emulated remote sites.")
    ] = 0,
    scheduler: Scheduler = None,
    watch: Annotated[bool, typer.Option("--watch", help="Serve the live page while it runs.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run a campaign, or resume the one that DIR holds. The last line is the path of its report."""
    from ..campaigning import run_and_report

    run_and_report(
        study,
        out,
        rig or [],
        watch=watch,
        as_json=as_json,
        tests=tests,
        seed=seed,
        arm=arm,
        sites=sites,
        scheduler=scheduler,
    )
