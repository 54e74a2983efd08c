"""Which test comes next."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ...emulators.compiling import Array
from ..learning import Knowledge, Learner
from ..learning.accuracy import on_target
from ..learning.conclusions import failed_tests
from ..learning.focusing import focused_point
from ..learning.learner import stage_seed
from ..learning.predictor import tested_points, tested_responses
from ..sampling import latin_hypercube, next_point
from ..simulation import demand
from ..store import TestRecord
from ..store.records import Purpose


class Planner:
    def __init__(self, learner: Learner) -> None:
        self._learner, self._study, self._seed = learner, learner.study, learner.seed

    @cached_property
    def starters(self) -> Array:
        """Mildest first, so that a surprise meets the specimen in its gentlest test."""
        study = self._study
        points = latin_hypercube(study.inputs, study.campaign.starters, stage_seed(self._seed, "starters"))
        return points[np.argsort([demand(study, self._named(point)) for point in points], kind="stable")]

    def shakedown(self, station: str) -> dict[str, Any]:
        amplitude = self._study.campaign.shakedown
        return {
            "parameters": self._named(self.starters[0]),
            "purpose": "shakedown",
            "amplitude": amplitude,
            "station": station,
        }

    def common(self, station: str) -> dict[str, Any]:
        return {"parameters": self._named(self.starters[0]), "purpose": "common", "station": station}

    def next(self, records: Sequence[TestRecord], knowledge: Knowledge) -> dict[str, Any] | None:
        """The data of the next `proposed` event, or None if the campaign needs no more tests."""
        settings, counted = self._study.campaign, [each for each in records if each.counts]
        if len(counted) >= settings.tests:
            return None
        purposes = [each.purpose for each in records]
        rng = np.random.default_rng(
            stage_seed(self._seed, "propose", len(records) - purposes.count("shakedown"))
        )
        started = purposes.count("starter") + ("common" in purposes)
        if started + purposes.count("imported") < settings.starters:
            return self.proposal(self.starters[started], "starter", knowledge)
        to_validate = settings.validation - sum(each.purpose == "validation" for each in counted)
        is_accurate = on_target(knowledge.accuracy, settings.target_error)
        if is_accurate or len(counted) + to_validate >= settings.tests:
            if to_validate <= 0:
                return None
            return self.proposal(self._study.inputs.draw(1, rng)[0], "validation", knowledge)
        with self._learner.one_thread():
            return self.proposal(self._adaptive(records, knowledge, rng), "adaptive", knowledge)

    def proposal(self, point: Array, purpose: Purpose, knowledge: Knowledge) -> dict[str, Any]:
        prediction = {}
        if knowledge.predictor is not None:
            means, sds = knowledge.predictor.predict(point[None])
            each = zip(self._study.responses, means[0].tolist(), sds[0].tolist(), strict=True)
            prediction = {name: {"mean": mean, "sd": sd} for name, mean, sd in each}
        return {"parameters": self._named(point), "purpose": purpose, "prediction": prediction}

    def _adaptive(
        self, records: Sequence[TestRecord], knowledge: Knowledge, rng: np.random.Generator
    ) -> Array:
        study, predictor, known = self._study, knowledge.predictor, set(knowledge.tests)
        learnt = [each for each in records if each.number in known]
        # A skipped point owns its cell too, or it would be proposed again at once.
        stopped = failed_tests(records) + [each for each in records if each.status == "skipped"]
        unlearnt = [each for each in records if each.number not in known and each.purpose != "validation"]
        pending = [each for each in unlearnt if each.counts and (each.pending or each.sound)]
        tested, avoided = tested_points(study, learnt), tested_points(study, stopped + pending)
        if (focused := focused_point(study, predictor, tested, avoided, rng)) is not None:
            return focused
        errors = spread_at = None
        if predictor is not None:
            spreads = np.maximum(tested_responses(study, learnt).std(axis=0), 1e-300)
            errors, spread_at = (
                predictor.loo_errors / spreads,
                lambda points: predictor.predict(points)[1] / spreads,
            )
        return next_point(
            study.campaign.sampler,
            study.inputs,
            tested,
            errors,
            spread_at,
            rng,
            pending=tested_points(study, pending),
            stopped=tested_points(study, stopped),
            design_seed=self._seed,
        )

    def _named(self, point: Array) -> dict[str, float]:
        return dict(zip(self._study.parameters, point.tolist(), strict=True))
