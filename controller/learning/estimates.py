"""What the engineer came for, each with a 90% interval that includes the surrogate's own uncertainty."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import beta, qmc

from ...emulators.compiling import Array
from ..study import Study
from ..study.fields import Reference
from .predictor import Predictor

_INTERVAL = (0.05, 0.95)
_QUANTILES = (0.05, 0.5, 0.95)
_DRAWS = 200
# Joint draws cost the cube of their points, so they are made on the first few, and give only the spread.
_POINTS, _JOINT_POINTS = 2**14, 2**10


@dataclass(frozen=True)
class Coverage:
    """Where the campaign has results, and where it tried and got none."""

    study: Study
    tested: Array
    stopped: Array

    def in_stopped_cells(self, points: Array) -> Any:
        if not len(self.stopped):
            return np.zeros(len(points), dtype=bool)
        to_unit = self.study.inputs.to_unit
        _, nearest = KDTree(to_unit(np.vstack([self.stopped, self.tested]))).query(to_unit(points))
        return nearest < len(self.stopped)

    def in_cut_tails(self, points: Array) -> Any:
        return ((points < self.study.inputs.low) | (points > self.study.inputs.high)).any(axis=1)

    def untested(self, points: Array) -> Any:
        return self.in_stopped_cells(points) | self.in_cut_tails(points)


def population(study: Study, rng: np.random.Generator, copies: int = 1, count: int = _POINTS) -> Array:
    """Quasi-random points from the parameters' whole distributions, with `copies` independent sets side by side."""
    marginals = study.inputs.distributions * copies
    levels = qmc.Sobol(len(marginals), rng=rng).random(count).clip(1e-9, 1 - 1e-9)
    return np.column_stack([each.ppf(level) for each, level in zip(marginals, levels.T, strict=True)])


def _estimate(value: Any, low: Any, high: Any) -> dict[str, Any]:
    return {
        "value": np.asarray(value).tolist(),
        "low": np.minimum(low, value).tolist(),
        "high": np.maximum(high, value).tolist(),
    }


def _spread_around(
    value: Any, of_mean: Any, of_draws: Array, least: float = -np.inf, most: float = np.inf
) -> dict[str, Any]:
    """A statistic of the mean surface on many points, with how far drawn surfaces move it on few."""
    ends = np.clip(value + np.quantile(of_draws - of_mean, _INTERVAL, axis=0), least, most)
    return _estimate(np.clip(value, least, most), *ends)


def _exceedance(levels: Array, values: Array, draws: Array, untested: Any) -> dict[str, Any]:
    """Where no test could be run, the response may be on either side of any level."""
    joint, known = draws.shape[1], ~untested

    def share(sample: Array, among: Any) -> Array:
        ordered = np.sort(sample[among])
        return (len(ordered) - np.searchsorted(ordered, levels, side="right")) / len(sample)

    drawn = np.array([share(draw, known[:joint]) for draw in draws])
    low, high = (
        np.quantile(drawn, _INTERVAL, axis=0) + share(values, known) - share(values[:joint], known[:joint])
    )
    # A probability below one in the number of points cannot be told from zero.
    resolution = beta.ppf(_INTERVAL[1], 1, joint)
    ends = np.clip([low - resolution, high + resolution + untested.mean()], 0, 1)
    return _estimate(share(values, slice(None)), *ends)


def describe_response(
    predictor: Predictor, name: str, points: Array, coverage: Coverage, rng: np.random.Generator
) -> dict[str, Any]:
    """The response's distribution over `points`, which may be the prior's or a posterior's."""
    response = coverage.study.responses[name]
    least = response.least
    values = np.maximum(predictor.mean(points, name), least)
    draws = np.maximum(predictor.sample(points[:_JOINT_POINTS], name, _DRAWS, rng), least)
    few, untested = values[:_JOINT_POINTS], coverage.untested(points)
    low, high = np.quantile(values, [1e-4, 1 - 1e-4])
    levels = np.linspace(low, high + 0.1 * (high - low), 80)
    counts, edges = np.histogram(values, 40, (low, max(high, low + 1e-9 * abs(low) + 1e-30)))
    found = {
        "mean": _spread_around(values.mean(), few.mean(), draws.mean(axis=1), least),
        "sd": _spread_around(values.std(), few.std(), draws.std(axis=1), least=0.0),
        "quantiles": {
            f"{level:g}": _spread_around(
                np.quantile(values, level), np.quantile(few, level), np.quantile(draws, level, axis=1), least
            )
            for level in _QUANTILES
        },
        "histogram": {"edges": edges.tolist(), "shares": (counts / len(values)).tolist()},
        "exceedance_curve": {"levels": levels.tolist()} | _exceedance(levels, values, draws, untested),
    }
    if (limit := response.limit) is not None:
        at_limit = _exceedance(np.array([limit]), values, draws, untested)
        found["exceedance"] = {"limit": limit} | {key: each[0] for key, each in at_limit.items()}
    return found


def sensitivities(study: Study, predictor: Predictor, name: str, rng: np.random.Generator) -> dict[str, Any]:
    """First-order and total Sobol indices, by Saltelli's and Jansen's estimators."""
    count = len(study.parameters)
    first, second = np.hsplit(population(study, rng, copies=2, count=2**12), 2)
    mixed = [np.where(np.arange(count) == column, second, first) for column in range(count)]
    design = np.stack([first, second, *mixed])

    def indices(values: Array) -> Array:
        values = values - values[:2].mean()
        variance, change = max(float(values[:2].var()), 1e-300), values[2:] - values[0]
        return np.stack([(values[1] * change).mean(axis=1), 0.5 * (change**2).mean(axis=1)]) / variance

    rows = 2 ** int(np.log2(1.5 * _JOINT_POINTS / len(design)))
    values = predictor.mean(design.reshape(-1, count), name).reshape(len(design), -1)
    few = design[:, :rows].reshape(-1, count)
    draws = predictor.sample(few, name, _DRAWS, rng).reshape(_DRAWS, len(design), rows)
    found = _spread_around(
        indices(values), indices(values[:, :rows]), np.array([indices(draw) for draw in draws]), 0.0, 1.0
    )
    return {
        parameter: {
            order: {key: each[row][column] for key, each in found.items()}
            for row, order in enumerate(("first", "total"))
        }
        for column, parameter in enumerate(study.parameters)
    }


def fragility(
    predictor: Predictor, name: str, points: Array, coverage: Coverage, rng: np.random.Generator
) -> dict[str, Any] | None:
    """The probability of exceeding the response's limit at each intensity, if that is a parameter."""
    study = coverage.study
    intensity, limit = study.motion.intensity, study.responses[name].limit
    if limit is None or not isinstance(intensity, Reference):
        return None
    column = list(study.parameters).index(intensity.name)
    low, high = study.inputs.bounds[column]
    levels, at, found = np.linspace(low, high, 21), points[:2048].copy(), []
    for level in levels:
        at[:, column] = level
        draws = predictor.sample(at[:256], name, _DRAWS, rng)
        found.append(_exceedance(np.array([limit]), predictor.mean(at, name), draws, coverage.untested(at)))
    curve = {key: [each[key][0] for each in found] for key in ("value", "low", "high")}
    return {"parameter": intensity.name, "limit": limit, "levels": levels.tolist()} | curve
