"""hybridlab test"""

from pathlib import Path
from typing import Annotated

import typer

from ..common import STOPPED, Arm, AsJson, StudyFile, announce_compiling, assignments, print_json, printable
from ..summary import show, show_all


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
    if as_json:
        facts = {key: value for key, value in result.to_json().items() if key != "carried"}
        print_json(facts | {"folder": folder and str(folder.resolve())})
    else:
        bound = "at least " if result.status == "stopped" else ""
        lines = [
            f"{'EMULATED' if result.emulated else 'Physical'} test {result.status}{result.reason and ': '}{result.reason}"
        ]
        lines += [f"at {show_all(result.parameters, loaded.units)}"] if result.parameters else []
        lines += [
            f"  {name}: {bound}{show(value, loaded.units[name])}" for name, value in result.responses.items()
        ]
        lines += [f"{result.timing['steps']} steps, {result.timing['missed']} missed deadlines"]
        lines += [f"Warning: {text}" for text in (*result.flags, result.pause) if text]
        typer.echo(printable("\n".join(lines + ([str(folder.resolve())] if folder else []))))
    if result.status == "stopped":
        raise typer.Exit(STOPPED)
