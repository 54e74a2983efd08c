"""Finding the modes: particles are carried from a broad reference to the target by tempering."""

import numpy as np

from .population import Population
from .priors import Prior
from .target import Target

_MOST_STAGES = 60
_KEPT_SHARE = 0.5  # of the effective number of particles, from one stage to the next


class Reference:
    """The prior where that can be drawn from; elsewhere a Cauchy density about `centre`."""

    def __init__(self, prior: Prior, centre: np.ndarray, width: np.ndarray) -> None:
        self._prior = prior
        self._open = ~prior.proper
        self._centre, self._width = centre, width

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """A Latin hypercube."""
        strata = rng.permuted(np.tile(np.arange(count), (len(self._open), 1)), axis=1)
        levels = (strata + rng.random(strata.shape)) / count
        return np.column_stack([self._quantiles(index, row) for index, row in enumerate(levels)])

    def _quantiles(self, index: int, probabilities: np.ndarray) -> np.ndarray:
        if not self._open[index]:
            return self._prior.quantiles(index, probabilities)
        centre, width = self._centre[index], self._width[index]
        low, high = np.arctan((self._prior.support[:, index] - centre) / width)
        return centre + width * np.tan(low + probabilities * (high - low))

    def log_density(self, points: np.ndarray) -> np.ndarray:
        reduced = (points[:, self._open] - self._centre[self._open]) / self._width[self._open]
        return self._prior.log_density(points) - np.log1p(reduced**2).sum(axis=1)


def search_modes(
    target: Target, reference: Reference, particles: int, rng: np.random.Generator
) -> Population | None:
    """Rough draws from every mode that was found; None if the density was zero at every particle."""
    points = reference.draw(particles, rng)
    gain = target(points) - reference.log_density(points)
    if not np.isfinite(gain).any():
        return None
    low, high = np.quantile(points, [0.16, 0.84], axis=0)
    population = Population(points, gain, np.diag(((high - low) / 2) ** 2), rng)
    population.jump_share = 0.75
    power = 0.0
    for _ in range(_MOST_STAGES):
        gain = np.where(np.isfinite(gain), gain, -np.inf)
        rise = _largest_rise(gain, 1 - power)
        power = 1.0 if rise == 1 - power else power + rise
        chosen = _resample(np.exp(rise * (gain - gain.max())), rng)
        population.position = population.position[chosen]
        population.value = reference.log_density(population.position) + power * gain[chosen]
        population.adapt(population.position, len(np.unique(population.value)))
        population.run(_tempered(target, reference, power), 4 * (1 + points.shape[1] // 4))
        if power == 1:
            return population
        gain = (population.value - reference.log_density(population.position)) / power
    population.value = target(population.position)
    return population


def _tempered(target: Target, reference: Reference, power: float) -> Target:
    def log_density(points: np.ndarray) -> np.ndarray:
        return (1 - power) * reference.log_density(points) + power * target(points)

    support = target.prior.support
    return Target(log_density, Prior(support.shape[1], bounds=support.T), vectorized=True)


def _largest_rise(gain: np.ndarray, remaining: float) -> float:
    """The step in the target's power that keeps a set share of the particles effective."""
    deficit = gain[np.isfinite(gain)] - gain.max()

    def bearable(rise: float) -> bool:
        weights = np.exp(np.maximum(rise * deficit, -60.0))
        return weights.sum() ** 2 >= _KEPT_SHARE * len(deficit) * (weights @ weights)

    if bearable(remaining):
        return remaining
    low, high = 1e-40, remaining
    for _ in range(12):
        middle = float(np.sqrt(low * high))
        low, high = (middle, high) if bearable(middle) else (low, middle)
    return low


def _resample(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Systematic resampling, which leaves copies side by side."""
    cumulative = np.cumsum(weights)
    marks = (np.arange(1, len(weights) + 1) - rng.random()) / len(weights)
    return np.searchsorted(cumulative, marks * cumulative[-1])
