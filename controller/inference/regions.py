"""Highest-density regions of one variable, in as many pieces as it has modes."""

import numpy as np
from numpy.typing import ArrayLike

_CELLS = 1024


def highest_density_region(
    draws: ArrayLike, probability: float = 0.9, effective: float | None = None
) -> list[tuple[float, float]]:
    """The shortest set of intervals that holds `probability` of the draws.

    `effective` is the number of independent draws that they are worth; fewer mean more smoothing.
    """
    ordered = np.sort(np.asarray(draws, dtype=float), axis=None)
    if not 0 < probability < 1:
        raise ValueError(f"probability is {probability}; it must lie between 0 and 1, such as 0.9")
    if len(ordered) < 20 or not np.isfinite(ordered).all():
        raise ValueError("a highest-density region needs at least 20 draws, all finite")
    effective = min(effective or len(ordered), len(ordered))
    cells = min(_CELLS, len(ordered) - 1)
    edges = np.quantile(ordered, np.linspace(0, 1, cells + 1))
    # Cells of equal probability follow modes of any width, where one kernel bandwidth cannot.
    reach = max(1, round(0.5 * cells * effective**-0.4))
    sparseness = _smoothed_widths(edges, reach)
    chosen = np.zeros(cells, bool)
    chosen[np.argsort(sparseness, kind="stable")[: max(1, round(probability * cells))]] = True
    noise = 1 / np.sqrt(effective * (2 * reach + 1) / cells)
    pieces = _join(_runs(chosen), sparseness, sparseness[chosen].max() * np.exp(4 * noise))
    pieces = _settle(pieces, edges, round(probability * cells))
    return [(float(edges[first]), float(edges[end])) for first, end in pieces]


def _smoothed_widths(edges: np.ndarray, reach: int) -> np.ndarray:
    """The mean width of the cells within `reach` of each, never looking across a gap between modes."""
    cell = np.arange(len(edges) - 1)
    below, above = np.maximum(cell - reach, 0), np.minimum(cell + reach + 1, len(cell))
    for gap in np.flatnonzero(np.diff(edges) > 0.5 * (edges[above] - edges[below])):
        above[:gap], below[gap + 1 :] = np.minimum(above[:gap], gap), np.maximum(below[gap + 1 :], gap + 1)
        below[gap], above[gap] = gap, gap + 1
    return (edges[above] - edges[below]) / (above - below)


def _runs(chosen: np.ndarray) -> list[list[int]]:
    return np.flatnonzero(np.diff(np.r_[False, chosen, False])).reshape(-1, 2).tolist()


def _join(pieces: list[list[int]], sparseness: np.ndarray, real_gap: float) -> list[list[int]]:
    """Close the gaps that sampling noise could have made."""
    joined = [pieces[0]]
    for first, end in pieces[1:]:
        if sparseness[joined[-1][1] : first].max() <= real_gap:
            joined[-1][1] = end
        else:
            joined.append([first, end])
    return joined


def _settle(pieces: list[list[int]], edges: np.ndarray, cells: int) -> list[list[int]]:
    """Give back the widest end cells, until the pieces hold the probability asked for."""
    widths = np.diff(edges)
    while sum(end - first for first, end in pieces) > max(cells, 1):
        ends = [(widths[piece[side] - side], side, piece) for piece in pieces for side in (0, 1)]
        _, side, piece = max(ends)
        piece[side] += -1 if side else 1
        pieces = [piece for piece in pieces if piece[0] < piece[1]]
    return pieces
