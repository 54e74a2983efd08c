"""Keeps a campaign's stations busy: ask, run, tell and learn."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field

from ...substructures.errors import InputError
from ..results import OutcomeUnknown, Station, StationUnavailable, TestResult
from ..store import Event, TestRecord
from .campaign import Campaign
from .recording import ELSEWHERE

log = logging.getLogger(__name__)

# One of several stations waits for the newest results to be learnt for this share of a test, or these seconds.
_PATIENCE, _LEAST_PATIENCE = 0.04, 2.0


@dataclass
class Outcome:
    """What one call of `run_on` did."""

    finished: list[TestRecord] = field(default_factory=list)
    interruptions: list[str] = field(default_factory=list)
    """Why a station, or the whole campaign, ended early."""

    @property
    def clean(self) -> bool:
        return not self.interruptions and all(test.status == "completed" for test in self.finished)


async def run_on(
    campaign: Campaign,
    stations: Sequence[Station],
    *,
    authorise: Callable[[Sequence[Station]], Awaitable[None]] | None = None,
    only: TestRecord | None = None,
    on_result: Callable[[TestRecord], None] | None = None,
) -> Outcome:
    """Run the campaign's planned number of tests, or `only` one."""
    if len({station.name for station in stations}) < len(stations):
        raise InputError("two rigs name the same station; give each site once")
    run = _Run(campaign, only, on_result, several=len(stations) > 1)
    async with AsyncExitStack() as opened:
        attempts = await asyncio.gather(*(run.open(opened, station) for station in stations))
        reached = [station for station in attempts if station is not None]
        for station in reached:
            campaign.require_kind(station.physical)
        if len({station.physical for station in reached}) > 1:
            raise InputError(
                "some of the stations are physical and some emulated; a campaign is one or the other"
            )
        if authorise:
            await authorise(reached)
        await run.keep_busy(reached)
    if run.outcome.interruptions and not run.began:
        raise InputError("; ".join(run.outcome.interruptions))
    for test in campaign.tests:
        if test.status == "started":
            run.interrupt(
                f"test {test.number} has no result from {test.station}; resume with that station, or withdraw it"
            )
    if run.began:
        campaign.folder.write(Event("ended", None, {"reason": "; ".join(run.outcome.interruptions)}))
    return run.outcome


class _Run:
    def __init__(
        self,
        campaign: Campaign,
        only: TestRecord | None,
        on_result: Callable[[TestRecord], None] | None,
        several: bool,
    ) -> None:
        self._several = several
        self._campaign, self._only, self._on_result = campaign, only, on_result
        self._claimed: set[int] = set()
        self._learning: asyncio.Task[None] | None = None
        self._learnt = asyncio.Condition()
        self._paused = self.began = False
        self.outcome = Outcome()

    def interrupt(self, reason: str) -> None:
        self.outcome.interruptions.append(reason)
        if self._several:
            log.warning(reason)

    async def open(self, opened: AsyncExitStack, station: Station) -> Station | None:
        try:
            return await opened.enter_async_context(station)
        except StationUnavailable as error:
            self.interrupt(f"{station.name}: {error}")
            return None

    async def keep_busy(self, stations: Sequence[Station]) -> None:
        workers = [asyncio.create_task(self._serve(station)) for station in stations]
        try:
            await asyncio.gather(*workers)
            await self._catch_up(None)
        finally:
            unfinished = [*workers, *([self._learning] if self._learning else [])]
            for task in unfinished:
                task.cancel()
            await asyncio.gather(*unfinished, return_exceptions=True)

    async def _serve(self, station: Station) -> None:
        test, lasted, clock = None, 0.0, asyncio.get_running_loop().time
        try:
            for test in self._campaign.tests:
                if test.status == "started" and test.belongs_to(station):
                    await self._recover(station, test)
            while True:
                await self._catch_up(max(_PATIENCE * lasted, _LEAST_PATIENCE) if self._several else None)
                if self._paused or (test := self._claim(station)) is None:
                    return
                began = clock()
                if not await self._perform(station, test):
                    return
                lasted = clock() - began
        except (StationUnavailable, OutcomeUnknown, InputError) as error:
            # One station's trouble must not cut off the tests that are under way at the others.
            if isinstance(error, InputError) and not self._several:
                raise
            if test is not None and test.status == "proposed":
                self._claimed.discard(test.number)
                if self._several and test.station:
                    self._campaign.skip(test.number, f"{station.name} could not take it")
            self.interrupt(f"{station.name}: {error}")

    async def _recover(self, station: Station, test: TestRecord) -> None:
        result = await station.recover(self._campaign.request(test, station))
        if result is None and not station.physical:
            await self._perform(station, test)
            return
        if result is None and test.memory not in ("", station.memory):
            raise OutcomeUnknown(
                f"test {test.number} was begun with another folder, so nothing here knows its outcome; "
                "start the site with that --folder, or withdraw the test"
            )
        lost = TestResult(
            "stopped",
            test.parameters,
            reason="cut off by a crash",
            emulated=bool(self._campaign.folder.emulated),
            site=station.name,
        )
        self._store(station, test, result or lost)

    def _claim(self, station: Station) -> TestRecord | None:
        campaign = self._campaign
        free = [
            each for each in campaign.tests if each.status == "proposed" and each.number not in self._claimed
        ]
        if self._only:
            test = self._only if self._only in free else None
        else:
            names = {station.name} | {each.station for each in campaign.tests if each.belongs_to(station)}
            own = next((each for each in free if each.station in names), None)
            anyones = next((each for each in free if not each.station), None)
            test = own or self._induction(station) or anyones or campaign.plan()
        self._claimed.add(test.number if test else 0)
        return test

    def _induction(self, station: Station) -> TestRecord | None:
        """What a station must run before it takes ordinary tests."""
        campaign = self._campaign
        taken = [each for each in campaign.tests if each.status != "proposed" or each.number in self._claimed]
        if (
            not campaign.study.parameters
            or sum(each.counts for each in taken) >= campaign.study.campaign.tests
        ):
            return None
        own = [each for each in campaign.tests if each.station == station.name]
        shaken = any(each.proves_the_rig for each in own)
        if station.physical and campaign.study.campaign.shakedown and not shaken:
            return campaign.propose(campaign.planner.shakedown(station.name))
        others = {each.station for each in campaign.tests if each.sound} - {station.name, ELSEWHERE}
        if not (self._several or others):
            return None
        common = campaign.planner.common(station.name)
        if any(each.counts and each.parameters == common["parameters"] for each in own):
            return None
        return campaign.propose(common)

    async def _perform(self, station: Station, test: TestRecord) -> bool:
        """Whether the station may go on."""
        request = self._campaign.request(test, station)
        result = await station.prepare(request)
        if result is None and self._paused:
            return False
        if test.status == "proposed":
            self._campaign.start(
                test.number, station.name, station.physical, station.emulated, station.memory
            )
        self.began = True
        result = result or await station.run(request)
        self._store(station, test, result)
        if result.pause:
            self.interrupt(f"{station.name}: paused after test {test.number}: {result.pause}")
        elif result.status == "stopped" and (not result.out_of_range or test.purpose == "shakedown"):
            self.interrupt(f"{station.name}: test {test.number} was stopped: {result.reason}")
        else:
            return True
        return False

    def _store(self, station: Station, test: TestRecord, result: TestResult) -> None:
        self.began = True
        self.outcome.finished.append(self._campaign.tell(test.number, result))
        station.discard(self._campaign.request(test, station))
        if self._on_result:
            self._on_result(test)

    async def _catch_up(self, patience: float | None) -> None:
        """Wait until the results so far are learnt. Results that arrive during a round share the next one."""
        campaign, wanted = self._campaign, self._campaign.folder.revision
        if campaign.knowledge.revision == wanted:
            return
        if self._learning is None or self._learning.done():
            self._learning = asyncio.create_task(self._learn())
        learning = self._learning
        async with self._learnt:
            waiting = self._learnt.wait_for(lambda: campaign.knowledge.revision >= wanted or learning.done())
            try:
                await asyncio.wait_for(waiting, patience)
            except TimeoutError:
                return
        if learning.done():
            learning.result()

    async def _learn(self) -> None:
        campaign = self._campaign
        while campaign.knowledge.revision != campaign.folder.revision:
            known = campaign.knowledge.tests
            try:
                learnt = await asyncio.to_thread(
                    campaign.study_results, campaign.tests_to_learn(), campaign.folder.revision
                )
                campaign.adopt_knowledge(learnt)
            finally:
                async with self._learnt:
                    self._learnt.notify_all()
            if learnt.tests != known:
                self._heed_surprises()

    def _heed_surprises(self) -> None:
        for name, twin in self._campaign.knowledge.twins.items():
            if twin.get("surprise") and self._campaign.folder.physical:
                self._paused = True
                self.interrupt(
                    f"paused: the twin of '{name}' could not have predicted the last test; inspect the specimen"
                )
