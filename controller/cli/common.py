"""Arguments and output that several commands share."""

import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from ...substructures.errors import InputError

BAD_INPUT, STOPPED = 2, 3
SURROGATES = "hybridlab.controller.surrogate"

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY", help="The study file.", show_default=False)]
CampaignFolder = Annotated[
    Path, typer.Argument(metavar="DIR", help="The campaign's folder.", show_default=False)
]
PointsFile = Annotated[
    Path, typer.Argument(metavar="POINTS.csv", help="A column for each parameter.", show_default=False)
]
RigFile = Annotated[Path | None, typer.Option(help="The rig file. Without one, nothing can move.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="A parameter; the others take their median."),
]
TestFolder = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Keep the test here. A physical one is always kept.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object, in SI units.")]
Arm = Annotated[bool, typer.Option("--arm", help="Arm the rig without asking. The actuator will move.")]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="A Dask scheduler for emulated tests. Default: all local cores."),
]
Seed = Annotated[int | None, typer.Option(min=0, help="In place of the study's seed.")]
Tests = Annotated[
    int | None, typer.Option(min=0, help="How many tests in all, in place of the study's number.")
]


def say(text: str) -> None:
    """To standard error, which is where everything but the result goes."""
    print(printable(text), file=sys.stderr, flush=True)


def warn_of(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(f"Warning: {warning}")


def printable(text: str) -> str:
    """Users' text cannot steer the terminal."""
    return "".join(each if each.isprintable() or each == "\n" else " " for each in text)


def print_json(value: Any) -> None:
    typer.echo(json.dumps(_finite(value), allow_nan=False))


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def assignments(written: list[str] | None) -> dict[str, str]:
    values = {}
    for each in written or []:
        name, sign, value = (part.strip() for part in each.rpartition("="))
        if not (name and sign and value):
            raise InputError(
                f"'{each}' is not NAME=VALUE; put a value with a unit in quotes, as in \"k1=400 kN/m\""
            )
        if name in values:
            raise InputError(f"'{name}' is given twice")
        values[name] = value
    return values


def announce_compiling(package: str = "hybridlab") -> None:
    """Say so if the kernels of this package, which the command has imported, must be compiled first."""
    from ...emulators.compiling import can_cache, is_first_use

    if not can_cache():
        say(
            "Compiling the numerical kernels, which takes up to a minute. No folder can be written to keep "
            "them for the next command; name one in the variable NUMBA_CACHE_DIR."
        )
    elif is_first_use(package):
        say("Compiling the numerical kernels. This happens once, and takes up to a minute.")


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """Redraws only when it is advanced: a thread that drew would disturb a real-time test."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, auto_refresh=False, redirect_stdout=False, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(title, total=total)
        yield lambda done: bar.update(task, advance=done, refresh=True)
