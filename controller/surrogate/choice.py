"""Choosing between one element and many."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arrays import as_columns, as_points
from .elements import MultiElementPCK
from .fitting import MAX_POINTS
from .kriging import PCK, noise_by_value
from .splitting import fewest_points

_FOLDS = 5
_CLEARLY = 1.5  # standard errors


def fit_best(
    X: ArrayLike,
    y: ArrayLike,
    distributions: Sequence[Any] | None = None,
    *,
    noise: ArrayLike | None = None,
    trend: ArrayLike | None = None,
    **options: Any,
) -> PCK:
    """A fitted PCK, or a MultiElementPCK if that predicts clearly better. Keywords are those of `PCK`.

    The judge is five-fold cross-validation that repeats the whole fit, cuts included, in each fold.
    It runs only if there are points enough to split and the leave-one-out errors favour a split,
    and it stops early once the split falls behind.
    """
    points = as_points(X)
    count, inputs = points.shape
    single, split = PCK(distributions, **options), MultiElementPCK(distributions, **options)
    if count * (_FOLDS - 1) < 2 * fewest_points(inputs) * _FOLDS:
        return single.fit(points, y, noise, trend)
    split.fit(points, y, noise, trend)
    values = as_columns(y, count, "y")
    if count > MAX_POINTS // 2:
        return split
    if len(split.describe()) == values.shape[1]:
        return single.fit(points, y, noise, trend)
    sd = noise_by_value(noise, values)
    columns = None if trend is None else as_columns(trend, count, "trend")
    gain = np.zeros(count)
    for fold in range(_FOLDS):
        held = np.arange(count) % _FOLDS == fold
        for sign, kind in ((1.0, PCK), (-1.0, MultiElementPCK)):
            model = kind(distributions, **options)
            model.fit(points[~held], values[~held], *(None if a is None else a[~held] for a in (sd, columns)))
            predicted = model.predict(points[held], trend=None if columns is None else columns[held])
            errors = predicted - values[held]
            # With squares, one point on the wrong side of a cut at a jump would outweigh all the others.
            gain[held] += sign * (np.abs(errors) / (values.std(axis=0) + 1e-300)).sum(axis=1)
        if fold and gain.sum() <= 0.0:
            break
    if gain.mean() > _CLEARLY * gain.std() / np.sqrt(count):
        return split
    return single.fit(points, y, noise, trend)
