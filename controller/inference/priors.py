"""Independent priors from `scipy.stats`, cut to bounds."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

type LogPdf = Callable[[np.ndarray], np.ndarray]


class Prior:
    """One distribution for each dimension; `None` is flat between the bounds."""

    def __init__(
        self, dimensions: int, priors: Sequence[Any] | None = None, bounds: ArrayLike | None = None
    ) -> None:
        self.distributions = [None] * dimensions if priors is None else list(priors)
        if len(self.distributions) != dimensions:
            raise ValueError(
                f"priors has {len(self.distributions)} entries for {dimensions} dimensions; "
                "give one for each, or None where it is flat"
            )
        self.support = _read_bounds(bounds, dimensions)
        self._terms: list[tuple[int, LogPdf]] = []
        for index, distribution in enumerate(self.distributions):
            if distribution is not None:
                self._take(index, distribution)

    def _take(self, index: int, distribution: Any) -> None:
        try:
            low, high = distribution.support()
            log_pdf = distribution.logpdf
        except (AttributeError, TypeError) as error:
            raise ValueError(
                f"priors[{index}] is not a continuous distribution; give one such as scipy.stats.norm(0, 1)"
            ) from error
        if not low < high:
            raise ValueError(f"priors[{index}] has invalid parameters; check that its scale is positive")
        low, high = max(low, self.support[0, index]), min(high, self.support[1, index])
        if not distribution.cdf(low) < distribution.cdf(high):
            raise ValueError(f"priors[{index}] has no weight within bounds[{index}]; widen the bounds")
        self.support[:, index] = low, high
        if _family(distribution) != "uniform":
            self._terms.append((index, _parabola(distribution) or log_pdf))

    @property
    def flat(self) -> bool:
        return not self._terms

    @property
    def proper(self) -> np.ndarray:
        """Which dimensions can be drawn from."""
        stated = np.array([each is not None for each in self.distributions])
        return stated | np.isfinite(self.support).all(axis=0)

    def contains(self, points: np.ndarray) -> np.ndarray:
        return ((points > self.support[0]) & (points < self.support[1])).all(axis=1)

    def log_density(self, points: np.ndarray) -> np.ndarray | float:
        """Up to a constant, for points within the support."""
        return sum((term(points[:, index]) for index, term in self._terms), 0.0)

    def quantiles(self, index: int, probabilities: np.ndarray) -> np.ndarray:
        """Of one proper dimension, within its bounds."""
        distribution, (low, high) = self.distributions[index], self.support[:, index]
        if distribution is None or _family(distribution) == "uniform":
            return low + probabilities * (high - low)
        below, above = distribution.cdf([low, high])
        inverse = distribution.ppf if hasattr(distribution, "ppf") else distribution.icdf
        return inverse(below + probabilities * (above - below))


def _read_bounds(bounds: ArrayLike | None, dimensions: int) -> np.ndarray:
    unbounded = np.tile([-np.inf, np.inf], (dimensions, 1))
    pairs = unbounded if bounds is None else np.atleast_2d(np.array(bounds, dtype=float))
    if pairs.shape != (dimensions, 2):
        raise ValueError(f"bounds has shape {pairs.shape}; give {dimensions} pairs of (low, high)")
    pairs = np.where(np.isnan(pairs), unbounded, pairs)  # None reads as NaN
    for index, (low, high) in enumerate(pairs):
        if low >= high:
            raise ValueError(f"bounds[{index}] is ({low:g}, {high:g}); low must be below high")
    return pairs.T.copy()


def _family(distribution: Any) -> str:
    return getattr(getattr(distribution, "dist", None), "name", "")


def _parabola(distribution: Any) -> LogPdf | None:
    """A log density that is a parabola in x or log x, to spare the 100 us of each call to SciPy."""
    family = _family(distribution)
    if family in ("norm", "truncnorm"):
        axis = np.positive
    elif family in ("lognorm", "loguniform", "reciprocal") and not _location(distribution):
        axis = np.log
    else:
        return None
    knots = distribution.ppf([0.05, 0.5, 0.95])
    centre, width = axis(knots[1]), axis(knots[2]) - axis(knots[0])
    square, linear, _ = np.polyfit((axis(knots) - centre) / width, distribution.logpdf(knots), 2)

    def log_pdf(x: np.ndarray) -> np.ndarray:
        reduced = (axis(x) - centre) / width
        return (square * reduced + linear) * reduced

    return log_pdf


def _location(distribution: Any) -> float:
    after_shapes = distribution.args[distribution.dist.numargs :]
    return after_shapes[0] if after_shapes else distribution.kwds.get("loc", 0.0)
