"""Draws, their diagnostics, and summaries that are given only when the chains agree."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .diagnostics import effective_size, r_hat
from .regions import highest_density_region

LARGEST_R_HAT = 1.05
SMALLEST_ESS = 200


class NotConvergedError(RuntimeError):
    """A summary was asked of chains that have not converged."""


@dataclass(frozen=True, eq=False)
class Chain:
    """What `dram` returns. The draws can always be read; their summaries need `converged`."""

    samples: np.ndarray = field(repr=False)  # (chains, draws, dimensions)
    log_density: np.ndarray = field(repr=False)  # (chains, draws), up to a constant
    names: tuple[str, ...]
    covariance: np.ndarray = field(repr=False)  # within a mode, as the warm-up learnt it
    acceptance: dict[str, float]
    evaluations: int

    @property
    def last(self) -> np.ndarray:
        """Where each chain ended: with `covariance`, the start of a later run."""
        return self.samples[:, -1].copy()

    @property
    def best(self) -> np.ndarray:
        """The draw of highest density."""
        return self.samples[np.unravel_index(self.log_density.argmax(), self.log_density.shape)].copy()

    @cached_property
    def r_hat(self) -> np.ndarray:
        """Rank-normalised split R-hat of each dimension."""
        return np.array([r_hat(draws) for draws in self.samples.transpose(2, 0, 1)])

    @cached_property
    def ess(self) -> np.ndarray:
        """Bulk effective sample size of each dimension, over all chains."""
        return np.array([effective_size(draws) for draws in self.samples.transpose(2, 0, 1)])

    @cached_property
    def problem(self) -> str | None:
        """Why the draws cannot be trusted, or None."""
        if stuck := int((self.samples == self.samples[:, :1]).all(axis=1).any(axis=1).sum()):
            return f"{stuck} of {len(self.samples)} chains never moved"
        worst = self.r_hat.argmax()
        if self.r_hat[worst] > LARGEST_R_HAT:
            return f"R-hat of {self.names[worst]} is {self.r_hat[worst]:.3f}, above {LARGEST_R_HAT}"
        worst = self.ess.argmin()
        if self.ess[worst] < SMALLEST_ESS:
            return f"{self.names[worst]} has {self.ess[worst]:.0f} effective draws, under {SMALLEST_ESS}"
        return None

    @property
    def converged(self) -> bool:
        return self.problem is None

    @property
    def pooled(self) -> np.ndarray:
        """The draws of all chains, (points, dimensions). Every summary goes through this check."""
        if self.problem:
            raise NotConvergedError(
                f"the chains have not converged: {self.problem}; "
                "lengthen the warm-up and the run, or start nearer to the posterior"
            )
        return self.samples.reshape(-1, len(self.names))

    @property
    def mean(self) -> np.ndarray:
        return self.pooled.mean(axis=0)

    @property
    def sd(self) -> np.ndarray:
        return self.pooled.std(axis=0, ddof=1)

    def quantiles(self, probabilities: ArrayLike) -> np.ndarray:
        return np.quantile(self.pooled, np.asarray(probabilities, dtype=float), axis=0)

    def regions(self, probability: float = 0.9) -> dict[str, list[tuple[float, float]]]:
        """The highest-density region of each dimension, as one or more intervals."""
        return {
            name: highest_density_region(column, probability, effective=ess)
            for name, column, ess in zip(self.names, self.pooled.T, self.ess, strict=True)
        }

    def summary(self, probability: float = 0.9) -> dict[str, dict[str, Any]]:
        """Mean, sd, highest-density region, R-hat and ESS by name, as plain numbers."""
        regions = self.regions(probability)
        columns = zip(self.names, self.mean, self.sd, self.r_hat, self.ess, strict=True)
        return {
            name: {
                "mean": float(mean),
                "sd": float(sd),
                "region": regions[name],
                "r_hat": float(agreement),
                "ess": float(ess),
            }
            for name, mean, sd, agreement, ess in columns
        }

    def to_dict(self) -> dict[str, dict[str, np.ndarray]]:
        """ArviZ's groups, each variable as (chains, draws)."""
        posterior = {name: self.samples[:, :, index] for index, name in enumerate(self.names)}
        return {"posterior": posterior, "sample_stats": {"lp": self.log_density}}

    def to_arviz(self) -> Any:
        """An `xarray.DataTree` for ArviZ's plots and statistics."""
        try:
            from arviz_base import from_dict
        except ImportError as error:
            raise ImportError(
                "export to ArviZ needs arviz-base: install hybridlab with its `arviz` extra"
            ) from error
        return from_dict(self.to_dict())
