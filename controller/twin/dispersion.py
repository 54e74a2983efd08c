"""How much a force history is worth, given that its residuals are correlated and its law inexact."""

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from ...emulators.compiling import Array

SMALLEST_ERROR = 1e-3
"""No load cell is trusted beyond this share of the peak force."""
_BLOCKS = 24


def dispersion(residuals: Array, jacobian: Array, channels: int, starts: np.ndarray) -> float:
    """What takes the place of the noise variance in a likelihood that sums over every point.

    It is the residual variance times the number of points that are worth one independent one. That number
    comes from the residuals' autocorrelation or, if larger, from how far stretches of the record disagree
    about the parameters, which is the mark of an inexact law. `starts` are the bounds of the records.
    """
    variance = float(residuals @ residuals) / max(len(residuals) - jacobian.shape[1], 1)
    correlated = variance * correlation_length(residuals.reshape(-1, channels))
    return max(correlated, _disagreement(residuals, jacobian, starts)) + SMALLEST_ERROR**2


def correlation_length(residuals: Array) -> float:
    """The sum of the autocorrelation, up to where it first turns negative."""
    size = next_fast_len(2 * len(residuals))
    power = (np.abs(np.asarray(rfft(residuals, size, axis=0))) ** 2).sum(axis=1)
    covariance = np.append(np.asarray(irfft(power, size))[: len(residuals)], 0.0)
    positive = covariance[: int(np.argmax(covariance <= 0))]
    return float(2 * positive.sum() / positive[0] - 1) if len(positive) else 1.0


def _disagreement(residuals: Array, jacobian: Array, starts: np.ndarray) -> float:
    """The mean ratio of the block-wise sandwich covariance to the naive one, times the variance.

    A block is the same stretch of every record, since a law's error recurs from test to test.
    """
    values, axes = np.linalg.eigh(jacobian.T @ jacobian)
    seen = values > 1e-9 * values.max(initial=0.0)
    if not seen.any() or len(residuals) < 2 * _BLOCKS:
        return 0.0
    blocks = np.concatenate([np.arange(size) * _BLOCKS // size for size in np.diff(starts)])
    sums = ((blocks == np.arange(_BLOCKS)[:, None]) * residuals) @ jacobian
    scores = sums @ (axes[:, seen] / np.sqrt(values[seen]))
    return float(scores.var(axis=0, ddof=1).mean() * _BLOCKS)
