"""Few enough of a long history's steps to draw, with its peaks kept."""

import numpy as np
from numpy.typing import NDArray


def rows_to_draw(signals: NDArray[np.float64], most: int) -> NDArray[np.intp]:
    """About `most` rows of (steps, signals).

    The history is cut into stretches, shorter where the signals move fast, and each keeps its extremes.
    """
    steps, count = signals.shape
    if steps <= most:
        return np.arange(steps)
    signals = np.nan_to_num(signals, posinf=0.0, neginf=0.0)
    # Between every few steps only, since a sensor's noise travels far too.
    marks = np.linspace(0, steps - 1, min(steps, 4 * most)).astype(np.intp)
    scaled = signals[marks] / np.maximum(np.abs(signals).max(axis=0), 1e-300)
    travel = np.abs(np.diff(scaled, axis=0, prepend=scaled[:1])).sum(axis=1).cumsum()
    progress = 4 * travel / max(travel[-1], 1e-300) + np.linspace(0, 1, len(marks))
    starts = np.unique(marks[np.searchsorted(progress, np.linspace(0, progress[-1], most * 2 // 3))])
    stretch = np.repeat(np.arange(len(starts)), np.diff(starts, append=steps))
    kept = [starts]
    for values in signals.T:
        for sign in (1.0, -1.0):
            peaks = np.maximum.reduceat(sign * values, starts)
            ends = sign * values[starts]
            beyond = peaks - np.maximum(ends, np.append(ends[1:], ends[-1]))
            rows = np.flatnonzero(sign * values == peaks[stretch])
            rows = rows[np.unique(stretch[rows], return_index=True)[1]]
            furthest = np.argsort(-beyond)[: most // (6 * count)]
            kept += [rows[furthest[beyond[furthest] > 0]], rows[[peaks.argmax()]]]
    return np.unique(np.concatenate(kept))
