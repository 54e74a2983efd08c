"""One trial of the real-time benchmark through a station, and its criteria."""

import math

import numpy as np

from hybridlab.controller.loop import LocalStation
from hybridlab.controller.results import TestRequest, TestResult
from hybridlab.controller.study import Study

from .real_time_frame import REFERENCE_RATE, Trial, errors, floors

CRITERIA = tuple(f"J{number}" for number in range(1, 10))
_LONGEST_DELAY = 0.03


async def score_both(trial: Trial, rate: int, reference: np.ndarray) -> dict[str, dict[str, float]]:
    """ATS goes first, since it hands on the identification as it found it."""
    study, scores, carried = trial.study(rate), {}, {}
    for kind in ("ats", "adaptive"):
        async with LocalStation(study, trial.rig(rate, kind)) as station:
            result = await station.run(TestRequest({}, carried=carried, seed=100 * trial.plant + trial.case))
        scores[kind], carried = _score(study, result, reference[:: REFERENCE_RATE // rate]), result.carried
    return scores


def _score(study: Study, result: TestResult, reference: np.ndarray) -> dict[str, float]:
    history = result.history
    if result.status != "completed" or history is None:
        return dict.fromkeys([*CRITERIA, "true J4"], math.inf)
    steps = min(history.steps, len(reference))
    target, measured = history.target[:steps, 0], history.displacement[:steps, 0]
    reference = reference[:steps]
    found = floors(study, history)[:steps]
    second, third = (errors(found[:, floor], reference[:, floor]) for floor in (1, 2))
    values = (
        1000 * abs(_delay(target, measured, study.dt)),
        *errors(measured, target),
        *errors(measured, reference[:, 0]),
        *(second[0], third[0], second[1], third[1]),
    )
    true = errors(history.extras["true_displacement"][:steps], reference[:, 0])[0]
    return dict(zip(CRITERIA, values, strict=True)) | {"true J4": true}


def _delay(target: np.ndarray, measured: np.ndarray, dt: float) -> float:
    """The whole number of steps at which the cross-correlation peaks."""
    most = round(_LONGEST_DELAY / dt)
    return dt * (int(np.argmax(np.correlate(np.pad(measured, most), target))) - most)
