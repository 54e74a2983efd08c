"""How long the rig waits between two tests, and how fast the result predicts."""

import sys
import tempfile
from time import perf_counter

from hybridlab.controller.campaign import Campaign
from hybridlab.controller.examples import example_study
from hybridlab.controller.results import TestResult
from hybridlab.controller.simulation import emulate
from hybridlab.controller.study import Study, load_study

from .support.dry_runs import reference_case
from .support.figures import print_section
from .support.suite import Problem

TESTS = 50


def timed(name: str, study: Study, problem: Problem | None = None) -> list[str]:
    print(name, file=sys.stderr)
    waits = []
    with tempfile.TemporaryDirectory() as folder, Campaign(folder, study, tests=TESTS + 1) as campaign:
        test = campaign.ask()
        while test and test.number <= TESTS:
            if problem:
                value, history = problem.test(test.parameters)
                result = TestResult("completed", test.parameters, {"stroke": value}, history=history)
            else:
                result = emulate(study, test.parameters)
            campaign.tell(test.number, result)
            began = perf_counter()
            test = campaign.ask()
            waits.append(perf_counter() - began)
        predictor, points = campaign.knowledge.predictor, study.inputs.draw(1_000_000)
    assert predictor and any(map(predictor.uses_twin, study.responses))
    began = perf_counter()
    predictor.predict(points)
    seconds = (waits[-1], max(waits), perf_counter() - began)
    return [name, f"{study.steps:,}", str(len(study.responses)), *(f"{each:.2f} s" for each in seconds)]


def main() -> None:
    storeys = Problem("three storeys", "Imperial Valley 1979", "Steel02")
    print_section(
        "Learning between tests",
        "From a stored result to the next proposal: the twin, the surrogate, the posterior and the sampler. The "
        "longest wait is one in which the law is picked or the twin emulated afresh. Predictions are the mean and "
        "standard deviation of every response.",
        [
            "Study",
            "Steps",
            "Responses",
            f"Test {TESTS} (target: 5 s)",
            "Longest",
            "A million predictions (10 s)",
        ],
        [
            timed("The two-mass example", load_study(example_study())),
            timed("Two masses, El Centro at 1 ms, a stated twin", reference_case("two-mass-twin")),
            timed("Three storeys, five parameters, Steel02, an automatic twin", storeys.study, storeys),
        ],
    )


if __name__ == "__main__":
    main()
