"""What the live page shows, worked out again only when the folder has changed."""

import threading
import time
from pathlib import Path

from ..report.blocks import Banner, Block, Charts, Findings, Section, Text
from ..report.page import render_sections
from ..report.sections.accuracy import convergence
from ..report.sections.answer import headline
from ..report.sections.posterior import summary_table, tightening
from ..report.sections.surface import surface
from ..report.sections.tests import leaf, results
from ..report.subject import Subject
from ..report.trust import Finding, findings
from ..report.wording import progress
from ..store.folder import LEDGER, Folder
from .following import Follower
from .running import running
from .sites import sites
from .snapshot import Snapshot

_LATEST_TESTS = 10
_POINTS = 1500
_COARSEST_FILE_TIME = 2.0


class LiveView:
    """Two parts that are fetched apart, so that slow surfaces never hold up the running test."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._follower = folder, Follower(folder / "journals")
        self._reading, self._following, self._drawing = (threading.Lock() for _ in range(3))
        self._stamp: object = None
        self._last_test: tuple[Subject, Section] | None = None
        self._campaign: tuple[Subject, str] | None = None

    def now(self) -> str:
        subject = self._latest()
        with self._following:
            movement = self._follower.latest()
            test = subject.folder.tests.get(movement.notes["number"]) if movement else None
            shown = running(subject, movement) if movement and test and test.pending else self._last(subject)
        return render_sections([_state(subject), shown, sites(self._folder)])

    def campaign(self) -> str:
        subject = self._latest()
        with self._drawing:
            if self._campaign is None or self._campaign[0] is not subject:
                sections = [
                    _answer(subject),
                    surface(subject, live=True),
                    _learning(subject),
                    _tests(subject),
                ]
                self._campaign = subject, render_sections(sections)
            return self._campaign[1]

    def _latest(self) -> Subject:
        with self._reading:
            changed = (self._folder / LEDGER).stat().st_mtime
            # Two writes can share one time, so a ledger that was fresh when it was read is read once more.
            stamp = changed, abs(time.time() - changed) > _COARSEST_FILE_TIME
            if stamp != self._stamp:
                self._subject, self._stamp = (
                    Subject(Folder(self._folder, Snapshot(self._folder / LEDGER))),
                    stamp,
                )
            return self._subject

    def _last(self, subject: Subject) -> Section:
        """Emulated and remote tests have no journal here, and are seen once they end."""
        if self._last_test is None or self._last_test[0] is not subject:
            ended = [event.test for event in subject.folder.events if event.kind in ("completed", "stopped")]
            blocks = leaf(subject, subject.folder.tests[ended[-1]], _POINTS) if ended and ended[-1] else []
            self._last_test = subject, subject.section("test", "Last test", blocks)
        return self._last_test[1]


def _state(subject: Subject) -> Section:
    blocks: list[Block] = [Text(progress(subject.status), quiet=True)]
    blocks += [Banner()] * subject.emulated
    if ending := subject.status["ending"]:
        blocks.append(Findings([Finding("poor", "Ended early", ending)]))
    return Section("state", "", blocks)


def _answer(subject: Subject) -> Section:
    """Estimates are worked out when a run ends."""
    ready = subject.status["up_to_date"] and subject.estimates
    return subject.section("answer", "The answer", list(headline(subject)) if ready else [])


def _learning(subject: Subject) -> Section:
    charts = [each for each in (convergence(subject), *tightening(subject, 5)) if each]
    found = [
        each
        for each in findings(subject.status, subject.units)
        if each.topic not in ("Campaign", "Estimates")
    ]
    blocks: list[Block] = [Charts(charts, columns=3)] if charts else []
    blocks += [summary_table(subject)] if subject.status["posterior"] else []
    blocks += [Findings(found)] if found else []
    return subject.section("learning", "Learning", blocks)


def _tests(subject: Subject) -> Section:
    latest = list(subject.folder.tests.values())[: -_LATEST_TESTS - 1 : -1]
    return subject.section("tests", "Latest tests", list(results(subject, latest)) if latest else [])
