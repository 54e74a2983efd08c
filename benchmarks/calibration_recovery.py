"""Whether `calibrate` recovers a known law, with intervals that cover it at the stated rate."""

import sys

import numpy as np
from scipy.signal import lfilter

from benchmarks.support.figures import print_section
from hybridlab.controller.calibration import ForceRecord, calibrate
from hybridlab.emulators.laws import Law, LawSet

RECORDS = 30
NOISE = 0.02  # of the peak force
TIME = np.linspace(0, 6, 601)
RANGES = {
    "bilinear": {"k": (3e5, 8e5), "yield_displacement": (0.003, 0.008), "alpha": (0.05, 0.3)},
    "bouc-wen": {
        "k": (3e5, 8e5),
        "yield_displacement": (0.003, 0.008),
        "alpha": (0.05, 0.3),
        "n": (1.0, 3.0),
        "shape": (0.4, 1.0),
    },
    "sc-vd": {
        "k1": (1e6, 3e6),
        "k2": (5e4, 2e5),
        "preload": (3e3, 6e3),
        "unloading": (0.2, 0.5),
        "gap": (5e-4, 2e-3),
        "c": (1e4, 2e4),
        "exponent": (0.5, 1.0),
    },
}
NOISES = {"white": 0.0, "correlated (0.8 from sample to sample)": 0.8}


def noisy_record(law: Law, memory: float, rng: np.random.Generator) -> ForceRecord:
    """Six growing cycles, with an overtone that differs from record to record."""
    rates, sizes = 2 * np.pi * np.array([1, rng.uniform(2, 3)]), 0.004 * np.array([1, 0.2])
    phases = np.outer(TIME, rates)
    path = TIME * (np.sin(phases) @ sizes)
    velocity = np.sin(phases) @ sizes + TIME * (np.cos(phases) @ (sizes * rates))
    force = LawSet([law]).follow(path, velocity)[:, 0, 0]
    noise = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.standard_normal(len(TIME)))
    return ForceRecord(path, force + NOISE * np.abs(force).max() * noise, TIME)


def recover(name: str, noise: str) -> list[str]:
    print(name, noise, file=sys.stderr)
    covered, errors, converged = [], [], 0
    for seed in range(100, 100 + RECORDS):
        rng = np.random.default_rng([seed, *f"{name} {noise}".encode()])
        truth = {key: rng.uniform(*ends) for key, ends in RANGES[name].items()}
        found = calibrate(noisy_record(Law(name, truth), NOISES[noise], rng), name, check=False, seed=seed)
        converged += found.chain.converged
        for key, figures in found.parameters.items():
            covered.append(found.chain.converged and figures["low"] <= truth[key] <= figures["high"])
            errors.append(abs(figures["best"] / truth[key] - 1))
    spread = f"{np.median(errors):.1%}, {np.quantile(errors, 0.95):.1%}"
    return [name, noise, f"{converged} of {RECORDS}", spread, f"{np.mean(covered):.0%} of {len(covered)}"]


def main() -> None:
    print_section(
        "Recovering a known law",
        f"Each row is {RECORDS} records of 601 samples, each with its own parameters and path, and noise of "
        f"{NOISE:.0%} of the peak force. `calibrate` gets the law's name and nothing else. A run that does not "
        "converge counts as missing every parameter.",
        [
            "Law",
            "Noise",
            "Converged",
            "Parameter error: median, 95th percentile",
            "90% intervals that cover (target 90%)",
        ],
        [recover(name, noise) for name in RANGES for noise in NOISES],
    )


if __name__ == "__main__":
    main()
