"""A mixture fitted to draws: it proposes the jumps, and its components shape the random walk."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .stepping import Components, log_mixture

_EM_ITERATIONS = 8
_WORTHWHILE_GAIN = 0.02  # in mean log density of the draws that were held out


@dataclass(frozen=True)
class Mixture:
    """Fitted as Gaussians, and drawn from as Student-t, whose tails cover what the fit missed."""

    weights: np.ndarray
    means: np.ndarray
    factors: np.ndarray  # Cholesky factors of the covariances

    @classmethod
    def single(cls, mean: np.ndarray, covariance: np.ndarray) -> Mixture:
        return cls(np.ones(1), mean[None].copy(), np.linalg.cholesky(covariance)[None])

    @property
    def freedom(self) -> int:
        return self.means.shape[1] + 4  # the compiled density relies on this

    @property
    def local_covariance(self) -> np.ndarray:
        """The spread within components, without the distances between them."""
        return np.einsum("k,kij,klj->il", self.weights, self.factors, self.factors)

    @cached_property
    def _log_heights(self) -> np.ndarray:
        return np.log(self.weights) - np.log(self.factors.diagonal(axis1=1, axis2=2)).sum(axis=1)

    @cached_property
    def components(self) -> Components:
        whiteners = np.linalg.inv(self.factors) / np.sqrt(self.freedom)
        return Components(np.exp(self._log_heights - self._log_heights.max()), self.means, whiteners)

    def log_density(self, points: np.ndarray) -> np.ndarray:
        """Up to a constant."""
        values = np.empty(len(points))
        log_mixture(self.components, points, values)
        return values

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        points = rng.standard_normal((count, self.means.shape[1]))
        points *= np.sqrt(self.freedom / rng.chisquare(self.freedom, (count, 1)))
        parts = np.split(points, np.cumsum(rng.multinomial(count, self.weights))[:-1])
        for part, mean, factor in zip(parts, self.means, self.factors, strict=True):
            part[:] = part @ factor.T + mean
        return points.take(rng.permutation(count), axis=0) if len(parts) > 1 else points

    def memberships(self, columns: np.ndarray) -> tuple[np.ndarray, float]:
        """Each Gaussian's share of each column of (dimensions, points), and their mean log density."""
        whitened = np.linalg.inv(self.factors) @ (columns - self.means[:, :, None])
        shares = self._log_heights[:, None] - 0.5 * np.einsum("kin,kin->kn", whitened, whitened)
        largest = shares.max(axis=0)
        shares = np.exp(np.maximum(shares - largest, -60.0))  # subnormal numbers are slow
        totals = shares.sum(axis=0)
        return shares / totals, float(np.mean(largest + np.log(totals)))


def fit_mixture(
    points: np.ndarray, metric: np.ndarray, most_components: int, patience: int, rng: np.random.Generator
) -> Mixture:
    """Double the components until that fails `patience` times to predict the held-out draws better.

    Related draws must be neighbours in `points`. `metric` is a covariance that says what is far apart.
    """
    centre, factor = points.mean(axis=0), np.linalg.cholesky(metric)
    columns = np.linalg.inv(factor) @ (points - centre).T
    held_out = np.arange(len(points)) * 24 // len(points) % 3 == 1
    training, checking = columns[:, ~held_out], columns[:, held_out]
    best, best_score, count, failures = None, -np.inf, 1, 0
    while best is None or (count <= most_components and failures < patience):
        candidate = _refine(training, _seed(training, count, rng), _EM_ITERATIONS if count > 1 else 0)
        score = candidate.memberships(checking)[1]
        failures += 1
        if best is None or score > best_score + _WORTHWHILE_GAIN:
            best, best_score, failures = candidate, score, 0
        count *= 2
    best = _refine(columns, best.memberships(columns)[0], 3 if len(best.weights) > 1 else 0)
    return Mixture(best.weights, centre + best.means @ factor.T, factor @ best.factors)


def _seed(columns: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Memberships by k-means++, which gives a small, distant mode a component of its own."""
    distances = np.empty((count, columns.shape[1]))
    nearest = np.ones(columns.shape[1])
    for k in range(count):
        cumulative = np.cumsum(nearest)
        chosen = np.searchsorted(cumulative, rng.random() * cumulative[-1])
        distances[k] = np.square(columns - columns[:, chosen, None]).sum(axis=0)
        nearest = np.minimum(nearest, distances[k]) if k else distances[k]
    return (distances.argmin(axis=0) == np.arange(count)[:, None]).astype(float)


def _refine(columns: np.ndarray, shares: np.ndarray, iterations: int) -> Mixture:
    """Expectation maximisation."""
    mixture = _from_memberships(columns, shares)
    for _ in range(iterations):
        mixture = _from_memberships(columns, mixture.memberships(columns)[0])
    return mixture


def _from_memberships(columns: np.ndarray, shares: np.ndarray) -> Mixture:
    dimensions = len(columns)
    sizes = shares.sum(axis=1)
    kept = sizes >= min(dimensions + 1, sizes.max())
    shares, sizes = shares[kept], sizes[kept]
    means = shares @ columns.T / sizes[:, None]
    centred = columns - means[:, :, None]
    covariances = (centred * (shares / sizes[:, None])[:, None, :]) @ centred.transpose(0, 2, 1)
    # Chains repeat points, so a component may have no width in some direction, or in any.
    ridge = (np.trace(covariances, axis1=1, axis2=2) + 1) * (1e-3 / sizes**3 + 1e-13)
    factors = np.linalg.cholesky(covariances + ridge[:, None, None] * np.eye(dimensions))
    return Mixture(sizes / sizes.sum(), means, factors)
