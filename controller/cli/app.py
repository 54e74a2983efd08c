"""The `hybridlab` command."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from ...substructures.errors import InputError
from . import commands
from .common import BAD_INPUT, say

_PANELS = {
    "Start": ["demo", "init", "motion"],
    "Test": ["check", "test", "run", "sweep"],
    "Results": ["status", "report", "watch", "predict", "export", "amend"],
    "Other systems": ["next", "record", "calibrate", "opensees", "emulate", "site"],
}


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"hybridlab {version('hybridlab')}")
        raise typer.Exit


def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Hybrid simulation that picks its own next test.

    Exit status: 0 done, 2 bad input, 3 a test was stopped.
    """


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_about,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
    )
    for panel, names in _PANELS.items():
        for name in names:
            app.command(name, rich_help_panel=panel)(import_module(f"{commands.__name__}.{name}").command)
    return app


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("Warning: " if record.levelno >= logging.WARNING else "") + self.format(record))


def main() -> None:
    # Searching the libraries' objects for garbage, as they load and again at exit, took a fifth of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if sys.platform == "win32":
        # The pause key must not end a campaign between two movements, or a site.
        signal.signal(signal.SIGBREAK, signal.SIG_IGN)
        # Redirected output would otherwise be in a code page that lacks most letters.
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    run_command(sys.argv[1:])


def run_command(arguments: list[str]) -> None:
    log = logging.getLogger("hybridlab")
    log.setLevel(logging.INFO)
    log.handlers, log.propagate = [_Notices()], False
    try:
        build_app()(arguments, prog_name="hybridlab")
    except InputError as error:
        say(f"Error: {error}")
        sys.exit(BAD_INPUT)
    except OSError as error:
        say(
            f"Error: {os.fsdecode(error.filename)}: {error.strerror}"
            if isinstance(error.filename, str | bytes | os.PathLike)
            else f"Error: {error}"
        )
        sys.exit(BAD_INPUT)
