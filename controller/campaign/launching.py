"""What `hybridlab run` and `hybridlab test` do, for scripts and notebooks too."""

import asyncio
from collections.abc import Callable, Coroutine, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

from ...substructures.errors import InputError
from ..loop.numerical import SideFactory
from ..results import StationUnavailable, TestRequest, TestResult
from ..store import TestRecord
from ..study import Study, load_study
from .campaign import Campaign
from .running import Outcome, run_on
from .stations import Lab

Result = TypeVar("Result")


def run_campaign(
    study: Study | str | Path,
    out: str | Path,
    rigs: Sequence[str | Path] = (),
    *,
    tests: int | None = None,
    seed: int | None = None,
    arm: bool = False,
    sites: int = 0,
    on_start: Callable[[Campaign], Any] | None = None,
    on_result: Callable[[TestRecord], None] | None = None,
) -> Outcome:
    """Start or resume the campaign in `out`. Without a rig it is a dry run, on `sites` emulated sites if any."""
    lab = Lab(_loaded(study).with_tests(tests), rigs, arm=arm, sites=sites)
    if not lab.study.parameters:
        raise InputError("the study has no [parameters], so there is nothing to explore; run one `test`")

    async def run(campaign: Campaign) -> Outcome:
        remaining = lab.study.campaign.tests - sum(
            each.counts and not each.pending for each in campaign.tests
        )
        remaining += bool(lab.study.campaign.shakedown) and not any(
            each.status == "completed" for each in campaign.tests
        )
        async with lab.stations(campaign.folder.path, remaining) as stations:
            return await run_on(campaign, stations, authorise=lab.authorise, on_result=on_result)

    with Campaign(out, lab.study, seed) as campaign:
        if lab.physical is not None:
            campaign.require_kind(lab.physical)
        if on_start:
            on_start(campaign)
        outcome = _block_on(run(campaign))
        campaign.conclude()
    return outcome


def run_test(
    study: Study | str | Path,
    parameters: Mapping[str, float | str] | None = None,
    rig: str | Path | None = None,
    *,
    out: str | Path | None = None,
    arm: bool = False,
    side_factory: SideFactory | None = None,
) -> tuple[TestResult, Path | None]:
    """One test, and the folder that keeps it. Without `out` only a dry run goes unstored."""
    lab = Lab(_loaded(study), [rig] if rig else [], arm=arm, side_factory=side_factory)
    point = lab.study.point(parameters)
    lab.require_possible(point)
    if out is None and not lab.live:
        return _block_on(_unstored(lab, TestRequest(point))), None

    async def run(campaign: Campaign, test: TestRecord) -> None:
        async with lab.stations(campaign.folder.path, 1) as stations:
            await run_on(campaign, stations, authorise=lab.authorise, only=test)

    with Campaign(out or Path("runs", f"test-{datetime.now():%Y%m%d-%H%M%S}"), lab.study) as campaign:
        test = campaign.add(point)
        try:
            _block_on(run(campaign, test))
        finally:
            # Left as proposed, it would be run by the next `run` without anyone having asked.
            if test.status == "proposed":
                campaign.skip(test.number, "it could not be started")
        if test.result is None:
            raise InputError(
                f"test {test.number} gave no result; `hybridlab status {campaign.folder.path}` says why"
            )
        campaign.conclude()
    test.result.history = test.history
    return test.result, campaign.folder.path


async def _unstored(lab: Lab, request: TestRequest) -> TestResult:
    try:
        async with lab.stations(None, 1) as (station,), station:
            return await station.prepare(request) or await station.run(request)
    except StationUnavailable as error:
        raise InputError(str(error)) from None


def _loaded(study: Study | str | Path) -> Study:
    return study if isinstance(study, Study) else load_study(study)


def _block_on(coroutine: Coroutine[Any, Any, Result]) -> Result:
    if _loop_is_running():
        return _beside_a_running_loop(coroutine)
    # MQTT needs the selector loop, which is not the default on Windows.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        return runner.run(coroutine)


def _loop_is_running() -> bool:
    try:
        return asyncio.get_running_loop().is_running()
    except RuntimeError:
        return False


def _beside_a_running_loop(coroutine: Coroutine[Any, Any, Result]) -> Result:
    """A notebook's thread has a loop already. Its interrupt must still stop the test."""
    loop = asyncio.SelectorEventLoop()
    task = loop.create_task(coroutine)
    with closing(loop), ThreadPoolExecutor(1) as thread:
        running = thread.submit(loop.run_until_complete, task)
        try:
            return running.result()
        except KeyboardInterrupt:
            loop.call_soon_threadsafe(task.cancel)
            raise
