"""hybridlab sweep"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ....substructures.errors import InputError
from ..common import PointsFile, Scheduler, StudyFile, announce_compiling, progress_bar, say


def command(
    study: StudyFile,
    points: PointsFile,
    rig: Annotated[Path | None, typer.Option(help="Take the emulators from this rig file.")] = None,
    scheduler: Scheduler = None,
) -> None:
    """Print CSV, in SI: the points, then each response, from emulated tests. Opens no driver."""
    import numpy as np

    from ....substructures.files.columns import read_columns
    from ....substructures.files.writing import write_csv
    from ...simulation import sweep
    from ...study import load_study

    announce_compiling()
    loaded = load_study(study)
    if not loaded.parameters:
        raise InputError(f"{study}: there are no [parameters] to sweep; run one `test`")
    if rig:
        from ...rig import load_rig

        loaded = loaded.with_emulators(load_rig(rig).emulators_for(loaded))
    columns = read_columns(points, {name: each.unit for name, each in loaded.parameters.items()})
    with progress_bar("Emulated tests", len(next(iter(columns.values())))) as advance:
        responses = sweep(loaded, columns, scheduler=scheduler, progress=advance)
    if diverged := int(np.isnan(list(responses.values())).any(axis=0).sum()):
        say(f"Warning: {diverged} tests diverged, and their cells are empty; shorten integration.dt.")
    write_csv(sys.stdout, columns | responses)
