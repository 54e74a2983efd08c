"""Runs a campaign at the terminal, for `run` and `demo`."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import typer

from ..campaign import Campaign, read_status, run_campaign
from ..store import TestRecord
from ..study import load_study
from .common import STOPPED, SURROGATES, announce_compiling, print_json, progress_bar, say
from .summary import status_text, test_line


def run_and_report(
    study: Path, out: Path, rigs: Sequence[Path], *, watch: bool, as_json: bool, **options: Any
) -> None:
    announce_compiling(SURROGATES)
    loaded = load_study(study).with_tests(options.pop("tests", None))
    with ExitStack() as shown:
        # A bar would draw over a physical rig's questions.
        advance = None if rigs else shown.enter_context(progress_bar("Tests", loaded.campaign.tests))

        def on_start(campaign: Campaign) -> None:
            done = sum(test.counts and not test.pending for test in campaign.tests)
            if done:
                say(f"Resuming after {done} tests.")
            if ending := campaign.status()["ending"]:
                say(f"The last run ended early: {ending}")
            if advance:
                advance(done)
            if watch:
                from ..watch import serving

                say(f"Watch it at {shown.enter_context(serving(out))}")

        def on_result(test: TestRecord) -> None:
            say(test_line(test.to_json(), loaded.units))
            if advance:
                advance(test.counts)

        try:
            outcome = run_campaign(loaded, out, rigs, on_start=on_start, on_result=on_result, **options)
        except KeyboardInterrupt:
            say("\nInterrupted. Every finished test is kept, and the same command resumes.")
            raise
    from ..report import write_report

    report, status = write_report(out).resolve(), read_status(out)
    if as_json:
        print_json(status | {"report": str(report)})
    else:
        typer.echo(f"{status_text(status)}\n\n{report}")
    if not outcome.clean:
        raise typer.Exit(STOPPED)
