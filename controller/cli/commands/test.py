"""hybridlab test"""

from pathlib import Path
from typing import Annotated

import typer

from ..common import Arm, AsJson, StudyFile, announce_compiling, assignments
from ..testing import show_test


def command(
    study: StudyFile,
    rig: Annotated[Path | None, typer.Option(help="The rig file. Without one, nothing can move.")] = None,
    values: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="A parameter; the others take their median."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the test here. A physical one is always kept.")
    ] = None,
    arm: Arm = False,
    as_json: AsJson = False,
) -> None:
    """Run one test."""
    from ...campaign import run_test
    from ...study import load_study

    announce_compiling()
    loaded = load_study(study)
    result, folder = run_test(loaded, assignments(values), rig, out=out, arm=arm)
    show_test(result, folder, loaded.units, as_json)
