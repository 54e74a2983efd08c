"""Moments and Sobol indices of any function that takes many points at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .arrays import Floats


class Moments(NamedTuple):
    """The kurtosis of a normal distribution is 3."""

    mean: Floats
    variance: Floats
    skewness: Floats
    kurtosis: Floats


class SobolIndices(NamedTuple):
    """The share of the variance due to each input alone, and with all its interactions."""

    first: Floats
    total: Floats


def share(part: Floats, whole: Floats | float) -> Floats:
    """part / whole, and zero where the whole is zero."""
    return part / np.where(whole > 0.0, whole, np.inf)


def moments(values: Floats) -> Moments:
    """Over the first axis."""
    mean = values.mean(axis=0)
    variance = (values - values[0]).var(axis=0)
    scores = share(values - mean, np.sqrt(variance))
    return Moments(mean, variance, (scores**3).mean(axis=0), (scores**4).mean(axis=0))


def sobol_indices(function: Callable[[Floats], Floats], first: Floats, second: Floats) -> SobolIndices:
    """By Saltelli's and Jansen's estimators, from two independent (samples, inputs) draws of the inputs.

    `function` may return several outputs a point; the indices are then (inputs, outputs).
    """
    base, other = function(first), function(second)
    both = np.concatenate([base, other])
    mean, variance = both.mean(axis=0), (both - both[0]).var(axis=0)
    alone, total = [], []
    for axis in range(first.shape[1]):
        mixed = first.copy()
        mixed[:, axis] = second[:, axis]
        change = function(mixed) - base
        alone.append(((other - mean) * change).mean(axis=0))
        total.append(0.5 * (change**2).mean(axis=0))
    return SobolIndices(*(share(np.array(part), variance).clip(0.0, 1.0) for part in (alone, total)))
