"""Delayed-rejection adaptive Metropolis, on several chains."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .chain import Chain
from .population import Population
from .priors import Prior
from .search import Reference, search_modes
from .target import Target
from .tuning import probe_widths, warm_up_chains

MOST_NUMBERS = 250_000_000  # chains x draws x dimensions: 2 GB
MOST_DIMENSIONS = 50
_SEARCH_REACH = 10.0  # widths of the density at the start


def dram(
    log_density: Callable[..., Any],
    start: ArrayLike | None = None,
    draws: int = 20_000,
    seed: int | Sequence[int] | np.random.SeedSequence | np.random.Generator | None = 1,
    *,
    chains: int | None = None,
    warm_up: int | None = None,
    bounds: ArrayLike | None = None,
    priors: Sequence[Any] | None = None,
    vectorized: bool = False,
    covariance: ArrayLike | None = None,
    search: int | None = None,
    jumps: bool = True,
    names: Sequence[str] | None = None,
) -> Chain:
    """Draw from the density `exp(log_density)`, times the priors if there are any.

    Args:
        log_density: Maps a point to a number; it may be compiled with `numba.njit`. NaN and infinite
            values are rejected. It is never called outside the bounds.
        start: One point, or one for each chain. Not needed if every dimension has a prior or bounds.
        draws: Kept from each chain, after the warm-up.
        seed: The same seed gives the same draws.
        chains: By default the number of starts, or four.
        warm_up: Steps of each chain in which the proposal adapts. They are dropped.
        bounds: A pair (low, high) for each dimension; None leaves a side open.
        priors: A `scipy.stats` distribution, or None, for each dimension.
        vectorized: `log_density` maps (points, dimensions) to (points,).
        covariance: A guess at the covariance within a mode, such as an earlier `Chain.covariance`.
        search: Particles that look for separated modes first. By default 0 if `covariance` is given.
        jumps: Mix in jumps drawn from a mixture fitted to all chains. False is DRAM as published.
        names: Of the dimensions.
    """
    starts = _read_starts(start)
    prior = Prior(_count_dimensions(starts, priors, bounds), priors, bounds)
    dimensions = prior.support.shape[1]
    chains = _count_chains(chains, starts)
    _check_size(chains, _whole("draws", draws, 1), dimensions)
    if warm_up is None:
        warm_up = max(draws // 10, 100, 100 * dimensions**2 // chains)
    _check_size(chains, _whole("warm_up", warm_up, 0), dimensions)
    if search is None:
        wanted = starts is None or (jumps and covariance is None)
        search = int(np.clip(chains * draws // 50, 300, 2000)) if wanted else 0
    _check_size(_whole("search", search, 0), 4 + dimensions, dimensions)
    labels = _read_names(names, dimensions)

    rng = np.random.default_rng(seed)
    target = Target(log_density, prior, vectorized)
    # Proposals stray to where a density overflows or is undefined; they are simply rejected.
    with np.errstate(all="ignore"):
        guess = _read_covariance(covariance, dimensions)
        population, found = _begin(target, starts, chains, guess, search, rng)
        warm_up_chains(population, target, warm_up, jumps, found)
        kept = population.run(target, draws)
    return Chain(
        kept.samples, kept.values, labels, population.covariance, kept.acceptance, target.evaluations
    )


def _begin(
    target: Target,
    starts: np.ndarray | None,
    chains: int,
    covariance: np.ndarray | None,
    particles: int,
    rng: np.random.Generator,
) -> tuple[Population, Population | None]:
    """The chains before their warm-up, and the particles of the search."""
    if starts is None:
        return _begin_from_prior(target, chains, max(particles, chains, 50), rng)
    values = _evaluate_starts(target, starts)
    if covariance is None:
        best = values.argmax()
        covariance = np.diag(probe_widths(target, starts[best], values[best]) ** 2)
    every = np.arange(chains) % len(starts)
    population = Population(starts[every], values[every], covariance, rng)
    if not particles:
        return population, None
    reach = np.maximum(_SEARCH_REACH * np.sqrt(covariance.diagonal()), starts.std(axis=0))
    found = search_modes(target, Reference(target.prior, starts.mean(axis=0), reach), max(particles, 50), rng)
    if found is not None and len(starts) == 1:
        # Chains that begin apart let R-hat see a mode that the jumps cannot reach.
        population = found.subset(rng.integers(len(found.value), size=chains))
        population.position[0], population.value[0] = starts[0], values[0]
    return population, found


def _begin_from_prior(
    target: Target, chains: int, particles: int, rng: np.random.Generator
) -> tuple[Population, Population]:
    proper = target.prior.proper
    if not proper.all():
        raise ValueError(f"dimension {proper.argmin()} has no prior and no bounds; give those, or a start")
    found = search_modes(
        target, Reference(target.prior, np.zeros(len(proper)), np.ones(len(proper))), particles, rng
    )
    if found is None:
        raise ValueError(
            f"the log density is not finite at any of {particles} points drawn from the priors; "
            "check it, or give a start where it is"
        )
    return found.subset(rng.choice(particles, chains, replace=False)), found


def _evaluate_starts(target: Target, starts: np.ndarray) -> np.ndarray:
    low, high = target.prior.support
    if outside := starts[((starts < low) | (starts > high)).any(axis=1)].tolist():
        raise ValueError(f"the start {outside[0]} lies outside the bounds or priors; start within them")
    np.clip(starts, np.nextafter(low, high), np.nextafter(high, low), out=starts)
    values = target(starts)
    if impossible := starts[np.isinf(values)].tolist():
        raise ValueError(f"the log density is not finite at the start {impossible[0]}; start where it is")
    return values


def _read_starts(start: ArrayLike | None) -> np.ndarray | None:
    if start is None:
        return None
    starts = np.array(start, dtype=float, ndmin=2)
    if starts.ndim > 2 or not starts.size or not np.isfinite(starts).all():
        raise ValueError("start must be finite numbers: one point, or a row for each chain")
    return starts


def _count_dimensions(
    starts: np.ndarray | None, priors: Sequence[Any] | None, bounds: ArrayLike | None
) -> int:
    if priors is not None and not isinstance(priors, Sequence):
        raise ValueError("priors must be a list, with one distribution for each dimension")
    if starts is not None:
        dimensions = starts.shape[1]
    elif priors:
        dimensions = len(priors)
    elif bounds is not None:
        dimensions = len(np.atleast_2d(bounds))
    else:
        raise ValueError("there is nowhere to begin; give a start, priors or bounds")
    if dimensions > MOST_DIMENSIONS:
        raise ValueError(f"{dimensions} dimensions are too many for DRAM; the limit is {MOST_DIMENSIONS}")
    return dimensions


def _count_chains(chains: int | None, starts: np.ndarray | None) -> int:
    if starts is None or len(starts) == 1:
        return 4 if chains is None else _whole("chains", chains, 1)
    if chains not in (None, len(starts)):
        raise ValueError(f"start has {len(starts)} rows for {chains} chains; give one row, or one for each")
    return len(starts)


def _whole(name: str, value: Any, least: int) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} is {value!r}; it must be a whole number, at least {least}")
    return int(value)


def _check_size(chains: int, steps: int, dimensions: int) -> None:
    if int(chains) * steps * dimensions > MOST_NUMBERS:
        raise ValueError(
            f"{chains:,} chains of {steps:,} steps in {dimensions} dimensions are over the limit of "
            f"{MOST_NUMBERS:,} numbers; ask for fewer"
        )


def _read_names(names: Sequence[str] | None, dimensions: int) -> tuple[str, ...]:
    labels = tuple(f"x{index}" for index in range(dimensions)) if names is None else tuple(names)
    if len(labels) != dimensions or len(set(labels)) != dimensions:
        raise ValueError(f"names must be {dimensions} different names, one for each dimension")
    return labels


def _read_covariance(covariance: ArrayLike | None, dimensions: int) -> np.ndarray | None:
    if covariance is None:
        return None
    matrix = np.array(covariance, dtype=float, ndmin=2)
    if matrix.shape != (dimensions, dimensions):
        raise ValueError(f"covariance has shape {matrix.shape}; it must be {dimensions} by {dimensions}")
    try:
        valid = np.isfinite(np.linalg.cholesky(matrix)).all()
    except np.linalg.LinAlgError:
        valid = False
    if not valid:
        raise ValueError("covariance must be finite and positive definite; leave it out to have it guessed")
    return matrix
