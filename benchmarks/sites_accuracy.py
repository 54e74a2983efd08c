"""How much sooner four sites reach an accuracy than one, when a test takes an hour of a simulated clock."""

import asyncio
import selectors
import sys
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.support.campaigns import relative_error
from benchmarks.support.figures import print_section
from benchmarks.support.site_study import site_study
from hybridlab.controller.campaign import Campaign, run_on
from hybridlab.controller.learning import Knowledge
from hybridlab.controller.loop import LocalStation
from hybridlab.controller.results import TestRequest, TestResult
from hybridlab.controller.simulation import sweep
from hybridlab.controller.store import TestRecord

HOUR, ACCURACY, TRUE_POINTS, SEEDS = 3600.0, 0.025, 2000, range(1, 11)
STUDY = site_study(400)


class SimulatedClock(asyncio.SelectorEventLoop):
    """Jumps to its next timer in place of waiting. Computing takes none of its time."""

    now = 0.0

    def __init__(self) -> None:
        loop = self

        class Jumping(selectors.SelectSelector):
            def select(self, timeout: float | None = None) -> list:
                loop.now += timeout or 0.0
                return []

        super().__init__(Jumping())

    def time(self) -> float:
        return self.now

    def run_in_executor(self, executor: Any, function: Callable[..., Any], *arguments: Any) -> asyncio.Future:
        (done := self.create_future()).set_result(function(*arguments))
        return done


class HourLong(LocalStation):
    async def run(self, request: TestRequest) -> TestResult:
        await asyncio.sleep(HOUR)
        return await super().run(request)


class Judged(Campaign):
    """Ends when the surrogate is first as accurate as wanted, at points that it never sees."""

    truth: tuple[np.ndarray, np.ndarray]
    reached: tuple[float, int] | None = None

    def adopt_knowledge(self, knowledge: Knowledge) -> None:
        super().adopt_knowledge(knowledge)
        if knowledge.predictor and not self.reached:
            points, values = self.truth
            if relative_error(knowledge.predictor.mean(points, "elongation"), values) < ACCURACY:
                self.reached = asyncio.get_running_loop().time() / HOUR, len(knowledge.tests)

    def plan(self) -> TestRecord | None:
        return None if self.reached else super().plan()


def hours_and_tests(sites: int, seed: int, truth: tuple[np.ndarray, np.ndarray]) -> tuple[float, int]:
    stations = [HourLong(STUDY) for _ in range(sites)]
    for number, station in enumerate(stations, 1):
        station.name = f"site-{number}"
    with (
        tempfile.TemporaryDirectory() as folder,
        Judged(folder, STUDY, seed) as campaign,
        asyncio.Runner(loop_factory=SimulatedClock) as runner,
    ):
        campaign.truth = truth
        runner.run(run_on(campaign, stations))
    assert campaign.reached, f"seed {seed} never reached the accuracy at {sites} site(s)"
    print(f"seed {seed}, {sites} site(s): {campaign.reached}", file=sys.stderr)
    return campaign.reached


def main() -> None:
    points = STUDY.inputs.draw(TRUE_POINTS, 0)
    truth = points, sweep(STUDY, points)["elongation"]
    found = np.array([[*hours_and_tests(1, seed, truth), *hours_and_tests(4, seed, truth)] for seed in SEEDS])

    def row(label: object, one: float, _: float, four: float, tests: float, target: str = "") -> list[object]:
        return [label, f"{one:.3g}", f"{four:.3g}", f"{tests:.3g}", f"{four / one:.3f}", target]

    print_section(
        "Four sites against one",
        "A two-mass structure with four uncertain parameters and no twin, so that one site needs 60 tests or more. "
        "The campaign's own loop keeps emulated stations busy on a simulated clock, where a test takes an hour, and "
        f"the link and the learning take no time. The clock stops when the surrogate's RMS error at {TRUE_POINTS} "
        f"other points first falls below {ACCURACY:.1%} of the range. Four sites spend their first hour on the "
        "common point.",
        ["Seed", "One site: hours and tests", "Four sites: hours", "Four sites: tests", "Ratio", "Target"],
        [
            *(row(seed, *each) for seed, each in zip(SEEDS, found, strict=True)),
            row("Mean", *found.mean(axis=0), "at most 0.333"),
        ],
    )


if __name__ == "__main__":
    main()
