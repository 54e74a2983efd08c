"""Kriging beside OpenTURNS, scikit-learn, egobox and SMT."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits

from hybridlab.controller.surrogate import Kriging

from .support.contest import POINTS, Fit, Predictor, beside, label, measure
from .support.figures import print_section
from .support.functions import Floats
from .support.kriging_peers import PEERS, smt

TUNED_ON = [
    ("Peaks", 50),
    ("Branin", 50),
    ("Hartmann", 50),
    ("Friedman", 200),
    ("Friedman", 1000),
    ("Hartmann", 1000),
]
UNSEEN = [
    ("Currin", 50),
    ("Two-link arm", 50),
    ("Two-link arm", 200),
    ("Transmissibility", 200),
    ("Transmissibility", 1000),
]
DESIGNS = {50: 9, 200: 3, 1000: 1}
SMT_DESIGNS = {50: 9, 200: 1, 1000: 1}
TOO_LONG_FOR_SMT = [("Friedman", 1000)]


def ours(X: Floats, y: Floats) -> Predictor:
    return Kriging("gaussian").fit(X, y).predict


def thorough(X: Floats, y: Floats) -> Predictor:
    return Kriging(search="thorough").fit(X, y).predict


def tuned(peer: Callable[..., Predictor], settings: Sequence[Any], name: str, count: int) -> Fit:
    """The peer's fastest setting among those within a fifth of its own best error, on other designs."""
    fits = [partial(peer, setting) for setting in settings]
    pilots = {fit: measure(fit, name, min(count, 200), range(3 if count < 200 else 1)) for fit in fits}
    best = min(pilot.error for pilot in pilots.values())
    return min((fit for fit in fits if pilots[fit].error <= 1.2 * best), key=lambda fit: pilots[fit].fit)


def compare(name: str, count: int) -> list[str]:
    print(label(name, count), file=sys.stderr)
    seeds, smt_seeds = (range(100, 100 + designs[count]) for designs in (DESIGNS, SMT_DESIGNS))
    peers = {peer: measure(tuned(*PEERS[peer], name, count), name, count, seeds) for peer in PEERS}
    own, over_smt = measure(ours, name, count, seeds), "not run"
    if (name, count) not in TOO_LONG_FOR_SMT:
        peers["SMT"] = measure(smt, name, count, smt_seeds)
        over_smt = f"{measure(thorough, name, count, smt_seeds).error / peers['SMT'].error:.2f}"
    fitter = min(peers, key=lambda peer: peers[peer].fit)
    predictor = min(peers, key=lambda peer: peers[peer].predict)
    return [
        label(name, count) + (" (unseen)" if (name, count) in UNSEEN else ""),
        f"{beside(own.fit, peers[fitter].fit)} ({fitter})",
        f"{beside(own.predict, peers[predictor].predict)} ({predictor})",
        f"{own.error:.2e}",
        f"{own.error / peers[fitter].error:.2f}, {own.error / peers[predictor].error:.2f}",
        over_smt,
    ]


def main() -> None:
    with threadpool_limits(1):
        measure(ours, "Peaks", 50, [0])
        rows = [compare(*case) for case in sorted(TUNED_ON + UNSEEN, key=lambda case: case[1])]
    print_section(
        "Kriging beside four libraries",
        'CPU time on one core of `Kriging("gaussian")` and of the fastest peer with the same kernel and trend, '
        "as geometric means over 9, 3 and 1 Latin hypercubes at n = 50, 200 and 1,000 (SMT: 9, 1 and 1). For each "
        "function, each peer but SMT gets the fastest of several starts that keeps its error within a fifth of "
        "its best, on other designs. The error is RMSE over the standard deviation. The last column is "
        '`Kriging(search="thorough")`, which also chooses its kernel. We did not tune on the unseen functions. '
        "The peers are OpenTURNS, scikit-learn, egobox and SMT, which is left out of Friedman at n = 1,000, where it "
        "takes minutes. libKriging usually fits faster than these four, but has no build for Python 3.14.",
        [
            "Function",
            "Fit, ms (target 2x)",
            f"Predict {POINTS:,}, ms (target 2x)",
            "Our error",
            "Over those two peers' (target 1)",
            "Thorough over SMT's (target 1)",
        ],
        rows,
    )


if __name__ == "__main__":
    main()
