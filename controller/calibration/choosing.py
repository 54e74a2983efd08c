"""The best fit of a given law, or of whichever law the record supports."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ...substructures.errors import InputError
from ..twin.dispersion import SMALLEST_ERROR
from ..twin.evidence import Evidence
from ..twin.families import Scales
from ..twin.fitting import Fit, refined, searched
from ..twin.model import Model, Table
from ..twin.selection import Selector
from .laws import MOST_PARTS, NAMED_LAWS, named_tables, stated_tables

type LawChoice = str | Mapping[str, Any] | Sequence[Mapping[str, Any]]

MOST_PARAMETERS = 30
_ONE_CHANNEL = np.ones((1, 1))
_SEARCHES = 4
_SUMS = 2
_FEWEST_INDEPENDENT = 30.0


def best_fit(evidence: Evidence, law: LawChoice, rng: np.random.Generator) -> Fit:
    scales = Scales.of(evidence, _ONE_CHANNEL, 0)
    if not isinstance(law, str):
        fit = _searched(stated_tables(law, scales), evidence, rng, _SEARCHES)
    elif law.strip().lower() != "auto":
        fit = _searched(named_tables(law, scales), evidence, rng, _SEARCHES)
    else:
        names = [name for name in NAMED_LAWS if scales.speed or name != "damper"]
        singles = [_searched(named_tables(name, scales), evidence, rng, 1) for name in names]
        sums = [fit for _ in range(_SUMS) for fit in _growing_sums(evidence, rng)]
        fit = _best_supported(singles + sums)
    return refined(fit.model, evidence, fit.point, 1e-6, 100)


def _searched(tables: list[Table], evidence: Evidence, rng: np.random.Generator, times: int) -> Fit:
    model = Model(tables)
    if len(model) > MOST_PARAMETERS:
        raise InputError(f"{len(model)} parameters are too many; the limit is {MOST_PARAMETERS}.")
    try:
        return min((searched(model, evidence, None, rng) for _ in range(times)), key=lambda fit: fit.squares)
    except ValueError as error:
        raise InputError(f"the priors: {error}") from None


def _growing_sums(evidence: Evidence, rng: np.random.Generator) -> Iterator[Fit]:
    """What a campaign's automatic twin would try, one part at a time."""
    selector, parts = Selector(evidence, _ONE_CHANNEL, rng), []
    for _ in range(MOST_PARTS):
        parts, fit = selector.select(parts, rounds=1)
        yield fit


def _best_supported(fits: list[Fit]) -> Fit:
    """By BIC on the independent points, with a steeper price where those are few, as in most single records."""
    closest = min(fits, key=lambda fit: fit.squares)
    independent = max(closest.squares / closest.dispersion, _FEWEST_INDEPENDENT)
    floor = len(closest.residuals) * (2 * SMALLEST_ERROR) ** 2

    def cost(fit: Fit) -> float:
        size = len(fit.model)
        return math.log(fit.squares + floor) + size * math.log(independent) / max(independent - size - 1, 1)

    return min(fits, key=cost)
