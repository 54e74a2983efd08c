"""How long the hydrogen-desorption study of `examples/tds` takes."""

import sys
import time
from collections.abc import Callable

from threadpoolctl import threadpool_limits

from benchmarks.support.figures import print_section
from examples.tds import solver
from examples.tds.study import TWO_TRAPS, FluxModel, infer_traps, random_points

SEED = 7
POINTS = 5000


def timed[Result](title: str, work: Callable[[], Result]) -> tuple[Result, float]:
    print(title, file=sys.stderr)
    began = time.process_time()
    return work(), time.process_time() - began


def main() -> None:
    points = random_points(POINTS, SEED)
    solver.flux(points[:1])
    with threadpool_limits(1):
        model, training = timed("training", lambda: FluxModel.train(seed=SEED))
        error = float(model.validate(points).rmse)
        _, singly = timed("one at a time", lambda: [model.flux(point) for point in points[:, None]])
        _, together = timed("together", lambda: model.flux(points))
        _, solving = timed("solver", lambda: solver.flux(points))
        chain, inferring = timed("EI", lambda: infer_traps(model.spectra, error, TWO_TRAPS, SEED))
    worth = f"{len(chain.pooled):,} draws, worth {chain.ess.min():,.0f} independent ones"
    print_section(
        "Hydrogen desorption: speed",
        "Processor time, summed over threads. The paper's figures are from another machine.",
        ["Work", "Target", "Measured"],
        [
            (
                "One point, in a call of its own",
                "at most 20 us (paper: 2 ms)",
                f"{singly / POINTS * 1e6:.1f} us",
            ),
            (f"One point of {POINTS:,} in a call", "", f"{together / POINTS * 1e6:.2f} us"),
            ("One run of the solver", "", f"{solving / POINTS * 1e6:.0f} us"),
            (
                f"Training on {model.training_points:,} points, with the solver's runs",
                "",
                f"{training:.0f} s",
            ),
            (
                "Experiment EI, after training",
                "about a minute (paper: four hours)",
                f"{inferring:.0f} s for {worth}",
            ),
        ],
    )


if __name__ == "__main__":
    main()
