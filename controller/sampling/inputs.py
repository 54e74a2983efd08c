"""The space in which points are chosen: independent distributions with their tails cut."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..surrogate.arrays import Floats, Seed
from ..surrogate.marginals import as_distribution


class Inputs:
    """Each input is a frozen scipy.stats distribution, or a (low, high) pair for a uniform one.

    A side on which the density dies away is cut where `tail` of the probability lies beyond, so that no
    absurd point is drawn.
    """

    def __init__(self, distributions: Sequence[Any], tail: float = 1e-3) -> None:
        if not 0.0 < tail < 0.5:
            raise ValueError(f"tail is {tail}; it must lie between 0 and 0.5")
        if not len(distributions):
            raise ValueError("there are no inputs; give at least one distribution")
        self.distributions = [as_distribution(entry, index) for index, entry in enumerate(distributions)]
        tails = np.array([_tails(distribution) for distribution in self.distributions])
        self._levels = np.where(tails, [tail, 1.0 - tail], [0.0, 1.0]).T
        self.low, self.high = self.quantiles(np.array([[0.0], [1.0]]).repeat(len(self), axis=1))
        for index in np.flatnonzero(~(self.low < self.high)):
            raise ValueError(f"input {index} has no spread or invalid parameters; check its distribution")

    @classmethod
    def of(cls, inputs: Space) -> Inputs:
        return inputs if isinstance(inputs, Inputs) else cls(inputs)

    def __len__(self) -> int:
        return len(self.distributions)

    @property
    def bounds(self) -> Floats:
        """(inputs, 2): the lowest and highest value that can be drawn."""
        return np.column_stack([self.low, self.high])

    def to_unit(self, points: ArrayLike) -> Floats:
        """Scale each input by its range."""
        return (np.asarray(points, float) - self.low) / (self.high - self.low)

    def from_unit(self, unit: ArrayLike) -> Floats:
        return self.low + np.asarray(unit, float) * (self.high - self.low)

    def quantiles(self, levels: Floats) -> Floats:
        """The points at (points, inputs) probabilities of the cut distributions."""
        levels = self._levels[0] + levels * (self._levels[1] - self._levels[0])
        return np.column_stack([one.ppf(row) for one, row in zip(self.distributions, levels.T, strict=True)])

    def levels(self, points: Floats) -> Floats:
        """The inverse of `quantiles`."""
        levels = np.column_stack(
            [one.cdf(row) for one, row in zip(self.distributions, points.T, strict=True)]
        )
        return ((levels - self._levels[0]) / (self._levels[1] - self._levels[0])).clip(0.0, 1.0)

    def draw(self, count: int, rng: Seed = 0) -> Floats:
        """Independent random points, as (count, inputs)."""
        return self.quantiles(np.random.default_rng(rng).random((count, len(self))))

    def rows(self, points: ArrayLike | None, name: str) -> Floats:
        """`points` as a checked (points, inputs) array; None has no rows."""
        array = np.asarray([] if points is None else points, float)
        if array.ndim == 1 and (len(self) == 1 or len(array) in (0, len(self))):
            array = array.reshape(-1, len(self))
        if array.ndim != 2 or array.shape[1] != len(self) or not np.isfinite(array).all():
            raise ValueError(f"{name} must be finite and of shape (points, {len(self)}); it is {array.shape}")
        return array


def _tails(distribution: Any) -> list[bool]:
    """Whether each side is a tail. At an edge, a thousandth of the probability takes a thousandth of the width."""
    sides = zip(distribution.support(), (distribution.ppf, distribution.isf), strict=True)
    return [np.isinf(end) or 300.0 * abs(at(1e-7) - end) > abs(at(1e-4) - end) for end, at in sides]


type Space = Inputs | Sequence[Any]
