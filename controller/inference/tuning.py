"""A first guess at the proposal, and the warm-up that adapts it."""

import numpy as np

from .population import Population, Stretch
from .target import Target

_MOST_FITTED = 3000  # draws
_MOST_ANCHORS = 400


def probe_widths(target: Target, point: np.ndarray, value: float) -> np.ndarray:
    """How far each coordinate can move before the log density bends by about one half."""
    widths = np.where(np.abs(point) < 1e-15, 1.0, 0.1 * np.abs(point))
    factor, last_direction = np.full(len(point), 8.0), np.zeros(len(point))
    for _ in range(24):
        drops = value - target(point + np.vstack([np.diag(widths), -np.diag(widths)])).reshape(2, -1)
        # Beside an edge of the support, the other side has to do.
        bend = np.abs(np.where(np.isfinite(drops).all(axis=0), drops.mean(axis=0), drops.min(axis=0)))
        direction = (bend < 0.2).astype(float) - (bend > 2.0)
        factor = np.where(direction * last_direction < 0, np.sqrt(factor), factor)
        if not direction[factor > 1.5].any():
            break
        widths, last_direction = widths * factor**direction, direction
    return widths


def warm_up_chains(
    population: Population, target: Target, steps: int, jumps: bool, found: Population | None
) -> None:
    """Adapt after windows of growing length.

    Chains first settle where they are. Those places, and what the search `found`, are anchors: they stay in
    every later fit, so that a mode is not forgotten when one window happens to miss it.
    """
    chains, dimensions = population.position.shape
    anchors = np.empty((0, dimensions + 1)) if found is None else _from_every_mode(found)
    population.stride = population.stride if jumps else 1.0
    done = 0
    for length in _windows(steps, max(8, 20 * dimensions // chains)):
        stretch = population.run(target, length)
        done += length
        draws = _thinned(_rows(stretch), _MOST_FITTED)
        # An anchor far below every draw is a place that the chains have left for good.
        anchors = anchors[anchors[:, -1] > draws[:, -1].min() - 10]
        independent = len(np.unique(draws[:, -1])) if np.ptp(draws[:, -1]) else stretch.accepted.sum()
        population.adapt(np.r_[draws, anchors][:, :-1], independent + len(anchors))
        if stretch.jumps:
            population.jump_share = float(np.clip(4 * stretch.acceptance["jump"], 0.2, 0.9))
        elif jumps and done >= steps / 8:
            population.jump_share = 0.5
            anchors = np.r_[anchors, _thinned(draws, _MOST_ANCHORS // 2)]


def _from_every_mode(found: Population) -> np.ndarray:
    """As many particles from each component, so that a light mode keeps the few that it has."""
    rows, quota = np.c_[found.position, found.value], _MOST_ANCHORS // len(found.mixture.weights)
    owner = found.mixture.memberships(found.position.T)[0].argmax(axis=0)
    kept = [_thinned(np.flatnonzero(owner == component), quota) for component in np.unique(owner)]
    return rows[np.sort(np.concatenate(kept))]


def _windows(steps: int, shortest: int) -> list[int]:
    lengths = []
    while steps >= 2 * shortest:
        lengths.append(max(int(0.4 * steps), shortest))
        steps -= lengths[-1]
    return [steps, *reversed(lengths)] if steps else []


def _rows(stretch: Stretch) -> np.ndarray:
    """Each draw followed by its log density, chain after chain."""
    return np.c_[stretch.samples.reshape(stretch.values.size, -1), stretch.values.ravel()]


def _thinned(rows: np.ndarray, most: int) -> np.ndarray:
    return rows if len(rows) <= most else rows[np.linspace(0, len(rows) - 1, most).astype(int)]
