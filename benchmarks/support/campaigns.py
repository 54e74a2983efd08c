"""Campaigns on the suite: the product's own planner and learner, with the tests held in memory."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from hybridlab.controller.campaign.planning import Planner
from hybridlab.controller.learning import Knowledge, Learner
from hybridlab.controller.results import History, TestResult
from hybridlab.controller.store import TestRecord
from hybridlab.controller.study import Study

from .suite import Problem, kept

TARGET = 0.01
MOST_TESTS = 300
SEEDS = range(1, 6)


@dataclass
class HeldTest(TestRecord):
    held: History | None = None

    @property
    def history(self) -> History | None:
        return self.held


@dataclass(frozen=True)
class Case:
    """`noise` is a share of the response's range in the response, and of the peak in the recorded force."""

    problem: Problem
    noise: float
    folder: Path

    @property
    def key(self) -> str:
        return f"{self.problem.key}_{self.noise:g}"

    def campaign(self, study: Study, seed: int) -> Iterator[tuple[list[HeldTest], Knowledge]]:
        """The tests so far and what they taught, after each test."""
        learner, knowledge, tests = Learner(study, seed), Knowledge(), []
        planner, rng = Planner(learner), np.random.default_rng(seed)
        span = np.ptp(self.problem.truth(self.folder)[1])
        while proposal := planner.next(tests, knowledge):
            value, history = self.problem.test(proposal["parameters"])
            value += self.noise * span * np.random.default_rng([seed, len(tests)]).standard_normal()
            scatter = self.noise * np.abs(history.force).max() * rng.standard_normal(history.force.shape)
            result = TestResult("completed", proposal["parameters"], {"stroke": value})
            held = replace(history, force=history.force + scatter)
            tests.append(
                HeldTest(len(tests) + 1, Path(), **proposal, status="completed", result=result, held=held)
            )
            knowledge = learner.learn(tests, knowledge, len(tests))
            yield tests, knowledge

    def published_count(self) -> int:
        """The median over the seeds of the tests that CVV-DEP on ordinary Gaussian Kriging needs."""
        return kept(self.folder / f"published_{self.key}", self._published_count)

    def _published_count(self) -> int:
        """The seeds go side by side, since the median is known once three of them have arrived."""
        study, (points, truth) = self.problem.study, self.problem.truth(self.folder)
        specimens = {name: each.model_copy(update={"twin": False}) for name, each in study.specimens.items()}
        plain = adjusted(study.replace(specimens=specimens), surrogate="kriging", sampler="cvv-dep")
        running = {seed: self.campaign(plain, seed) for seed in SEEDS}
        for count in range(1, MOST_TESTS):
            for seed, campaign in list(running.items()):
                predictor = next(campaign)[1].predictor
                if predictor and relative_error(predictor.mean(points, "stroke"), truth) < TARGET:
                    del running[seed]
            if len(running) <= len(SEEDS) // 2:
                return count
        return MOST_TESTS


def adjusted(study: Study, **settings: Any) -> Study:
    return study.replace(campaign=study.campaign.model_copy(update=settings))


def relative_error(predicted: np.ndarray, truth: np.ndarray) -> float:
    return float(np.sqrt(np.mean((predicted - truth) ** 2)) / np.ptp(truth))
