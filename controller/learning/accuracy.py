"""How wrong the surrogate is, and whether a campaign may stop."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..sampling import sobol_design
from ..store import TestRecord
from ..study import Study
from .predictor import Predictor, tested_responses

_PLACES = 256
# A repeated or hand-picked point may lie beside an earlier one, and so be far too easy to predict.
_FAIR_PURPOSES = ("starter", "adaptive")


def assess(study: Study, tests: Sequence[TestRecord], predictor: Predictor) -> dict[str, dict[str, Any]]:
    """By response, RMS errors as shares of its `range` in the tests.

    `before_test` is that of the latest predictions made before their tests ran, `expected` is the surrogate's
    own standard deviation over the parameters, and `error` is the larger. It is None until enough tests
    have been predicted. `leave_one_out` is not to be gone by: the twin has seen the tests that it leaves out.
    """
    ranges = np.maximum(np.ptp(tested_responses(study, tests), axis=0), 1e-300)
    window = min(5 + len(study.parameters), 15)
    fair = (test for test in tests if test.purpose in _FAIR_PURPOSES)
    recent = [test for test in fair if test.prediction.keys() >= study.responses.keys()][-window:]
    sds = predictor.predict(sobol_design(study.inputs, _PLACES, 0))[1]
    figures = {}
    for name, left_out, sd, span in zip(study.responses, predictor.loo_errors.T, sds.T, ranges, strict=True):
        misses = [test.prediction[name]["mean"] - test.responses[name] for test in recent]
        before, expected = _rms(misses, span) if len(misses) == window else None, _rms(sd, span)
        figures[name] = {
            "range": float(span),
            "leave_one_out": _rms(left_out, span),
            "before_test": before,
            "expected": expected,
            "error": None if before is None else max(before, expected),
        }
    return figures


def on_target(accuracy: dict[str, dict[str, Any]], target: float | None) -> bool:
    if target is None or not accuracy:
        return False
    return all(figures["error"] is not None and figures["error"] < target for figures in accuracy.values())


def _rms(values: Any, span: float) -> float:
    return float(np.sqrt(np.mean(np.square(values))) / span)
