"""Which traps explain a desorption spectrum? A multi-element PCK stands in for the solver, and DRAM asks it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy import stats

from hybridlab.controller.inference import Chain, infer_inputs
from hybridlab.controller.sampling import refine
from hybridlab.controller.surrogate import Accuracy, Kriging, accuracy

from . import solver

NAMES = ("dH1", "dH2", "log10 N1", "log10 N2")
TRAP_RANGES = [(-40.0, -10.0), (-40.0, -10.0), (-7.0, -2.0), (-7.0, -2.0)]
RANGES = [solver.KELVIN_RANGE, *TRAP_RANGES]
KELVIN = np.linspace(*solver.KELVIN_RANGE, 100)
TRAINING_POINTS = 27_000

Spectra = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Experiment(NamedTuple):
    title: str
    traps: tuple[float, float, float, float]
    noise: float  # added to the spectrum
    stated_noise: float | None = None  # None has it inferred

    def measure(self, seed: int) -> np.ndarray:
        exact = solver.spectra(self.traps, KELVIN, cells=100, steps=1000)[0]
        return exact + np.random.default_rng(seed).normal(0, self.noise, len(KELVIN))


TWO_TRAPS = Experiment("EI: two traps that can swap", (-25, -35, -3, -2.5), 3.2e-5, stated_noise=3.2e-5)
HIDDEN_TRAP = Experiment("EII: one trap cannot be seen", (-15, -30, -6, -3), 0.0)
HIDDEN_TRAP_NOISY = HIDDEN_TRAP._replace(title="EII with noise", noise=1.6e-5)
EXPERIMENTS = (TWO_TRAPS, HIDDEN_TRAP, HIDDEN_TRAP_NOISY)


@dataclass(frozen=True)
class FluxModel:
    """A surrogate of the flux's square root, which is smoother than the flux and keeps it positive."""

    surrogate: Kriging
    training_points: int

    @classmethod
    def train(cls, points: int = TRAINING_POINTS, seed: int = 0) -> FluxModel:
        def root_flux(at: np.ndarray) -> np.ndarray:
            return np.sqrt(solver.flux(at).clip(0))

        learnt = refine(root_flux, RANGES, points, points_per_element=300, seed=seed)
        return cls(learnt.model, learnt.evaluations)

    def flux(self, points: np.ndarray) -> np.ndarray:
        return np.maximum(self.surrogate.predict(points), 0.0) ** 2

    def spectra(self, traps: np.ndarray, kelvin: np.ndarray) -> np.ndarray:
        points = np.empty((len(traps), len(kelvin), len(RANGES)))
        points[:, :, 0], points[:, :, 1:] = kelvin, traps[:, None]
        return self.flux(points.reshape(-1, len(RANGES))).reshape(len(traps), -1)

    def validate(self, points: np.ndarray) -> Accuracy:
        """Of the flux itself."""
        return accuracy(solver.flux(points), self.flux(points))


def random_points(count: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).uniform(*np.transpose(RANGES), (count, len(RANGES)))


def infer_traps(
    spectra: Spectra,
    error: float,
    experiment: Experiment,
    seed: int,
    effort: Literal["quick", "full", "thorough"] = "full",
) -> Chain:
    """`error` is the RMS error of `spectra`, which adds to the noise."""

    def predict(traps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        flux = spectra(traps, KELVIN)
        return flux, np.full_like(flux, error)

    return infer_inputs(
        predict,
        [stats.uniform(low, high - low) for low, high in TRAP_RANGES],
        experiment.measure(seed),
        experiment.stated_noise,
        effort=effort,
        seed=seed,
        names=NAMES,
    )
