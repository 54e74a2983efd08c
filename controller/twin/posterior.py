"""DRAM on a law's parameters."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ...emulators.compiling import Array
from ..inference import Chain, dram
from .evidence import Evidence
from .fitting import Fit

CHAINS = 16
_LANES = 64
_KEPT_DRAWS = 400


def log_posterior(fit: Fit, replayed: int) -> Callable[[Array], Array]:
    """The last `replayed` records are followed at every draw; the others enter as linearised at the fit."""
    evidence, model = fit.evidence, fit.model
    split = len(evidence.records) - replayed
    jacobian, residuals = fit.jacobian[: evidence.starts[split]], fit.residuals[: evidence.starts[split]]
    curvature, slope = jacobian.T @ jacobian, 2 * residuals @ jacobian
    exact = Evidence(evidence.records[split:], evidence.peak) if replayed else None

    def density(points: Array) -> Array:
        step = points - fit.point
        squares = np.vecdot(step @ curvature + slope, step)
        if exact is not None:
            for first in range(0, len(points), _LANES):
                lanes = points[first : first + _LANES]
                squares[first : first + _LANES] += exact.squares(model.laws(lanes), len(lanes))
        return -0.5 * (squares / fit.dispersion + model.penalty(points))

    return density


def sample(fit: Fit, replayed: int, draws: int, offsets: Array | None, rng: np.random.Generator) -> Chain:
    """`offsets` are where earlier chains ended, relative to their fit."""
    density, covariance = log_posterior(fit, replayed), fit.covariance
    if offsets is None:
        offsets = rng.standard_normal((CHAINS, len(covariance))) @ np.linalg.cholesky(covariance).T
    chain = dram(
        density,
        _starts(density, fit.point, offsets),
        draws,
        rng,
        warm_up=min(draws // 2, 150 + draws // 8),
        bounds=[(0.0, 1.0)] * len(covariance),
        vectorized=True,
        covariance=covariance,
        names=fit.model.names,
    )
    kept = slice((draws - 1) % (stride := max(draws // _KEPT_DRAWS, 1)), None, stride)
    return replace(chain, samples=chain.samples[:, kept], log_density=chain.log_density[:, kept])


def _starts(density: Callable[[Array], Array], best: Array, offsets: Array) -> Array:
    """Each offset, halved until it lies within the priors and within reach of the posterior."""
    lowest, offsets = density(best[None])[0] - 2 * len(best) - 5, offsets.copy()
    for _ in range(30):
        starts = np.abs(1 - np.abs(1 - np.abs(best + offsets))).clip(1e-12, 1 - 1e-12)
        far = ~(density(starts) > lowest)
        if not far.any():
            return starts
        offsets[far] /= 2
    return np.tile(best, (len(offsets), 1))


def summary(fit: Fit, chain: Chain) -> dict[str, dict[str, Any]]:
    """Each parameter in SI. `chain.problem` says whether to trust it."""
    values = fit.model.values(chain.samples.reshape(-1, len(fit.model)))
    low, high = np.quantile(values, [0.05, 0.95], axis=0)
    columns = {
        "best": fit.model.values(fit.point),
        "mean": values.mean(axis=0),
        "sd": values.std(axis=0, ddof=1),
        "low": low,
        "high": high,
        "r_hat": chain.r_hat.clip(max=1e6),
        "ess": chain.ess,
    }
    return {
        name: {key: float(column[index]) for key, column in columns.items()}
        for index, name in enumerate(fit.model.names)
    }
