"""hybridlab check"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ....substructures.errors import InputError
from ..common import AsJson, Settings, StudyFile, announce_compiling, assignments, print_json, printable


def command(
    study: StudyFile,
    rig: Annotated[
        Path | None, typer.Option(help="The rig file, whose limits and devices are checked.")
    ] = None,
    values: Settings = None,
    offline: Annotated[bool, typer.Option("--offline", help="Do not contact the devices.")] = False,
    as_json: AsJson = False,
) -> None:
    """Validate, and predict stroke, velocity, force and stability against the limits. Moves nothing."""
    from ...loop import check, survey
    from ...results import TestRequest
    from ...rig import Rig, load_rig
    from ...study import load_study

    announce_compiling()
    loaded = load_study(study)
    lab = load_rig(rig, loaded) if rig else Rig.emulated(loaded)
    test = check(loaded, lab, TestRequest(loaded.point(assignments(values))), offline)
    unsurveyable = loaded.opensees and (test.problems or not loaded.opensees.script)
    campaign = None if unsurveyable else survey(loaded, lab, test)
    if as_json:
        print_json(asdict(test) | {"passed": test.passed, "campaign": campaign and asdict(campaign)})
    else:
        typer.echo(printable(f"{test}\n{campaign}" if campaign else str(test)))
    if not test.passed:
        remedy = ["scale the motion or the specimen down, or trim the motion"] * bool(test.exceeded)
        raise InputError(f"{rig or study}: {'; '.join([*test.problems, *map(str, test.exceeded), *remedy])}")
