"""Sparse polynomial chaos beside OpenTURNS."""

import sys
from functools import partial

from threadpoolctl import threadpool_limits

from hybridlab.controller.surrogate import SparsePCE

from .support.chaos_peer import openturns_chaos
from .support.contest import Predictor, Result, beside, label, measure
from .support.figures import print_section
from .support.functions import Floats

COUNT = 200
SEEDS = (100, 101, 102)
TUNED_ON = ["Ishigami", "Borehole"]
UNSEEN = ["Currin", "Hartmann", "Two-link arm", "Transmissibility"]
LONGEST_FIT = 0.6


def ours(X: Floats, y: Floats) -> Predictor:
    return SparsePCE([(0, 1)] * X.shape[1]).fit(X, y).predict


def pilots(name: str) -> dict[tuple[int, float], Result]:
    """OpenTURNS on another design, at each degree and q-norm that it fits in good time."""
    results = {}
    for q in (0.5, 0.75, 1.0):
        for degree in (2, 3, 4, 5, 6, 8, 10, 12, 14, 16):
            results[degree, q] = measure(partial(openturns_chaos, degree, q), name, COUNT, [0])
            if results[degree, q].fit > LONGEST_FIT / 2:
                break
    return results


def compare(name: str) -> list[str]:
    print(name, file=sys.stderr)
    tried = pilots(name)
    goal = max(measure(ours, name, COUNT, [0]).error, min(pilot.error for pilot in tried.values()))
    degree, q = min((key for key in tried if tried[key].error <= goal), key=lambda key: tried[key].fit)
    own, peer = (measure(fit, name, COUNT, SEEDS) for fit in (ours, partial(openturns_chaos, degree, q)))
    return [
        label(name, COUNT) + (" (unseen)" if name in UNSEEN else ""),
        f"{degree}, {q}",
        beside(own.fit, peer.fit),
        beside(own.predict, peer.predict),
        f"{own.error:.1e} against {peer.error:.1e}: {own.error / peer.error:.2f}",
    ]


def main() -> None:
    with threadpool_limits(1):
        rows = [compare(name) for name in TUNED_ON + UNSEEN]
    print_section(
        "Sparse polynomial chaos beside OpenTURNS",
        "CPU time on one core, as geometric means over three Latin hypercubes. `SparsePCE` has its defaults, and "
        "its time includes finding the degree. OpenTURNS (LARS, corrected leave-one-out) is given the fastest degree "
        "and q-norm that matched our error on another design, or else its most accurate; that search is not timed. "
        "The error is RMSE over the standard deviation. Our selection was not tuned on the unseen functions.",
        [
            "Function",
            "Peer's degree, q",
            "Fit, ms (target 2x)",
            "Predict 10,000, ms",
            "Error (target ratio 1)",
        ],
        rows,
    )


if __name__ == "__main__":
    main()
