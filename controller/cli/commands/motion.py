"""hybridlab motion"""

from pathlib import Path
from typing import Annotated

import typer

from ....substructures.errors import InputError
from ....substructures.files import GRAVITY, to_si
from ....substructures.files.text import blaming
from ..common import AsJson, print_json


def command(
    file: Annotated[
        Path, typer.Argument(help="The record: AT2, K-NET, ESM, CSMIP, SMC, COSMOS, text or MATLAB.")
    ],
    dt: Annotated[
        str | None, typer.Option(help='The time step, if the file has none: 0.02 or "20 ms".')
    ] = None,
    units: Annotated[
        str | None, typer.Option(help="The units, if the file states none: g, m/s2, cm/s2.")
    ] = None,
    channel: Annotated[
        str | None, typer.Option(help="Which of several channels: its name or number.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the record and its spectrum in this HTML file.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show what a ground-motion record holds."""
    from ....substructures.motions import read_motion

    if plot and plot.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--plot writes a web page, so its name must end in .html, unlike {plot}.")
    with blaming("--dt"):
        step = None if dt is None else to_si(dt, "s")
    motion = read_motion(file, step, units, channel)
    facts = {
        "description": motion.description,
        "npts": motion.acceleration.size,
        "dt": motion.dt,
        "duration": motion.duration,
        "pga": motion.pga,
        "pga_time": motion.pga_time,
        "arias": motion.arias,
        "significant_duration": motion.significant_duration,
    }
    if plot:
        from ...report.motion import plot_motion

        plot_motion(motion, plot)
        facts["plot"] = str(plot.resolve())
    if as_json:
        print_json(facts)
        return
    typer.echo(
        f"{motion.description}\n"
        f"Samples          {motion.acceleration.size}, {motion.dt:g} s apart ({motion.duration:g} s)\n"
        f"PGA              {motion.pga / GRAVITY:.4g} g ({motion.pga:.4g} m/s2) at {motion.pga_time:g} s\n"
        f"Arias intensity  {motion.arias:.4g} m/s, from 5% to 95% in {motion.significant_duration:.3g} s"
    )
    if plot:
        typer.echo(plot.resolve())
