"""Rank-normalised split R-hat and bulk effective sample size, of one variable's (chains, draws).

They are the statistics of Stan and ArviZ. Importing ArviZ would take longer than most runs.
"""

import numpy as np

FEWEST_DRAWS = 8


def r_hat(draws: np.ndarray) -> float:
    """The worse of the disagreements about location and about spread; infinite if it cannot be told."""
    if draws.shape[1] < FEWEST_DRAWS:
        return np.inf
    halves = _halves(draws)
    worst = 0.0
    for values in (halves, np.abs(halves - np.median(halves))):
        within, overall = _variances(_normal_scores(values))
        worst = max(worst, np.sqrt(overall / within) if within > 1e-20 else np.inf)
    return float(worst)


def effective_size(draws: np.ndarray) -> float:
    """How many independent draws would locate the bulk of the distribution as well."""
    if draws.shape[1] < FEWEST_DRAWS:
        return 0.0
    scores = _normal_scores(_halves(draws))
    within, overall = _variances(scores)
    if within <= 1e-20:
        return 0.0
    length = scores.shape[1]
    padded = 1 << (2 * length - 1).bit_length()
    spectra = np.fft.rfft(scores - scores.mean(axis=1, keepdims=True), padded)
    covariance = np.fft.irfft((spectra.real**2 + spectra.imag**2).mean(axis=0))[:length] / length
    correlation = np.r_[1.0, 1 - (within - covariance[1:]) / overall]
    # Sums of neighbouring lags are positive and falling in a reversible chain; beyond that they are noise.
    pairs = correlation[: length // 2 * 2].reshape(-1, 2).sum(axis=1)
    time = 2 * np.minimum.accumulate(pairs).clip(0.0).sum() - 1
    return float(scores.size / max(time, 1 / np.log10(scores.size)))


def _halves(draws: np.ndarray) -> np.ndarray:
    half = draws.shape[1] // 2
    return np.vstack([draws[:, :half], draws[:, -half:]])


def _normal_scores(values: np.ndarray) -> np.ndarray:
    """Each value's normal quantile by rank. Repeats, which every rejection makes, share their mean rank."""
    from scipy.special import ndtri

    _, which, counts = np.unique(values.ravel(), return_inverse=True, return_counts=True)
    ranks = np.cumsum(counts) - (counts - 1) / 2
    return ndtri((ranks - 0.375) / (values.size + 0.25))[which].reshape(values.shape)


def _variances(scores: np.ndarray) -> tuple[float, float]:
    """Within a chain, and with the differences between chains added."""
    within = float(scores.var(axis=1, ddof=1).mean())
    return within, within * (1 - 1 / scores.shape[1]) + float(scores.mean(axis=1).var(ddof=1))
