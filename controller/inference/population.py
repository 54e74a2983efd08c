"""Chains that share one adaptive proposal."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from .mixture import Mixture, fit_mixture
from .stepping import FIRST_TRY, JUMP, SECOND_TRY, Block, Walkers
from .target import Target

SECOND_TRY_SCALE = 0.2
_IDEAL_ACCEPTANCE = 0.25
_SHORTEST_STRIDE = 0.01
_DRAWS_PER_BLOCK = 32_768
_MOST_COMPONENTS = 32


@dataclass(frozen=True)
class Stretch:
    """Consecutive steps of every chain."""

    samples: np.ndarray  # (chains, steps, dimensions)
    values: np.ndarray
    accepted: np.ndarray  # counts, by JUMP, FIRST_TRY and SECOND_TRY
    jumps: int

    @property
    def walks(self) -> int:
        return self.values.size - self.jumps

    @property
    def acceptance(self) -> dict[str, float]:
        jump, first, second = (int(self.accepted[kind]) for kind in (JUMP, FIRST_TRY, SECOND_TRY))
        return {
            "first": first / max(self.walks, 1),
            "second": second / max(self.walks - first, 1),
            "jump": jump / max(self.jumps, 1),
        }


def log_proposal_ratio(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Log q(y2 -> y1) / q(x -> y1), from the whitened steps y1 - x and y2 - x."""
    return np.einsum("...i,...i->...", second, first - 0.5 * second)


class Population:
    def __init__(
        self, position: np.ndarray, value: np.ndarray, covariance: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.position = np.array(position, order="C")
        self.value = value.copy()
        self.covariance = covariance
        self.mixture = Mixture.single(position[0], covariance)
        self.jump_share = 0.0
        self.stride = 1.0  # of the walk, as a share of the one that suits a Gaussian
        self.acceptance = {"first": _IDEAL_ACCEPTANCE, "jump": 1.0}  # in the last run
        self.rng = rng

    def subset(self, rows: np.ndarray) -> Population:
        """Some of the chains, with the walk that they have learnt."""
        chosen = Population(self.position[rows], self.value[rows], self.covariance, self.rng)
        chosen.stride, chosen.mixture = self.stride, self.mixture
        return chosen

    def run(self, target: Target, steps: int) -> Stretch:
        """Advance every chain with the proposal as it stands."""
        chains, dimensions = self.position.shape
        samples, values = np.empty((chains, steps, dimensions)), np.empty((chains, steps))
        walkers = self._walkers(target)
        # Walks are spread evenly among the jumps, and the first step is one.
        is_jump = np.diff(np.floor(np.arange(steps + 1) * self.jump_share)) > 0
        length = max(_DRAWS_PER_BLOCK // chains, 16)
        for first in range(0, steps, length):
            part = slice(first, first + length)
            block = self._block(target, is_jump[part])
            walkers.step[:] = 0
            target.run(walkers, block, self.mixture.components)
            samples[:, part], values[:, part] = block.samples, block.values
        stretch = Stretch(samples, values, walkers.accepted, chains * int(is_jump.sum()))
        self.acceptance = stretch.acceptance
        return stretch

    def adapt(self, points: np.ndarray, independent: float) -> None:
        """Learn the proposal from draws that are worth about `independent` distinct points.

        With few of them the old covariance stays, rescaled by how often its first tries were accepted.
        """
        dimensions = points.shape[1]
        quantile = NormalDist().inv_cdf
        factor = quantile(_IDEAL_ACCEPTANCE / 2) / quantile(min(max(self.acceptance["first"], 1e-4), 0.8) / 2)
        wanted = self.stride * factor
        if self._by_component:
            # Thin, bent or unlike modes need shorter steps than their mean covariance suggests.
            self.stride = min(max(wanted, _SHORTEST_STRIDE), 1.0)
        covariance = self.covariance * (wanted / self.stride) ** 2
        independent = min(independent, len(points))
        if independent > dimensions + 2:
            most = min(int(independent / (dimensions**2 / 2 + 3 * dimensions + 4)), _MOST_COMPONENTS)
            # Many modes in a pattern look like one until there are nearly as many components.
            patience = 5 if self.jump_share and self.acceptance["jump"] < 0.4 else 2
            self.mixture = fit_mixture(points, self.covariance, most, patience, self.rng)
            trust = independent / (independent + dimensions)
            covariance = trust * self.mixture.local_covariance + (1 - trust) * covariance
        self.covariance = covariance + 1e-12 * np.diag(covariance.diagonal())

    @property
    def _by_component(self) -> bool:
        """Until the search or the jumps have shown a need for more, the walk is plain adaptive Metropolis."""
        return self.jump_share > 0 or self.stride < 1

    def _walkers(self, target: Target) -> Walkers:
        chains = len(self.value)
        return Walkers(
            position=self.position,
            value=self.value,
            weight=np.full(chains, np.nan),
            trial=np.empty_like(self.position),
            rejected=np.empty(chains),
            waiting=np.zeros(chains, np.int64),
            step=np.zeros(chains, np.int64),
            accepted=np.zeros(3, np.int64),
            support=target.prior.support,
        )

    def _block(self, target: Target, is_jump: np.ndarray) -> Block:
        chains, dimensions = self.position.shape
        steps, jumps = len(is_jump), int(is_jump.sum())
        whitened = self.rng.standard_normal((chains, steps - jumps, 2, dimensions))
        whitened[:, :, 1] *= SECOND_TRY_SCALE
        # A jump does not depend on where it starts, so all of them are evaluated ahead, together.
        landings = self.mixture.draw(chains * jumps, self.rng)
        value = target(landings)
        return Block(
            is_jump=is_jump,
            slot=np.where(is_jump, np.cumsum(is_jump), np.cumsum(~is_jump)) - 1,
            thresholds=-self.rng.standard_exponential((chains, steps, 2)),
            offsets=self._shaped(whitened) * (self.stride * 2.4 / np.sqrt(dimensions)),
            proposal_ratio=log_proposal_ratio(whitened[:, :, 0], whitened[:, :, 1]),
            landings=landings.reshape(chains, jumps, dimensions),
            landing_value=value.reshape(chains, jumps),
            landing_weight=(value - self.mixture.log_density(landings)).reshape(chains, jumps),
            samples=np.empty((chains, steps, dimensions)),
            values=np.empty((chains, steps)),
        )

    def _shaped(self, whitened: np.ndarray) -> np.ndarray:
        """Each walk takes the shape of a component drawn by weight. The position has no say, so it is symmetric."""
        factors = self.mixture.factors
        if len(factors) == 1 or not self._by_component:
            rows = whitened.reshape(-1, whitened.shape[-1])
            return (rows @ np.linalg.cholesky(self.covariance).T).reshape(whitened.shape)
        drawn = self.rng.choice(len(factors), whitened.shape[:2], p=self.mixture.weights)
        offsets = np.empty_like(whitened)
        for index, factor in enumerate(factors):
            offsets[drawn == index] = whitened[drawn == index] @ factor.T
        return offsets
