"""Shows one test's result at the terminal."""

from collections.abc import Mapping
from pathlib import Path

import typer

from ..results import TestResult
from .common import STOPPED, print_json, printable
from .summary import show, show_all


def show_test(result: TestResult, folder: Path | None, units: Mapping[str, str], as_json: bool) -> None:
    """Ends the command with its own exit status if the test was stopped."""
    if as_json:
        facts = {key: value for key, value in result.to_json().items() if key != "carried"}
        print_json(facts | {"folder": folder and str(folder.resolve())})
    else:
        kind = "EMULATED" if result.emulated else "Physical"
        bound = "at least " * (result.status == "stopped")
        lines = [f"{kind} test {result.status}{result.reason and ': '}{result.reason}"]
        lines += [f"at {show_all(result.parameters, units)}"] if result.parameters else []
        lines += [f"  {name}: {bound}{show(value, units[name])}" for name, value in result.responses.items()]
        lines += [f"{result.timing['steps']} steps, {result.timing['missed']} missed deadlines"]
        lines += [f"Warning: {text}" for text in (*result.flags, result.pause) if text]
        typer.echo(printable("\n".join(lines + ([str(folder.resolve())] if folder else []))))
    if result.status == "stopped":
        raise typer.Exit(STOPPED)
