"""Samples that each sampler needs, on six functions and two structures, beside the CVV-DEP paper's table."""

import sys

import numpy as np
from scipy.stats import gmean

from hybridlab.controller.sampling import Inputs, learning_steps
from hybridlab.controller.simulation import sweep
from hybridlab.controller.surrogate import Kriging

from .support.dry_runs import reference_case
from .support.figures import print_section
from .support.functions import PROBLEMS, Floats, Problem

SEEDS = range(100, 110)
GOAL, CAP, BUDGET = 0.01, 300, 50
# CV-V, CVV-EP and CVV-DEP: the paper's means of three runs.
PUBLISHED = {
    "Booth": (9, 7.3, 7.3),
    "Six-hump camel": (66, 63, 58),
    "Peaks": (77, 60, 53),
    "x exp(-x^2 - y^2)": (55, 41, 45),
    "Griewank": (90, 95, 77),
    "Ackley": (107, 103, 97),
}
STRUCTURES = {
    "Two masses": ("two-mass", "elongation", "not available"),
    "SC-VD storey": ("sc-vd", "sway", "0.977 to 0.983"),
}


def ordinary(X: Floats, y: Floats) -> Kriging:
    return Kriging("gaussian", nugget=0).fit(X, y)


COLUMNS = {
    "CV-V": ("cv-v", ordinary),
    "CVV-EP": ("cvv-ep", ordinary),
    "CVV-DEP": ("cvv-dep", ordinary),
    "Sobol": ("sobol", ordinary),
    "CVV-DEP, default surrogate": ("cvv-dep", None),
}


def campaigns(problem: Problem, inputs: Inputs, checks: int, fewest: int) -> Floats:
    """For each column and seed: the samples needed, and R^2 after `fewest` samples."""
    unseen = inputs.draw(checks, rng=0)
    truth = problem.function(unseen)

    def at_point(point: Floats) -> float:
        return problem.function(point[None])[0]

    results = np.full((len(COLUMNS), len(SEEDS), 2), float(CAP))
    for column, (method, fit) in zip(results, COLUMNS.values(), strict=True):
        for result, seed in zip(column, SEEDS, strict=True):
            for step in learning_steps(at_point, inputs, method=method, fit=fit, seed=seed):
                found = step.model.validate(unseen, truth)
                if found.nrmse < GOAL:
                    result[0] = min(result[0], step.evaluations)
                if step.evaluations == fewest:
                    result[1] = found.r2
                if step.evaluations >= max(result[0], fewest):
                    break
    return results


def structure(case: str, response: str) -> Floats:
    study = reference_case(case)
    problem = Problem(lambda points: sweep(study, points, workers=1)[response], study.inputs.bounds.tolist())
    return campaigns(problem, study.inputs, 2_000, BUDGET)


def counted(results: Floats) -> list[str]:
    quartiles = np.quantile(results[..., 0], [0.25, 0.5, 0.75], axis=1).T
    return [f"{median:g} ({low:.0f} to {high:.0f})" for low, median, high in quartiles]


def relative(counts: Floats) -> list[str]:
    """Each column over CVV-DEP, as the geometric mean of (cases, columns) counts."""
    return [f"{ratio:.2f}" for ratio in gmean(counts / counts[:, 2:3])]


def main() -> None:
    rows, medians = [], []
    for name, published in PUBLISHED.items():
        print(name, file=sys.stderr)
        results = campaigns(PROBLEMS[name], Inputs(PROBLEMS[name].bounds), 10_000, 5)
        medians.append(np.median(results[..., 0], axis=1))
        rows.append([name, ", ".join(map(str, published)), *counted(results)])
    theirs = ", ".join(relative(np.array(list(PUBLISHED.values()))))
    rows.append(["Over CVV-DEP, geometric mean of the six", theirs, *relative(np.array(medians))])
    for name, (case, response, published) in STRUCTURES.items():
        print(name, file=sys.stderr)
        results = structure(case, response)
        rows.append([name, "not available", *counted(results)])
        scores = [f"{median:.4f}" for median in np.median(results[..., 1], axis=1)]
        rows.append([f"{name}: R^2 after {BUDGET} tests", published, *scores])
    print_section(
        "Samplers beside the CVV-DEP paper",
        "Samples, five starters included, until the RMSE first falls below 1% of the range: median and quartiles "
        f"of {len(SEEDS)} seeds, capped at {CAP}. The RMSE is of 10,000 random points, or on 2,000 for a structure "
        "(El Centro 1940, no twin). All columns but the last use interpolating Gaussian Kriging. The functions are "
        "stand-ins for the paper's, whose formulas were not available, and the structures are partly reconstructed, "
        "so compare the ratios and not the counts.",
        ["Case", "Paper: CV-V, CVV-EP, CVV-DEP", *COLUMNS],
        rows,
    )


if __name__ == "__main__":
    main()
