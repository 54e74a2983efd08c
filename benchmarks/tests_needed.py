"""Tests needed with the twin, beside the published method; and whether intervals and the stopping rule are honest.

Takes about 25 minutes. With a folder as its argument it keeps each case's result there, and resumes from it.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import gmean

from hybridlab.controller.learning.conclusions import failed_tests
from hybridlab.controller.learning.estimates import Coverage, describe_response, population
from hybridlab.controller.learning.predictor import tested_points

from .support.campaigns import BUDGET, MOST_TESTS, TARGET, Case, Course, Stage, adjusted, median_count
from .support.figures import print_section
from .support.suite import TRUE_POINTS, kept, problems

NOISES = (0.0, 0.01)
STOPPING_TARGETS = (0.005, 0.01, 0.02, 0.05)
TESTS_WITH_A_LIMIT = 20


def counts(cases: list[Case]) -> None:
    rows, ratios = [], []
    for case in cases:
        print(case.problem.key, case.noise, file=sys.stderr)
        published, ours = median_count(case.published()), median_count(case.default())
        ratios.append(ours / published)
        problem = case.problem
        described = [problem.structure, problem.motion, problem.material, f"{case.noise:.0%}"]
        rows.append([*described, published, ours, f"{ratios[-1]:.3f}"])
    blank = [""] * 5
    print_section(
        "Tests needed",
        f"Tests, five starters included, until the RMS error on {TRUE_POINTS} fresh points is below {TARGET:.0%} "
        f"of the range: the median of five seeds, capped at {MOST_TESTS}. The published method is CVV-DEP on "
        'ordinary Gaussian Kriging, with a fitted nugget; ours is the default, with `twin = "auto"`. Specimens are '
        "OpenSees materials. The three storeys have five uncertain parameters, the others two. Noise is added to the "
        "response as a share of its range, and to the recorded force as a share of its peak. Other motions and "
        "seeds were used for tuning. None of the materials is one of the twin's laws, though Hysteretic and "
        "SelfCentering have close relatives among them, and Steel02 has none. A count is the first time below the "
        "target, which no lab can see. The next section has the tests that the stopping rule takes.",
        ["Structure", "Motion", "Specimen", "Noise", "Published", "Ours", "Ratio"],
        [
            *rows,
            ["**Geometric mean** (target: at most 0.333)", *blank, f"**{gmean(ratios):.3f}**"],
            ["**Worst** (target: at most 1)", *blank, f"**{max(ratios):.3f}**"],
        ],
    )


def covered(courses: list[Course], first: int, last: int) -> str:
    shares = [stage.covered for course in courses for stage in course if first <= stage.tests <= last]
    return f"{np.mean(shares):.1%}"


def stops_of(courses: list[Course], target: float) -> list[Stage]:
    """Where the stopping rule ends each campaign that it ends."""
    endings = (
        next((stage for stage in course if stage.claimed is not None and stage.claimed < target), None)
        for course in courses
    )
    return [stage for stage in endings if stage]


def median_tests(stops: list[Stage]) -> float:
    return float(np.median([stage.tests for stage in stops]))


def false_stops(courses: list[Course], target: float) -> str:
    if not (stops := stops_of(courses, target)):
        return "none stopped"
    wrong = sum(stage.error > 2 * target for stage in stops)
    return f"{wrong} of {len(stops)} that stopped, after a median of {median_tests(stops):g} tests"


def exceedances(case: Case) -> list[list[float]]:
    """The true probability and its interval, at levels below and above a stroke that a quarter of tests pass."""
    truth, rng = case.problem.truth(case.folder)[1], np.random.default_rng(1)
    study = adjusted(case.problem.study, tests=TESTS_WITH_A_LIMIT)
    *_, (tests, knowledge) = case.campaign(study, 1, stroke=float(np.quantile(truth, 0.75)))
    sound, stopped = [test for test in tests if test.sound], failed_tests(tests)
    coverage = Coverage(study, tested_points(study, sound), tested_points(study, stopped))
    assert knowledge.predictor
    found = describe_response(knowledge.predictor, "stroke", population(study, rng), coverage, rng)
    curve = found["exceedance_curve"]
    rows = []
    for share in (0.5, 0.2, 0.1):
        level = np.quantile(truth, 1 - share)
        rows.append([share, *(np.interp(level, curve["levels"], curve[end]) for end in ("low", "high"))])
    return rows


def honesty(cases: list[Case]) -> None:
    ours = [course for case in cases for course in case.default()]
    published = [course for case in cases for course in case.published()]
    by_noise = {
        noise: [each for case in cases if case.noise == noise for each in case.default()] for noise in NOISES
    }
    limited = [
        kept(case.folder / f"limited_{case.problem.key}", partial(exceedances, case))
        for case in cases
        if not case.noise
    ]
    share, low, high = np.concatenate(limited).T
    stop = "Stops at over twice a target of"
    print()
    print_section(
        "Intervals and the stopping rule",
        f"The same {len(ours)} campaigns, each run to at least {BUDGET} tests. Coverage is the share of the fresh "
        "points' true responses within the 90% interval, averaged over campaigns and tests. For the last row, a "
        f"campaign of {TESTS_WITH_A_LIMIT} tests on each noiseless case has a stroke limit that a quarter of all "
        "possible tests would pass; the levels are exceeded with probabilities of 50, 20 and 10%.",
        ["Figure", "Target", "Measured"],
        [
            [f"Coverage, tests 5 to {BUDGET}", "85 to 95%", covered(ours, 5, BUDGET)],
            *(
                [f"... with {noise:.0%} noise", "", covered(each, 5, BUDGET)]
                for noise, each in by_noise.items()
            ),
            *(
                [f"... tests {a} to {b}", "", covered(ours, a, b)]
                for a, b in ((5, 9), (10, 19), (20, BUDGET))
            ),
            *([f"{stop} {each:.1%}", "under 5%", false_stops(ours, each)] for each in STOPPING_TARGETS),
            *(
                [f"... of {each:.1%}, published method", "under 5%", false_stops(published, each)]
                for each in STOPPING_TARGETS[2:]
            ),
            *(
                [
                    f"**Tests to a stop at {each:.1%}, ours over published**",
                    "",
                    f"**{median_tests(stops_of(ours, each)) / median_tests(stops_of(published, each)):.2f}**",
                ]
                for each in STOPPING_TARGETS[2:]
            ),
            [
                "Campaigns with a false surprise",
                "",
                f"{sum(each[-1].surprised for each in ours)} of {len(ours)}",
            ],
            [
                "Exceedance intervals that cover the truth, with a stroke limit",
                "at least 90%",
                f"{((low <= share) & (share <= high)).sum()} of {len(share)}; median width {np.median(high - low):.2f}",
            ],
        ],
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1] if len(sys.argv) > 1 else scratch)
        folder.mkdir(parents=True, exist_ok=True)
        cases = [Case(problem, noise, folder) for problem in problems() for noise in NOISES]
        counts(cases)
        honesty(cases)


if __name__ == "__main__":
    main()
