"""hybridlab calibrate"""

import os
from pathlib import Path
from typing import Annotated

import typer

from ....substructures.errors import InputError
from ....substructures.files import to_si
from ....substructures.files.text import blaming
from ..common import AsJson, announce_compiling, print_json, printable

_COLUMN = "Its column's name, or number from 1, where the file leaves a doubt."


def command(
    record: Annotated[
        Path, typer.Argument(metavar="RECORD", help="Displacements and forces: CSV, text, MATLAB or JSON.")
    ],
    force_file: Annotated[
        Path | None, typer.Argument(metavar="[FORCES]", help="The forces, if they have a file of their own.")
    ] = None,
    law: Annotated[
        str | None,
        typer.Option(
            help="auto (the default), bouc-wen, degrading-bouc-wen, pinching-bouc-wen, peak-oriented, "
            "bilinear, friction, iwan, sc-vd, damper, elastic, or a sum such as bilinear+damper."
        ),
    ] = None,
    priors: Annotated[
        Path | None, typer.Option(help="In place of --law: a TOML file with a twin, as a study states it.")
    ] = None,
    displacement: Annotated[str | None, typer.Option(help=_COLUMN)] = None,
    force: Annotated[str | None, typer.Option(help=_COLUMN)] = None,
    time: Annotated[str | None, typer.Option(help=_COLUMN)] = None,
    displacement_units: Annotated[str | None, typer.Option(help="If the file states none: mm, in.")] = None,
    force_units: Annotated[str | None, typer.Option(help="If the file states none: kN, kip.")] = None,
    dt: Annotated[str | None, typer.Option(help='The time step, if the file has none: "2 ms".')] = None,
    unitless: Annotated[bool, typer.Option("--unitless", help="Keep the file's own numbers.")] = False,
    zero: Annotated[bool, typer.Option("--zero", help="Take the first sample as the origin.")] = False,
    flip: Annotated[bool, typer.Option("--flip", help="Reverse the sign of the force.")] = False,
    plot: Annotated[
        Path | None, typer.Option(help="The page to write. Default: RECORD's name + .calibration.html, here.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Calibrate a law on a measured force-displacement record, and print a twin to paste into a study."""
    page = _writable_page(plot or Path(f"{record.stem}.calibration.html"))
    if law and priors:
        raise InputError("--priors names the law as well. Give either --law or --priors.")
    with blaming("--dt"):
        step = None if dt is None else to_si(dt, "s")

    from ...calibration import calibrate, read_force_record, read_priors
    from ...calibration.wording import as_toml

    measured = read_force_record(
        record,
        force_file,
        displacement=displacement,
        force=force,
        time=time,
        displacement_units=displacement_units,
        force_units=force_units,
        dt=step,
        unitless=unitless,
    )
    chosen = read_priors(priors) if priors else law or "auto"
    announce_compiling()
    with blaming(record):
        calibration = calibrate(measured, chosen, zero=zero, flip=flip, seed=seed)
    calibration.plot(page, printable(record.name))
    if as_json:
        print_json(calibration.to_dict() | {"plot": str(page)})
    else:
        typer.echo(f"{as_toml(calibration)}\n# Loops: {' '.join(printable(str(page)).splitlines())}")


def _writable_page(path: Path) -> Path:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--plot writes a web page, so its name must end in .html, unlike {path}.")
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot write {path.resolve()}. Name a page in another folder with --plot.")
    return path.resolve()
