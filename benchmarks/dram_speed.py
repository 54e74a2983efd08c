"""Effective samples a second: DRAM beside emcee."""

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import emcee
import numba
import numpy as np
from arviz_stats.base import array_stats

from benchmarks.support.figures import if_missed, print_section
from hybridlab.controller.inference import dram

SEEDS = (1, 2, 3)
DRAWS = 256_000  # in all, for either sampler
WALKERS = (32, 128, 512)

_TIMES = np.linspace(0, 5, 30)
_DECAY = np.exp(-0.5 * _TIMES) * np.cos(3 * _TIMES) + np.random.default_rng(0).normal(0, 0.1, 30)


# Each density takes its coordinates on the first axis, so the same text serves a point and a batch.
def gaussian(x: np.ndarray) -> Any:
    total = x[0] ** 2
    for i in range(1, len(x)):
        total = total + (x[i] - 0.9 * x[i - 1]) ** 2 / 0.19
    return -0.5 * total


def banana(x: np.ndarray) -> Any:
    return -0.5 * (x[0] ** 2 / 100 + (x[1] + 0.03 * x[0] ** 2 - 3) ** 2)


def decay_fit(x: np.ndarray) -> Any:
    total = ((x[0] - 1) ** 2 + (x[1] - 0.5) ** 2 + (x[2] - 3) ** 2 + x[3] ** 2) / 0.25
    for i in range(len(_TIMES)):
        residual = x[0] * np.exp(-x[1] * _TIMES[i]) * np.cos(x[2] * _TIMES[i] + x[3]) - _DECAY[i]
        total = total + residual**2 / 0.01
    return -0.5 * total


CASES = {
    "Gaussian, 4-D": (gaussian, np.zeros(4)),
    "Gaussian, 10-D": (gaussian, np.zeros(10)),
    "Banana, 2-D": (banana, np.zeros(2)),
    "Damped cosine fit, 4-D": (decay_fit, np.array([1, 0.5, 3, 0])),
}


def rate(sample: Callable[[int], np.ndarray], seeds: tuple[int, ...] = SEEDS) -> float:
    rates = []
    for seed in seeds:
        began = time.process_time()
        samples = sample(seed)
        elapsed = time.process_time() - began
        rates.append(np.min(array_stats.ess(samples.transpose(2, 0, 1))) / elapsed)
    return float(np.median(rates))


def run_dram(density: Any, start: np.ndarray, chains: int, seed: int, **options: Any) -> np.ndarray:
    return dram(density, start, DRAWS // chains, seed, chains=chains, **options).samples


def run_emcee(density: Any, posterior: np.ndarray, walkers: int, seed: int) -> np.ndarray:
    start = np.random.default_rng(seed).choice(posterior, walkers, replace=False)
    sampler = emcee.EnsembleSampler(*start.shape, density, moves=emcee.moves.DEMove(), vectorize=True)
    state = emcee.State(start, random_state=np.random.RandomState(seed).get_state())
    sampler.run_mcmc(state, DRAWS // max(walkers, 128))
    return sampler.get_chain().swapaxes(0, 1)


def compare(name: str, density: Any, start: np.ndarray) -> list[str]:
    print(name, file=sys.stderr)
    compiled = numba.njit(density)
    posterior = np.unique(dram(compiled, start, 5000).pooled, axis=0)

    def vectorised(points: np.ndarray) -> np.ndarray:
        return density(points.T)

    trials = {count: rate(partial(run_emcee, vectorised, posterior, count), (0,)) for count in WALKERS}
    walkers = max(WALKERS, key=trials.__getitem__)
    peer = rate(partial(run_emcee, vectorised, posterior, walkers))
    ours = [
        rate(partial(run_dram, vectorised, start, 64, vectorized=True)),
        rate(partial(run_dram, compiled, start, 4)),
        rate(partial(run_dram, vectorised, start, 64, vectorized=True, jumps=False), (1,)),
    ]
    cells = [
        f"{each:,.0f} ({each / peer:.1f}x){if_missed(each < target * peer)}"
        for each, target in zip(ours, (2, 10, 0), strict=True)
    ]
    return [name, f"{peer:,.0f} ({walkers} walkers)", *cells]


def main() -> None:
    rows = [compare(name, *case) for name, case in CASES.items()]
    print_section(
        "DRAM beside emcee",
        f"Effective samples a second of one core (ArviZ's bulk ESS, worst dimension, median of three seeds). "
        f"emcee {emcee.__version__} uses `DEMove` on the vectorised density, with the best of "
        f"{', '.join(map(str, WALKERS))} walkers, and starts on draws from the posterior so that it needs no "
        f"burn-in. DRAM starts from one point, and its time includes the mode search and the warm-up, but not "
        f"compiling; the last column (one seed) is DRAM as published.",
        [
            "Density",
            "emcee",
            "Same Python density (target 2x)",
            "Compiled density (target 10x)",
            "Python density, `jumps=False`",
        ],
        rows,
    )


if __name__ == "__main__":
    main()
