"""Measures of a surrogate's error on points that it has not seen."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats, finite


class Accuracy(NamedTuple):
    """One figure for each output. A normalised error of a constant truth is zero or infinite."""

    r2: Floats
    rmse: Floats
    nrmse: Floats  # RMSE / range
    naae: Floats  # mean absolute error / standard deviation
    nmae: Floats  # largest absolute error / standard deviation


def accuracy(truth: ArrayLike, predicted: ArrayLike) -> Accuracy:
    truth, predicted = finite(truth, "y"), finite(predicted, "the prediction")
    if truth.shape != predicted.shape or not len(truth):
        raise ValueError(f"y has shape {truth.shape} and the prediction {predicted.shape}; they must match")
    errors, sd = np.abs(predicted - truth), truth.std(axis=0)
    rmse = np.sqrt((errors**2).mean(axis=0))
    return Accuracy(
        r2=1.0 - _relative(rmse, sd) ** 2,
        rmse=rmse,
        nrmse=_relative(rmse, np.ptp(truth, axis=0)),
        naae=_relative(errors.mean(axis=0), sd),
        nmae=_relative(errors.max(axis=0), sd),
    )


def _relative(error: Floats, scale: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return error / np.where(error > 0.0, scale, 1.0)
