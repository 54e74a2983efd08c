"""The slower, fuller figures that are worked out when someone is about to read them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..store import TestRecord
from .estimates import Coverage, describe_response, fragility, population, sensitivities
from .learner import Knowledge, Learner, pack, stage_seed
from .offsets import offset_warnings, site_offsets
from .predictor import Predictor, tested_points, tested_responses

_MOST_UNTESTED = 0.25


def failed_tests(records: Sequence[TestRecord]) -> list[TestRecord]:
    """Those that gave no usable result, at points where no other test did."""
    sound = [each.parameters for each in records if each.sound]
    return [
        each
        for each in records
        if each.counts and each.result and not each.sound and each.parameters not in sound
    ]


def conclude(learner: Learner, records: Sequence[TestRecord], knowledge: Knowledge) -> dict[str, Any]:
    """The ledger's documents `conclusions` and `posterior`."""
    study, predictor = learner.study, knowledge.predictor
    seed = stage_seed(learner.seed, "conclude", knowledge.revision)
    offsets, rng = site_offsets(records), np.random.default_rng(seed)
    found: dict[str, Any] = {
        "revision": knowledge.revision,
        "site_offsets": offsets,
        "warnings": offset_warnings(records, offsets),
    }
    if predictor is None:
        return {"conclusions": found, "posterior": b""}
    tests = [each for each in records if each.number in knowledge.tests]
    coverage = Coverage(study, tested_points(study, tests), tested_points(study, failed_tests(records)))
    samples = None
    with learner.one_thread():
        evidence = learner.observer.evidence(tests, predictor)
        chain = learner.observer.infer(evidence, "full", seed)
        if chain is not None and not chain.converged:
            chain = learner.observer.infer(evidence, "thorough", seed)
        if chain is not None and chain.converged:
            found["posterior"] = chain.summary()
            samples = rng.permutation(chain.pooled)[:8192, : len(study.parameters)]
        elif chain is not None:
            found["warnings"].append(f"No posterior is given: {chain.problem}")
        found["warnings"] += learner.observer.doubts(evidence, samples)
        if samples is not None and (outside := coverage.untested(samples).mean()) > _MOST_UNTESTED:
            found["warnings"].append(
                f"Do not trust the posterior: {outside:.0%} of it lies where no test gave a result. "
                "Check the observations, their units, and the parameters' distributions."
            )
        points, found["estimates"] = population(study, rng), {}
        for name in study.responses:
            estimates = found["estimates"][name] = describe_response(predictor, name, points, coverage, rng)
            estimates["sobol"] = sensitivities(study, predictor, name, rng)
            estimates["fragility"] = fragility(predictor, name, points, coverage, rng)
            estimates["given_observations"] = None
            if samples is not None:
                estimates["given_observations"] = describe_response(predictor, name, samples, coverage, rng)
        found["validation"] = _validation(learner, records, predictor, knowledge)
    shares = (coverage.in_stopped_cells, coverage.in_cut_tails, coverage.untested)
    found["untested"] = {
        key: float(share(points).mean())
        for key, share in zip(("stopped", "cut_tails", "total"), shares, strict=True)
    }
    return {"conclusions": found, "posterior": b"" if samples is None else pack({"samples": samples})}


def _validation(
    learner: Learner, records: Sequence[TestRecord], predictor: Predictor, knowledge: Knowledge
) -> dict[str, Any]:
    study = learner.study
    held_out = [
        each
        for each in records
        if each.sound and each.purpose == "validation" and each.responses.keys() >= study.responses.keys()
    ]
    if not held_out:
        return {}
    mean, _ = predictor.predict(tested_points(study, held_out))
    errors = np.sqrt(np.mean((mean - tested_responses(study, held_out)) ** 2, axis=0))
    return {
        name: {
            "tests": len(held_out),
            "rmse": float(error),
            "error": float(error / knowledge.accuracy[name]["range"]),
        }
        for name, error in zip(study.responses, errors, strict=True)
    }
