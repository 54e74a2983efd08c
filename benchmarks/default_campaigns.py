"""What the default campaign achieves on the two reference studies, which have no twin."""

import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np

from hybridlab.controller.campaign import Campaign
from hybridlab.controller.learning.learner import unpack
from hybridlab.controller.simulation import sweep
from hybridlab.controller.surrogate import accuracy

from .support.dry_runs import reference_case, told_tests
from .support.figures import print_section

POINTS = 2000
SEEDS = range(1, 6)
SECOND_MODE = 450e3


def campaigns(case: str, response: str) -> tuple[list[float], list[np.ndarray]]:
    """Each seed's R^2, and its posterior draws if the study has observations."""
    study, rng = reference_case(case), np.random.default_rng(2024)
    points = np.column_stack([each.rvs(POINTS, random_state=rng) for each in study.inputs.distributions])
    truth, scores, draws = sweep(study, points)[response], [], []
    for seed in SEEDS:
        with tempfile.TemporaryDirectory() as folder, Campaign(folder, study, seed) as campaign:
            print(case, seed, max(told_tests(campaign)), "tests", file=sys.stderr)
            assert campaign.knowledge.predictor
            scores.append(float(accuracy(truth, campaign.knowledge.predictor.mean(points, response)).r2))
            if study.observations:
                campaign.conclude()
                draws.append(unpack(campaign.folder.ledger.document("posterior"))["samples"])
    return scores, draws


def row(figure: str, target: str, values: list[float], form: str) -> list[str]:
    return [figure, target, f"{np.median(values):{form}}", f"{min(values):{form}} to {max(values):{form}}"]


def main() -> None:
    (two_mass, draws), (sc_vd, _) = campaigns("two-mass", "elongation"), campaigns("sc-vd", "sway")
    expected = json.loads(Path(os.environ["HYBRIDLAB_TEST_DATA"], "cases", "expected.json").read_text())
    rows = [
        row("Two masses, R^2 of elongation after 60 tests", "at least 0.99", two_mass, ".4f"),
        row("SC-VD, R^2 of sway after 50 tests", "at least 0.992", sc_vd, ".4f"),
    ]
    for column, (name, true) in enumerate(expected["two-mass"]["posterior"].items()):
        offsets = [abs(each[:, column].mean() - true["mean"]) / true["sd"] for each in draws]
        ratios = [each[:, column].std() / true["sd"] for each in draws]
        rows.append(row(f"Error of the posterior mean of {name}, in sd", "at most 0.5", offsets, ".2f"))
        rows.append(row(f"Posterior sd of {name} / the true one", "0.5 to 1.5", ratios, ".2f"))
    weights = [float(np.mean(each[:, 0] > SECOND_MODE)) for each in draws]
    print_section(
        "Default campaigns on the reference studies",
        f"El Centro 1940, without a twin, over five seeds. R^2 is on {POINTS:,} fresh points from the parameters' "
        "distributions. The true posterior comes from a 120 x 120 grid of direct solutions.",
        ["Figure", "Target", "Median", "Range"],
        [*rows, row("Weight of the second mode, k1 above 450 kN/m", "about 15%", weights, ".1%")],
    )


if __name__ == "__main__":
    main()
