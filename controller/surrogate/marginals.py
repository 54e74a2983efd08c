"""Independent input distributions as tables of quantiles, and their orthonormal polynomials."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from .arrays import Floats, Seed

MAX_DEGREE = 20

# The trapezoidal rule in the normal score converges geometrically for any smooth quantile function.
_SCORES = np.linspace(-12.0, 12.0, 481)
_TAILS = ndtr(-np.abs(_SCORES))
_WEIGHTS = np.exp(-0.5 * _SCORES**2) / np.exp(-0.5 * _SCORES**2).sum()


def legendre_recurrence(low: Floats, high: Floats) -> Floats:
    """Recurrence of the polynomials that are orthonormal on a box, as (inputs, 2, degrees)."""
    degrees = np.arange(MAX_DEGREE + 1.0)
    recurrence = np.empty((len(low), 2, MAX_DEGREE + 1))
    recurrence[:, 0] = 0.5 * (low + high)[:, None]
    recurrence[:, 1] = 0.5 * (high - low)[:, None] * (degrees / np.sqrt(np.abs(4.0 * degrees**2 - 1.0)))
    return recurrence


def bounding_box(points: Floats) -> tuple[Floats, Floats]:
    """The box around the points. An input that never varies gets a width of its own size, or of one."""
    low, high = points.min(axis=0), points.max(axis=0)
    return low, np.where(high > low, high, low + np.where(low == 0.0, 1.0, np.abs(low)))


@dataclass(frozen=True, eq=False)
class Marginals:
    """One row of quantiles for each input. Plain numbers, so a saved model needs no scipy object."""

    quantiles: Floats

    @classmethod
    def of(cls, distributions: Sequence[Any], inputs: int) -> Marginals:
        if len(distributions) != inputs:
            raise ValueError(f"{len(distributions)} distributions were given for {inputs} inputs")
        return cls(np.array([_quantiles(as_distribution(entry, k)) for k, entry in enumerate(distributions)]))

    @classmethod
    def uniform(cls, low: Floats, high: Floats) -> Marginals:
        return cls(low[:, None] + (high - low)[:, None] * ndtr(_SCORES))

    @cached_property
    def recurrence(self) -> Floats:
        """a and b of b[k+1] p[k+1] = (x - a[k]) p[k] - b[k] p[k-1], by the Stieltjes procedure."""
        median = self.quantiles[:, len(_SCORES) // 2, None]
        nodes = self.quantiles - median
        recurrence = np.zeros((len(nodes), 2, MAX_DEGREE + 1))
        before, now = np.zeros_like(nodes), np.broadcast_to(np.sqrt(_WEIGHTS), nodes.shape)
        for degree in range(MAX_DEGREE):
            centre = np.vecdot(nodes * now, now)
            after = (nodes - centre[:, None]) * now - recurrence[:, 1, degree, None] * before
            norm = np.sqrt(np.vecdot(after, after))
            recurrence[:, 0, degree], recurrence[:, 1, degree + 1] = centre, norm
            before, now = now, after / norm[:, None]
        recurrence[:, 0] += median
        return recurrence

    @cached_property
    def heavy(self) -> list[int]:
        """The inputs with a tail heavier than a normal one, where a fitted polynomial would run wild."""
        return self._reaching(1.01)

    @cached_property
    def unbounded(self) -> list[int]:
        return self._reaching(0.75)

    def _reaching(self, ratio: float) -> list[int]:
        """The inputs whose far quantiles lie further out than `ratio` times those of a like normal one."""
        reach = np.abs(self.quantiles - self.quantiles[:, len(_SCORES) // 2, None])
        near, far = (reach[:, np.isclose(np.abs(_SCORES), score)] / score for score in (3.0, 6.0))
        return np.flatnonzero((far > ratio * near).any(axis=1)).tolist()

    def tamed(self) -> Marginals:
        """With a standard normal in the place of each heavy-tailed input."""
        quantiles = self.quantiles.copy()
        quantiles[self.heavy] = _SCORES
        return Marginals(quantiles)

    def tame(self, points: Floats) -> Floats:
        """The same points under the `tamed` distributions."""
        points = points.copy()
        for axis in self.heavy:
            from scipy.interpolate import PchipInterpolator

            knots, rows = np.unique(self.quantiles[axis], return_index=True)
            to_score = PchipInterpolator(knots, _SCORES[rows])
            points[:, axis] = to_score(points[:, axis].clip(knots[0], knots[-1]))
        return points

    def draw(self, count: int, seed: Seed, copies: int = 1) -> Floats:
        """Scrambled Sobol points, as (copies, count, inputs). The copies are independent."""
        from scipy.interpolate import CubicSpline
        from scipy.stats import qmc

        inputs = len(self.quantiles)
        unit = qmc.Sobol(copies * inputs, rng=seed).random_base2(int(count - 1).bit_length())[:count]
        scores = ndtri(unit.clip(1e-12, 1.0 - 1e-12)).reshape(count, copies, inputs).T
        curves = [CubicSpline(_SCORES, row) for row in self.quantiles]
        return np.stack([curve(score) for curve, score in zip(curves, scores, strict=True)], axis=-1)


def as_distribution(entry: Any, index: int) -> Any:
    """A frozen scipy.stats distribution as it is, or the uniform one between a (low, high) pair."""
    if all(hasattr(entry, method) for method in ("ppf", "isf", "cdf", "support")):
        return entry
    from scipy.stats import uniform

    pair = np.shape(entry) == (2,) and all(isinstance(end, Real) for end in entry)
    if not (pair and -np.inf < entry[0] < entry[1] < np.inf):
        raise ValueError(f"input {index} is {entry!r}; give a frozen scipy.stats distribution or (low, high)")
    return uniform(entry[0], entry[1] - entry[0])


def _quantiles(distribution: Any) -> Floats:
    lower = _SCORES <= 0.0
    with np.errstate(all="ignore"):
        values = np.concatenate([distribution.ppf(_TAILS[lower]), distribution.isf(_TAILS[~lower])])
    good = np.isfinite(values)
    if not good.any() or np.ptp(values[good]) == 0.0:
        raise ValueError("a distribution has no spread or invalid parameters; check its scale and shape")
    # Many distributions cannot resolve their far tails, which then stay at the last finite quantile.
    return np.interp(_SCORES, _SCORES[good], values[good])
