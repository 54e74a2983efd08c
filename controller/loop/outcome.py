"""From a test's recording to its result."""

from dataclasses import asdict

from ..control import assess
from ..results import TestRequest, TestResult
from .numerical import NumericalSide
from .recording import Recording


def result_of(
    recording: Recording, request: TestRequest, side: NumericalSide, missed_share: float
) -> TestResult:
    """A recording without an ending is that of a test which a crash cut off."""
    notes, usable = recording.notes, recording.finite()
    reason = notes.get("reason", "the program ended in the middle of the test")
    history, step = side.history(usable.history()), notes["dt"] * notes["time_scale"]
    result = TestResult(
        "stopped" if reason else "completed",
        dict(request.parameters),
        side.responses(history) if history.steps else {},
        reason,
        notes["emulated"],
        timing={"steps": len(recording), "missed": recording.missed, "clock": notes["clock"], "step": step},
        specimens={name: {"emulated": name in notes["emulated_specimens"]} for name in notes["specimens"]},
        out_of_range=notes.get("out_of_range", False),
        history=history,
    )
    quality = assess(usable.goal, usable.reached, usable.felt, step, notes.get("damping", 0.0))
    result.quality = asdict(quality) | {"missed": recording.missed}
    result.flags = [quality.poor] if quality.poor else []
    if recording.missed > missed_share * len(recording):
        result.flags.append(f"{recording.missed / len(recording):.1%} of the deadlines were missed")
    return result
