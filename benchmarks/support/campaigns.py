"""Campaigns on the suite: the product's own planner and learner, with the tests held in memory."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from hybridlab.controller.campaign.planning import Planner
from hybridlab.controller.learning import Knowledge, Learner
from hybridlab.controller.results import History, TestResult
from hybridlab.controller.store import TestRecord
from hybridlab.controller.study import Study

from .suite import Problem, kept

TARGET = 0.01
MOST_TESTS = 300
BUDGET = 30
SEEDS = range(1, 6)


@dataclass
class HeldTest(TestRecord):
    held: History | None = None

    @property
    def history(self) -> History | None:
        return self.held


class Stage(NamedTuple):
    """A campaign after some tests. `claimed` is the error that its stopping rule goes by."""

    tests: int
    error: float
    covered: float
    claimed: float | None
    surprised: bool


Course = list[Stage]


@dataclass(frozen=True)
class Case:
    """`noise` is a share of the response's range in the response, and of the peak in the recorded force."""

    problem: Problem
    noise: float
    folder: Path

    def campaign(
        self, study: Study, seed: int, stroke: float = np.inf
    ) -> Iterator[tuple[list[HeldTest], Knowledge]]:
        """The tests so far and what they taught, after each test. Those that pass `stroke` are stopped."""
        learner, knowledge, tests = Learner(study, seed), Knowledge(), []
        planner, span = Planner(learner), np.ptp(self.problem.truth(self.folder)[1])
        while proposal := planner.next(tests, knowledge):
            value, history = self.problem.test(proposal["parameters"])
            rng = np.random.default_rng([seed, len(tests), *self.problem.key.encode()])
            measured = value + self.noise * span * rng.standard_normal()
            scatter = self.noise * np.abs(history.force).max() * rng.standard_normal(history.force.shape)
            status = "completed" if value < stroke else "stopped"
            result = TestResult(status, proposal["parameters"], {"stroke": min(measured, stroke)})
            held = replace(history, force=history.force + scatter)
            tests.append(
                HeldTest(len(tests) + 1, Path(), **proposal, status=status, result=result, held=held)
            )
            if status == "completed":
                knowledge = learner.learn(learner.learnable(tests), knowledge, len(tests))
            yield tests, knowledge

    def published(self) -> list[Course]:
        """CVV-DEP on ordinary Gaussian Kriging."""
        study = self.problem.study
        specimens = {name: each.model_copy(update={"twin": False}) for name, each in study.specimens.items()}
        plain = adjusted(study.replace(specimens=specimens), surrogate="kriging", sampler="cvv-dep")
        return self._kept("published", plain, 0)

    def default(self) -> list[Course]:
        return self._kept("default", self.problem.study, BUDGET)

    def _kept(self, name: str, study: Study, least: int) -> list[Course]:
        path = self.folder / f"{name}_{self.problem.key}_{self.noise:g}"
        return [[Stage(*stage) for stage in each] for each in kept(path, lambda: self._courses(study, least))]

    def _courses(self, study: Study, least: int) -> list[Course]:
        """The seeds go side by side: past `least` tests, only until the median count is known."""
        running = [self._stages(study, seed) for seed in SEEDS]
        courses: list[Course] = [[] for _ in SEEDS]
        for count in range(study.campaign.starters, MOST_TESTS + 1):
            for course, stages in zip(courses, running, strict=True):
                if count <= least or arrival(course) == MOST_TESTS:
                    course.append(next(stages))
            if count >= least and median_count(courses) < MOST_TESTS:
                break
        return courses

    def _stages(self, study: Study, seed: int) -> Iterator[Stage]:
        points, truth = self.problem.truth(self.folder)
        for tests, knowledge in self.campaign(study, seed):
            if knowledge.predictor and len(tests) >= study.campaign.starters:
                mean, sd = (each[:, 0] for each in knowledge.predictor.predict(points))
                yield Stage(
                    len(tests),
                    relative_error(mean, truth),
                    float(np.mean(np.abs(mean - truth) <= ndtri(0.95) * sd)),
                    knowledge.accuracy["stroke"]["error"],
                    any(twin.get("surprises") for twin in knowledge.twins.values()),
                )


def arrival(course: Course) -> int:
    return next((stage.tests for stage in course if stage.error < TARGET), MOST_TESTS)


def median_count(courses: list[Course]) -> int:
    return int(np.median([arrival(course) for course in courses]))


def adjusted(study: Study, **settings: Any) -> Study:
    return study.replace(campaign=study.campaign.model_copy(update=settings))


def relative_error(predicted: np.ndarray, truth: np.ndarray) -> float:
    return float(np.sqrt(np.mean((predicted - truth) ** 2)) / np.ptp(truth))
