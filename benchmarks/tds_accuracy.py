"""The hydrogen-desorption study of `examples/tds`, beside the published figures."""

import sys
from collections.abc import Iterator

import numpy as np
from scipy.signal import find_peaks
from scipy.stats import ks_2samp

from benchmarks.support.figures import print_section
from examples.tds import solver
from examples.tds.study import (
    HIDDEN_TRAP,
    HIDDEN_TRAP_NOISY,
    NAMES,
    TWO_TRAPS,
    FluxModel,
    infer_traps,
    random_points,
)
from hybridlab.controller.inference import Chain, highest_density_region

SEED = 7  # the example, on which the settings were chosen, uses others
VALIDATION_POINTS = 36_000
# (kelvin, flux) by traps, from backward Euler with 100 cells and 3,000 steps.
PEAKS = {
    (-35, -25, -2.5, -3): [(1009, 1.105e-4)],
    (-15, -30, -6, -3): [(830, 4.19e-5)],
    (-35, -30, -4, -6): [(814, 5.00e-6)],
    (-35, -15, -3, -3): [(490, 5.86e-5), (945, 3.74e-5)],
    (-14, -11, -5.5, -6.5): [],
}

Row = tuple[str, str, str]


def worst_peak_error() -> float:
    """Of any peak's temperature or height; infinite if a spectrum has another number of peaks."""
    kelvin, worst = np.linspace(*solver.KELVIN_RANGE, 2000), 0.0
    for flux, listed in zip(solver.spectra(list(PEAKS), kelvin), PEAKS.values(), strict=True):
        found = find_peaks(flux, prominence=1e-8)[0]
        if len(found) != len(listed):
            return np.inf
        worst = np.abs(np.c_[kelvin[found], flux[found]] / np.reshape(listed, (-1, 2)) - 1).max(initial=worst)
    return worst


def spans(pieces: list[tuple[float, float]], digits: int = 1) -> str:
    return " and ".join(f"({low:.{digits}f}, {high:.{digits}f})" for low, high in pieces)


def two_traps(title: str, through_surrogate: Chain, through_solver: Chain) -> Iterator[Row]:
    for name, chain in (("surrogate", through_surrogate), ("solver", through_solver)):
        share = np.mean(chain.pooled[:, 0] < chain.pooled[:, 1])
        yield f"{title}, {name}: the modes' weights", "45 to 55% each", f"{share:.1%} and {1 - share:.1%}"
        yield (
            f"{title}, {name}: 80% region of dH1",
            "paper: (-38.0, -33.1) and (-28.9, -22.6)",
            spans(chain.regions(0.8)["dH1"]),
        )
    distances = ks_2samp(through_surrogate.pooled, through_solver.pooled, method="asymp").statistic
    by_chance = 1.36 * np.sqrt(1 / through_surrogate.ess.min() + 1 / through_solver.ess.min())
    yield (
        f"{title}: largest gap between the two posteriors' marginal CDFs",
        f"agree (sampling alone may give {by_chance:.3f})",
        f"{distances.max():.3f} ({NAMES[distances.argmax()]})",
    )


def hidden_trap(title: str, chain: Chain) -> Iterator[Row]:
    """The traps can swap, so each draw's visible one is taken to be that with the taller spectrum."""
    draws = chain.pooled[::10]
    alone = [np.c_[draws[:, [i, i, 2 + i]], np.full(len(draws), -12)] for i in (0, 1)]
    heights = [solver.spectra(traps, np.linspace(600, 1100, 20)).max(axis=1) for traps in alone]
    visible = np.where((heights[0] > heights[1])[:, None], draws[:, [0, 2]], draws[:, [1, 3]])
    for name, target, column in zip(("dH", "log10 N"), ("-30.0", "-3.01"), visible.T, strict=True):
        mode = np.mean(max(highest_density_region(column, 0.3, 1000), key=np.ptp))
        figure = f"{mode:.2f}; 80% region {spans(highest_density_region(column, 0.8, 1000), 2)}"
        yield f"{title}: mode of the visible trap's {name}", f"paper: {target}", figure


def measure() -> Iterator[Row]:
    yield "Solver: worst error of a listed peak", "at most 1%", f"{worst_peak_error():.2%}"
    model = FluxModel.train(seed=SEED)
    accuracy = model.validate(random_points(VALIDATION_POINTS, SEED))
    yield "Training points", "at most 54,000 (paper: 108,000)", f"{model.training_points:,}"
    yield f"R^2 of the flux on {VALIDATION_POINTS:,} other points", "at least 0.9995", f"{accuracy.r2:.5f}"
    error = float(accuracy.rmse)
    for title, experiment in (
        ("EI without noise", TWO_TRAPS._replace(noise=0.0)),
        ("EI with noise", TWO_TRAPS),
    ):
        through_solver = infer_traps(solver.spectra, 0.0, experiment, SEED)
        yield from two_traps(title, infer_traps(model.spectra, error, experiment, SEED), through_solver)
    for title, experiment in (("EII without noise", HIDDEN_TRAP), ("EII with noise", HIDDEN_TRAP_NOISY)):
        yield from hidden_trap(title, infer_traps(model.spectra, error, experiment, SEED))


def main() -> None:
    rows = []
    for row in measure():
        print(*row, sep=" | ", file=sys.stderr)
        rows.append(row)
    print_section(
        "Hydrogen desorption: accuracy",
        "A reconstruction: the paper's temperatures are not known, so 100 evenly spaced ones are observed. Each "
        "training point is one run of the solver, read at one temperature. The surrogate is a multi-element PCK "
        "of the flux's square root, and knows nothing of the traps' symmetry. EI's likelihood has a standard "
        "deviation of 3.2e-5 whether or not that noise is added; one draw of it can move the modes until they "
        "touch. In EII the noise is inferred.",
        ["Figure", "Target", "Measured"],
        rows,
    )


if __name__ == "__main__":
    main()
