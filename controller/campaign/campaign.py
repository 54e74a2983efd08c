"""A campaign as ask and tell. Every change is on disk before the call returns."""

import logging
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from ...substructures.errors import InputError
from ..learning import Knowledge, Learner, conclude
from ..learning.learner import stage_seed
from ..results import Station, TestRequest, TestResult
from ..store import Event, Folder, TestRecord, read_status
from ..store.folder import LEDGER, locked
from ..store.records import Purpose
from ..study import Study
from ..twin import POOR_FIT
from . import opening
from .planning import Planner

log = logging.getLogger(__name__)


class Campaign:
    """Holds the folder against other writers until `close`, or the end of its `with` block.

    With a study it starts the folder, or resumes it if the physics is the same.
    With `physical` it refuses a campaign of the other kind, before it changes anything.
    """

    def __init__(
        self,
        path: str | Path,
        study: Study | None = None,
        seed: int | None = None,
        tests: int | None = None,
        scheduler: str | None = None,
        physical: bool | None = None,
    ) -> None:
        path = Path(path)
        if study is None:
            Folder(path)
        path.mkdir(parents=True, exist_ok=True)
        with ExitStack() as held:
            held.enter_context(locked(path))
            if study is not None and not (path / LEDGER).exists():
                opening.create(path, study, seed)
            self.folder = Folder(path)
            if physical is not None:
                self.require_kind(physical)
            self.study = (study or opening.stored_study(self.folder)).with_tests(tests)
            self._take_in_histories()
            self.skip_abandoned()
            opening.adopt(self.folder, self.study, seed)
            self.learner = Learner(self.study, self.folder.about["seed"], scheduler)
            self.planner, self.knowledge = Planner(self.learner), Knowledge.load(self.folder)
            if self.knowledge.tests != [test.number for test in self.tests_to_learn()]:
                # If learning failed last time, it gets another try.
                self.knowledge = replace(self.knowledge, revision=-1)
            self._held = held.pop_all()

    def close(self) -> None:
        self._held.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        self.close()

    @property
    def tests(self) -> list[TestRecord]:
        return list(self.folder.tests.values())

    def test(self, number: int) -> TestRecord:
        if number not in self.folder.tests:
            raise InputError(f"{self.folder.path} has no test {number}")
        return self.folder.tests[number]

    def status(self) -> dict[str, Any]:
        return read_status(self.folder)

    def require_kind(self, physical: bool, emulated: bool | None = None) -> None:
        """A physical rig is one that leads out of this process. Its device may still say that it is emulated."""
        if self.folder.physical is (not physical):
            kind, other = ("an emulated", "physical") if physical else ("a physical", "emulated")
            raise InputError(
                f"{self.folder.path} is {kind} campaign and takes no {other} tests; use a new folder"
            )
        if emulated is not None and self.folder.emulated is (not emulated):
            held, offered = ("a real", "an emulated") if emulated else ("an emulated", "a real")
            raise InputError(
                f"{self.folder.path} holds tests of {held} device, and this is {offered} one; use a new folder"
            )

    def ask(self) -> TestRecord | None:
        """The test to run next, the same one until it is told or skipped. None when the campaign is done."""
        self.learn()
        waiting = (each for each in self.tests if each.status == "proposed" and not each.station)
        return next(waiting, None) or self.plan()

    def plan(self) -> TestRecord | None:
        """One more test, from what is known now."""
        if not self.study.parameters:
            raise InputError("the study has no [parameters], so there is nothing to explore; run one `test`")
        proposal = self.planner.next(self.tests, self.knowledge)
        return None if proposal is None else self.propose(proposal)

    def propose(self, proposal: dict[str, Any]) -> TestRecord:
        number = len(self.folder.tests) + 1
        self.folder.write(Event("proposed", number, proposal))
        return self.test(number)

    def add(
        self, parameters: Mapping[str, float], purpose: Purpose = "manual", once: bool = False
    ) -> TestRecord:
        """A test at a point of the user's choice. With `once`, no later opening of the folder runs it."""
        point = np.array(list(self.study.point(parameters).values()))
        return self.propose(self.planner.proposal(point, purpose, self.knowledge) | {"once": once})

    def request(self, test: TestRecord, station: Station) -> TestRequest:
        earlier = (
            each.result.carried for each in reversed(self.tests) if each.result and each.belongs_to(station)
        )
        specimens = next(
            (each.result.specimens for each in self.tests if each.result and each.result.specimens), {}
        )
        return TestRequest(
            test.parameters,
            test.number,
            self.folder.about["id"],
            test.amplitude,
            twin={
                name: twin["laws"]
                for name, twin in self.knowledge.twins.items()
                if twin.get("error", 1.0) < POOR_FIT
            },
            carried=next((each for each in earlier if each), {}),
            seed=stage_seed(self.learner.seed, "test", test.number),
            emulated={
                name: bool(facts["emulated"]) for name, facts in specimens.items() if "emulated" in facts
            },
        )

    def start(self, number: int, station: str, physical: bool, emulated: bool, memory: str = "") -> None:
        """Written before anything moves."""
        self.require_kind(physical, emulated)
        where = {"station": station, "physical": physical, "emulated": emulated, "memory": memory}
        self.folder.write(Event("started", number, where))

    def tell(self, number: int, result: TestResult) -> TestRecord:
        test = self.test(number)
        if not test.pending:
            raise InputError(f"test {number} is already {test.status}; withdraw it, and record a new one")
        if test.status == "proposed":
            self.start(number, result.site, not result.emulated, result.emulated)
        self.folder.finish(number, result)
        return test

    def skip(self, number: int, reason: str) -> None:
        if self.test(number).status != "proposed":
            raise InputError(
                f"test {number} is {self.test(number).status}, so it cannot be skipped; withdraw it"
            )
        self.folder.write(Event("skipped", number, {"reason": reason}))

    def skip_abandoned(self) -> None:
        """Left as proposed, a single test would be run by the next campaign without anyone having asked."""
        for test in self.tests:
            if test.once and test.status == "proposed":
                self.skip(test.number, "it could not be started")

    def withdraw(self, number: int, reason: str) -> None:
        """Exclude a test from all learning. It stays in the folder."""
        test = self.test(number)
        if test.status in ("proposed", "skipped") or not reason.strip():
            raise InputError(
                f"test {number} is {test.status}; only a test that has run is withdrawn, with a reason"
            )
        if test.withdrawn:
            raise InputError(f"test {number} is already withdrawn: {test.withdrawn}")
        if test.pending:
            if any(self.folder.journals.glob(f"*-{number:04d}.journal")):
                raise InputError(
                    f"test {number} was cut off, and its history and its specimen's wear are not stored yet; "
                    "run the same command again without arming the rig, and then withdraw it"
                )
            emulated = bool(self.folder.emulated)
            lost = TestResult("stopped", test.parameters, reason="no result arrived", emulated=emulated)
            self.tell(number, lost)
        # The twin has learnt from that test, so it must start afresh.
        self.knowledge = Knowledge()
        self.folder.write(
            Event("withdrawn", number, {"reason": reason}), documents=self.knowledge.to_documents()
        )

    def repeat(self, number: int, reason: str) -> TestRecord:
        test = self.test(number)
        for each in self.tests:
            if each.pending and (each.parameters, each.amplitude) == (test.parameters, test.amplitude):
                raise InputError(f"test {each.number} is already waiting at these parameters")
        if test.purpose == "shakedown":
            again = self.propose(
                {key: getattr(test, key) for key in ("parameters", "purpose", "amplitude", "station")}
            )
        else:
            again = self.add(test.parameters, "repeat")
        self.annotate(again.number, f"repeats test {number}: {reason}")
        return again

    def annotate(self, number: int, note: str) -> None:
        self.folder.write(Event("annotated", self.test(number).number, {"note": note}))

    def learn(self) -> None:
        if self.knowledge.revision != self.folder.revision:
            self.adopt_knowledge(self.study_results(self.tests_to_learn(), self.folder.revision))

    def tests_to_learn(self) -> list[TestRecord]:
        return self.learner.learnable(self.tests)

    def study_results(self, tests: Collection[TestRecord], revision: int) -> Knowledge:
        """Changes nothing, so it may run in a thread. If it fails, the campaign goes on with what it knew."""
        known = self.knowledge
        if [test.number for test in tests] == known.tests:
            return replace(known, revision=revision)
        try:
            return self.learner.learn(list(tests), known, revision)
        except Exception as error:
            warning = f"Learning failed ({type(error).__name__}: {error}), so the figures leave out the latest tests."
            log.warning(warning, exc_info=log.isEnabledFor(logging.DEBUG))
            return replace(known, revision=revision, warnings=[warning])

    def adopt_knowledge(self, knowledge: Knowledge) -> None:
        events = []
        if knowledge.predictor is not None and knowledge.tests != self.knowledge.tests:
            posterior = {
                name: {key: each[key] for key in ("mean", "sd")} for name, each in knowledge.posterior.items()
            }
            data = {"tests": len(knowledge.tests), "accuracy": knowledge.accuracy, "posterior": posterior}
            events = [Event("learnt", None, data)]
        outdated = {"conclusions": {}} if self.knowledge.revision < 0 else {}
        self.folder.write(*events, documents=knowledge.to_documents() | outdated)
        self.knowledge = knowledge

    def conclude(self) -> None:
        """Bring the estimates and the full posterior up to date."""
        self.learn()
        if self.folder.ledger.document("conclusions", {}).get("revision") != self.folder.revision:
            self.folder.write(documents=conclude(self.learner, self.tests, self.knowledge))

    def _take_in_histories(self) -> None:
        """A kill may have come between a history's file and its line in the ledger."""
        from ..store.histories import read_result

        for test in self.tests:
            if test.pending and test.history_path.exists():
                self.folder.finish(test.number, read_result(test.history_path))
