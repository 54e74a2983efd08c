"""How wrong the surrogate is, and whether a campaign may stop."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..store import TestRecord
from ..study import Study
from .predictor import Predictor, tested_responses

_RECENT = 5


def assess(study: Study, tests: Sequence[TestRecord], predictor: Predictor) -> dict[str, dict[str, Any]]:
    """By response, RMS errors as shares of its range: `leave_one_out`, `before_test`, and the `error` to go by."""
    values = tested_responses(study, tests)
    ranges = np.maximum(np.ptp(values, axis=0), 1e-300)
    recent = [test for test in tests if test.prediction.keys() >= study.responses.keys()][-_RECENT:]
    figures = {}
    for name, errors, span in zip(study.responses, predictor.loo_errors.T, ranges, strict=True):
        misses = [test.prediction[name]["mean"] - test.responses[name] for test in recent]
        before = float(np.sqrt(np.mean(np.square(misses))) / span) if len(misses) == _RECENT else None
        left_out = float(np.sqrt(np.mean(errors**2)) / span)
        figures[name] = {
            "range": float(span),
            "leave_one_out": left_out,
            "before_test": before,
            "error": before,
        }
    return figures


def on_target(accuracy: dict[str, dict[str, Any]], target: float | None) -> bool:
    errors = [figures["error"] for figures in accuracy.values()]
    return (
        target is not None and bool(errors) and all(error is not None and error < target for error in errors)
    )
