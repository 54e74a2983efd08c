"""Train the surrogate, infer the traps of each experiment, and draw the results: `python -m examples.tds`."""

import argparse
from pathlib import Path

import numpy as np

from hybridlab.controller.report.page import write_page

from .pictures import posterior_figure, surrogate_figure
from .study import EXPERIMENTS, TRAINING_POINTS, FluxModel, infer_traps, random_points

SEED = 1
SHOWN_TRAPS = np.array([(-35, -25, -2.5, -3), (-15, -30, -6, -3), (-35, -15, -3, -3)], dtype=float)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Hydrogen traps from desorption spectra.")
    parser.add_argument("--points", type=int, default=TRAINING_POINTS, help="solver runs to train on")
    parser.add_argument("--effort", choices=["quick", "full", "thorough"], default="full")
    parser.add_argument("--out", type=Path, default=Path("tds.html"))
    options = parser.parse_args(arguments)

    print(f"Training on {options.points:,} runs of the solver", flush=True)
    model, unseen = FluxModel.train(options.points), random_points(3000, SEED)
    accuracy = model.validate(unseen)
    summary = f"R^2 is {accuracy.r2:.5f} after {model.training_points:,} runs of the solver."
    print(summary)
    figures = [surrogate_figure(model, SHOWN_TRAPS, unseen)]
    for experiment in EXPERIMENTS:
        print(experiment.title, flush=True)
        chain = infer_traps(model.spectra, float(accuracy.rmse), experiment, SEED, options.effort)
        if chain.problem:
            print(f"  not converged: {chain.problem}")
            continue
        for name, pieces in chain.regions(0.8).items():
            print(f"  {name}, 80% region:", " and ".join(f"{low:.4g} to {high:.4g}" for low, high in pieces))
        figures.append(posterior_figure(model, experiment, experiment.measure(SEED), chain))
    write_page(options.out, "Hydrogen traps from desorption spectra", summary, figures)
    print(options.out.resolve())


if __name__ == "__main__":
    main()
