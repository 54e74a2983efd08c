"""hybridlab opensees"""

from typing import Annotated

import typer

from ..common import (
    Arm,
    AsJson,
    RigFile,
    Settings,
    StudyFile,
    TestFolder,
    announce_compiling,
    assignments,
    say,
)
from ..testing import show_test


def command(
    study: StudyFile,
    rig: RigFile = None,
    ports: Annotated[
        list[int] | None,
        typer.Option(
            "--port",
            min=0,
            max=65535,
            help="Once for each specimen, in the study's order. Default: 8090, 8091, ...",
        ),
    ] = None,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Whoever can reach it can command the rig.")
    ] = "127.0.0.1",
    values: Settings = None,
    out: TestFolder = None,
    arm: Arm = False,
    as_json: AsJson = False,
) -> None:
    """Run one test for an OpenSees model that you start yourself, through its `genericClient` elements."""
    from ...opensees.serving import serve_opensees
    from ...study import load_study

    announce_compiling()
    loaded = load_study(study)
    result, folder = serve_opensees(
        loaded, assignments(values), rig, ports=ports, host=host, out=out, arm=arm, on_ready=say
    )
    show_test(result, folder, loaded.units, as_json)
