"""Accuracy on the real-time hybrid simulation benchmark, through the loop that runs every test."""

import argparse
import asyncio
import os
import sys
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np

from .support.figures import print_section
from .support.real_time_frame import CASES, RECORDS, SPECIMENS, Trial
from .support.real_time_scores import CRITERIA, score_both

TARGETS = {4096: 0.33, 1024: 1.0}

METHOD = (
    "The virtual benchmark of Silva, Gomez, Maghareh, Dyke and Spencer through `LocalStation`: 4 cases x 2 "
    "records x {plants} perturbed plants for each row. Other plants and other noise served for tuning. Each "
    "run is a first test: it identifies the rig from noisy sensors for 10 s at 0.4 mm, and both "
    "compensators start from that one identification. Nonlinear specimens yield at a third of the linear "
    "peak. J4 is on the true displacement, as median (worst). A run is unstable if it is stopped or its J4 "
    "passes 20%. ATS has OpenFresco's settings: on the tuning plants, no other window (0.25 to 4 s) or "
    "cut-off (6 to 40 Hz) lowered its error over the three specimens by more than 4%."
)


def run_all(
    folder: Path, rates: list[int], plants: int
) -> dict[tuple[str, int, str], list[dict[str, float]]]:
    scores = defaultdict(list)
    for specimen, case, record, plant in product(SPECIMENS, CASES, RECORDS, range(1, plants + 1)):
        trial = Trial(case, folder / RECORDS[record], plant, specimen)
        reference = trial.reference()
        for rate in rates:
            for kind, found in asyncio.run(score_both(trial, rate, reference)).items():
                scores[specimen, rate, kind].append(found)
                print(specimen, case, record, plant, rate, kind, f"{found['true J4']:.3f}%", file=sys.stderr)
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plants", type=int, default=5)
    parser.add_argument("--rates", type=int, nargs="+", choices=TARGETS, default=list(TARGETS))
    options = parser.parse_args()
    if not (data := os.environ.get("HYBRIDLAB_TEST_DATA")):
        sys.exit(f"set HYBRIDLAB_TEST_DATA to a folder whose motions/ holds {' and '.join(RECORDS.values())}")
    scores = run_all(Path(data) / "motions", options.rates, options.plants)

    rows = []
    for specimen, rate in product(SPECIMENS, options.rates):
        ours, ats = (
            np.array([run["true J4"] for run in scores[specimen, rate, kind]]) for kind in ("adaptive", "ats")
        )
        rows.append(
            [
                specimen,
                f"{rate} Hz",
                f"{TARGETS[rate]}% and half of ATS" if specimen == "linear" else "half of ATS",
                *(f"{np.median(each):.3f}% ({each.max():.2f}%)" for each in (ours, ats)),
                f"{np.median(ours) / np.median(ats):.2f}",
                f"{np.sum(ours > 20)}, {np.sum(ats > 20)}",
            ]
        )
    header = ["Specimen", "Rate", "Target: at most", "Default", "ATS", "Ratio", "Unstable: default, ATS"]
    print_section("Real-time accuracy", METHOD.format(plants=options.plants), header, rows)

    print()
    rows = [
        [
            specimen,
            f"{rate} Hz",
            kind,
            *(f"{np.median([run[name] for run in runs]):.2f}" for name in CRITERIA),
        ]
        for (specimen, rate, kind), runs in scores.items()
    ]
    method = (
        "The same runs by the benchmark's own criteria, as medians: J1 in ms, the others in percent. "
        "J2 to J5 use the measured displacement, whose noise sets their floor."
    )
    print_section(
        "Real-time criteria J1 to J9", method, ["Specimen", "Rate", "Compensation", *CRITERIA], rows
    )


if __name__ == "__main__":
    main()
