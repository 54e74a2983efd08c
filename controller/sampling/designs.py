"""Designs that fill the space without looking at any result."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist, pdist
from scipy.stats import qmc

from ..surrogate.arrays import Floats, Seed
from .inputs import Inputs, Space

_CANDIDATES_A_POINT = 100
_MAX_POOL = 300_000


def latin_hypercube(inputs: Space, count: int, rng: Seed = 0) -> Floats:
    """One point in each of `count` equally likely slices of every input: the best spread of several tries."""
    inputs = _checked(inputs, count)
    engine = qmc.LatinHypercube(len(inputs), rng=np.random.default_rng(rng))
    if not 1 < count <= 200:
        return inputs.quantiles(engine.random(count))
    return inputs.quantiles(
        max((engine.random(count) for _ in range(20)), key=lambda unit: pdist(unit).min())
    )


def sobol_design(inputs: Space, count: int, rng: Seed = 0) -> Floats:
    """The first points of a scrambled Sobol sequence. With the same seed, a longer design extends a shorter."""
    inputs = _checked(inputs, count)
    engine = qmc.Sobol(len(inputs), rng=np.random.default_rng(rng))
    return inputs.quantiles(engine.random_base2(max(int(count) - 1, 0).bit_length())[:count])


def mipt_design(inputs: Space, count: int, rng: Seed = 0, existing: ArrayLike | None = None) -> Floats:
    """`count` new points, each the farthest from all before it among candidates that share no coordinate."""
    inputs, generator = _checked(inputs, count), np.random.default_rng(rng)
    taken = inputs.to_unit(inputs.rows(existing, "existing"))
    size = min(max(_CANDIDATES_A_POINT * (len(taken) + count), 1_000), max(_MAX_POOL, 4 * count))
    pool = inputs.draw(size, generator)
    return pool[mipt_rows(inputs.to_unit(pool), taken, count)]


def mipt_rows(pool: Floats, taken: Floats, count: int) -> list[int]:
    """Pick `count` rows of `pool` one by one, on the unit cube."""
    distance = KDTree(taken).query(pool)[0] if len(taken) else np.full(len(pool), 2.0 * pool.shape[1])
    tree = KDTree(pool) if count > 1 else None
    points = np.vstack([taken, np.empty((count, pool.shape[1]))])
    rows: list[int] = []
    leaders, bar = np.zeros(0, int), np.inf
    for known in range(len(taken), len(points)):
        # Only the farthest candidates can win, so the rest are looked at again only when those are used up.
        leaders = leaders[distance[leaders] >= bar]
        if len(leaders) < 100:
            leaders = np.argsort(-distance, kind="stable")[:2_000]
            bar = distance[leaders[-1]]
        best = leaders[np.argsort(-distance[leaders], kind="stable")[:100]]
        row = int(best[_first_apart(pool[best], points[:known])])
        rows.append(row)
        points[known] = pool[row]
        if tree is not None:
            near = np.array(tree.query_ball_point(pool[row], distance[best[0]]), int)
            distance[near] = np.minimum(distance[near], cdist(pool[row, None], pool[near])[0])
    return rows


def _checked(inputs: Space, count: int) -> Inputs:
    if not isinstance(count, int | np.integer) or count < 0:
        raise ValueError(f"count is {count!r}; give a whole number of points")
    return Inputs.of(inputs)


def _first_apart(candidates: Floats, points: Floats) -> int:
    """The first candidate with no coordinate close to a point's, or else the very first."""
    apart = np.ones(len(candidates), bool)
    for axis in range(points.shape[1] if len(points) else 0):
        edges, values = np.sort(points[:, axis]), candidates[:, axis]
        reach = 0.5 / len(points)
        apart &= np.searchsorted(edges, values - reach) == np.searchsorted(edges, values + reach)
    return int(np.argmax(apart))
