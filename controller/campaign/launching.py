"""What `hybridlab run` and `hybridlab test` do, for scripts and notebooks too."""

import logging
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from ...substructures.errors import InputError
from ..blocking import block_on
from ..loop.numerical import SideFactory
from ..results import StationUnavailable, TestRequest, TestResult
from ..simulation.sweeping import cluster_client
from ..store import TestRecord
from ..study import Study, load_study
from .campaign import Campaign
from .running import Outcome, run_on
from .stations import Lab

log = logging.getLogger(__name__)


def run_campaign(
    study: Study | str | Path,
    out: str | Path,
    rigs: Sequence[str | Path] = (),
    *,
    tests: int | None = None,
    seed: int | None = None,
    arm: bool = False,
    sites: int = 0,
    scheduler: str | None = None,
    on_start: Callable[[Campaign], Any] | None = None,
    on_result: Callable[[TestRecord], None] | None = None,
) -> Outcome:
    """Start or resume the campaign in `out`. Without a rig it is a dry run, on `sites` emulated sites if any.

    The twin's batches of emulated tests run on the Dask `scheduler`, if one is given.
    """
    lab = Lab(_loaded(study).with_tests(tests), rigs, arm=arm, sites=sites)
    if not lab.study.parameters:
        raise InputError("the study has no [parameters], so there is nothing to explore; run one `test`")

    if scheduler:
        cluster_client(scheduler).close()

    async def run(campaign: Campaign) -> Outcome:
        async with lab.stations(campaign.folder, _runs_left(campaign)) as stations:
            return await run_on(campaign, stations, authorise=lab.authorise, on_result=on_result)

    with Campaign(out, lab.study, seed, scheduler=scheduler, physical=lab.physical) as campaign:
        if on_start:
            on_start(campaign)
        outcome = block_on(run(campaign))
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
        return block_on(_unstored(lab, TestRequest(point))), None

    async def run(campaign: Campaign, test: TestRecord) -> Outcome:
        async with lab.stations(campaign.folder, 1) as stations:
            return await run_on(campaign, stations, authorise=lab.authorise, only=test)

    folder = out or Path("runs", f"test-{datetime.now():%Y%m%d-%H%M%S}")
    with Campaign(folder, lab.study, physical=lab.physical) as campaign:
        test = campaign.add(point, once=True)
        try:
            outcome = block_on(run(campaign, test))
        finally:
            campaign.skip_abandoned()
        for earlier in outcome.finished:
            if earlier is not test:
                log.warning(f"Test {earlier.number} had been cut off, and is now stored as {earlier.status}.")
        if test.result is None:
            raise InputError(f"test {test.number} gave no result: {'; '.join(outcome.interruptions)}")
        campaign.conclude()
    test.result.history = test.history
    return test.result, campaign.folder.path


def _runs_left(campaign: Campaign) -> int:
    """What one arming should cover. A repeat is run even if the campaign has all its tests."""
    settings, tests = campaign.study.campaign, campaign.tests
    done = sum(each.counts and each.status != "proposed" for each in tests)
    waiting = [each.purpose for each in tests if each.status == "proposed"]
    shaken = any(each.proves_the_rig for each in tests)
    shakedowns = waiting.count("shakedown")
    needs_shakedown = bool(settings.shakedown) and not shaken
    return max(settings.tests - done, len(waiting) - shakedowns) + max(shakedowns, needs_shakedown)


async def _unstored(lab: Lab, request: TestRequest) -> TestResult:
    try:
        async with lab.stations(None, 1) as (station,), station:
            return await station.prepare(request) or await station.run(request)
    except StationUnavailable as error:
        raise InputError(str(error)) from None


def _loaded(study: Study | str | Path) -> Study:
    return study if isinstance(study, Study) else load_study(study)
