"""How much a force history is worth, given that its residuals are correlated and its law inexact."""

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from ...emulators.compiling import Array

SMALLEST_ERROR = 1e-3
"""No load cell is trusted beyond this share of the peak force."""
_BLOCKS = 24


def dispersion(residuals: Array, jacobian: Array, channels: int) -> float:
    """What takes the place of the noise variance in a likelihood that sums over every point.

    It is the residual variance times the number of points that are worth one independent one. That number
    comes from the residuals' autocorrelation or, if larger, from how far stretches of the record disagree
    about the parameters, which is the mark of an inexact law.
    """
    variance = float(residuals @ residuals) / max(len(residuals) - jacobian.shape[1], 1)
    correlated = variance * correlation_length(residuals.reshape(-1, channels))
    return max(correlated, _disagreement(residuals, jacobian)) + SMALLEST_ERROR**2


def correlation_length(residuals: Array) -> float:
    """The sum of the autocorrelation, up to where it first turns negative."""
    size = next_fast_len(2 * len(residuals))
    power = (np.abs(np.asarray(rfft(residuals, size, axis=0))) ** 2).sum(axis=1)
    covariance = np.append(np.asarray(irfft(power, size))[: len(residuals)], 0.0)
    positive = covariance[: int(np.argmax(covariance <= 0))]
    return float(2 * positive.sum() / positive[0] - 1) if len(positive) else 1.0


def _disagreement(residuals: Array, jacobian: Array) -> float:
    """The mean ratio of the block-wise sandwich covariance to the naive one, times the variance."""
    values, axes = np.linalg.eigh(jacobian.T @ jacobian)
    seen = values > 1e-9 * values.max(initial=0.0)
    if not seen.any() or len(residuals) < 2 * _BLOCKS:
        return 0.0
    starts = np.linspace(0, len(residuals), _BLOCKS, endpoint=False).astype(int)
    scores = np.add.reduceat(jacobian * residuals[:, None], starts) @ (axes[:, seen] / np.sqrt(values[seen]))
    return float(scores.var(axis=0, ddof=1).mean() * _BLOCKS)
