"""The uncertain parameters' posterior, from the study's observations through the surrogate."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...emulators.compiling import Array
from ..inference import Chain, infer_inputs
from ..simulation import replay_signals, replayable
from ..store import TestRecord
from ..study import Study
from .predictor import Predictor, fit_surrogate, tested_points

_MOST_COMPONENTS = 16
_FEWEST_HISTORIES = 3
_LARGEST_MISFIT = 4.0


@dataclass(frozen=True)
class _Evidence:
    predict: Callable[[Array], tuple[Array, Array]]
    observed: Array
    noise: Array

    def misfit(self, points: Array) -> float:
        """In standard deviations, the worst value's at the best of the points. Inferred noise explains anything."""
        mean, sd = self.predict(points)
        misfits = np.abs(mean - self.observed) / np.hypot(sd, self.noise)
        return float(np.nan_to_num(misfits).max(axis=1).min())


class Observer:
    """Remembers each test's history at the observed times, which takes a replay to find."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._curves: dict[int, dict[str, Array] | None] = {}

    def evidence(self, tests: Sequence[TestRecord], predictor: Predictor) -> dict[str, _Evidence]:
        """Of each observation that can be used. That of a history fits a surrogate."""
        names = self._study.observations
        return {name: part for name in names if (part := self._evidence(name, tests, predictor))}

    def infer(
        self, evidence: Mapping[str, _Evidence], effort: Literal["quick", "full", "thorough"], seed: int
    ) -> Chain | None:
        study, parts = self._study, evidence.values()
        if not evidence:
            return None

        def predict(points: Array) -> tuple[Array, Array]:
            means, sds = zip(*(part.predict(points) for part in parts), strict=True)
            return np.hstack(means), np.hstack(sds)

        return infer_inputs(
            predict,
            study.inputs.distributions,
            np.concatenate([part.observed for part in parts]),
            np.concatenate([part.noise for part in parts]),
            noise_groups=[str(index) for index, part in enumerate(parts) for _ in part.observed],
            effort=effort,
            seed=seed,
            names=list(study.parameters),
        )

    def doubts(self, evidence: Mapping[str, _Evidence], samples: Array | None) -> Iterator[str]:
        """Chains agree just as well on the least bad point, and on a posterior that leaves an observation out."""
        for name in self._study.observations:
            if name not in evidence:
                yield (
                    f"The observed history of {name} is not used: that takes {_FEWEST_HISTORIES} tests "
                    "whose own histories are stored, and run to the end."
                )
            elif samples is not None and (misfit := evidence[name].misfit(samples[:1024])) > _LARGEST_MISFIT:
                yield (
                    f"Do not trust the posterior: even its best point misses the observed {name} by {misfit:,.0f} "
                    "standard deviations. Check the observations, their units, and the parameters' ranges."
                )

    def _evidence(self, name: str, tests: Sequence[TestRecord], predictor: Predictor) -> _Evidence | None:
        observation = self._study.observations[name]
        if observation.times is not None:
            return self._curve(name, tests)
        value, noise = np.array([[observation.value], [observation.sd]])
        return _Evidence(lambda points: predictor.predict(points, [name]), value, noise)

    def _curve(self, name: str, tests: Sequence[TestRecord]) -> _Evidence | None:
        """Compares principal components: the surrogate's errors are shared by neighbouring instants, not by those."""
        traced = [(test, curves[name]) for test in tests if (curves := self._sampled(test))]
        if len(traced) < _FEWEST_HISTORIES:
            return None
        observation, curves = self._study.observations[name], np.array([curve for _, curve in traced])
        centre = curves.mean(axis=0)
        _, sizes, directions = np.linalg.svd(curves - centre, full_matrices=False)
        basis = directions[: np.clip((sizes > 1e-3 * sizes[0]).sum(), 1, _MOST_COMPONENTS)]
        departure = np.array(observation.values) - centre
        scores, spare = basis @ departure, len(departure) - len(basis)
        noise = observation.sd or np.nan
        if observation.sd is None and spare >= len(basis):
            # What no component explains measures the noise, and errs on the high side.
            noise = max(
                float(np.linalg.norm(departure - scores @ basis) / np.sqrt(spare)), 1e-6 * np.ptp(curves)
            )
        points = tested_points(self._study, [test for test, _ in traced])
        surrogate = fit_surrogate(self._study, points, (curves - centre) @ basis.T)
        return _Evidence(
            lambda at: surrogate.predict(at, return_std=True), scores, np.full(len(basis), noise)
        )

    def _sampled(self, test: TestRecord) -> dict[str, Array] | None:
        if test.number not in self._curves:
            study, history, curves = self._study, test.history, None
            if history is not None and replayable(study, test.parameters, history):
                signals = replay_signals(study, test.parameters, history)
                times = np.arange(study.steps) * study.dt
                observed = ((name, each.times) for name, each in study.observations.items() if each.times)
                curves = {name: np.interp(at, times, signals[name]) for name, at in observed}
            self._curves[test.number] = curves
        return self._curves[test.number]
