"""Where to cut an element: at a jump, or else along the input with the largest total Sobol index."""

import numpy as np

from .arrays import Floats
from .fitting import Data, Settings, fit_process
from .process import Process
from .sensitivity import sobol_indices

_PILOT_POINTS = 200
_SOBOL_SAMPLES = 512
# Far above the largest chi-square that chance gives among thousands of positions.
_CLEAR_JUMP = 30.0


def fewest_points(inputs: int) -> int:
    """An element with fewer points than this cannot tell its own length scales."""
    return 10 + 10 * inputs


def ranked_inputs(box: Floats, data: Data, process: Process | None) -> list[int]:
    """The inputs by falling total Sobol index inside `box`, from `process` or else from a quick fit."""
    rng = np.random.default_rng(0)
    if process is None or len(process.kept):
        rows = rng.permutation(len(data.values))[:_PILOT_POINTS]
        process = fit_process(Data(data.points[rows], data.values[rows]), Settings("matern52"))
    first, second = rng.uniform(box[0], box[1], (2, _SOBOL_SAMPLES, box.shape[1]))
    total = sobol_indices(lambda points: process.mean(points, None), first, second).total
    return np.argsort(-total, kind="stable").tolist()


def choose_cut(box: Floats, data: Data, process: Process | None, fewest: int) -> tuple[int, float] | None:
    """An input and a position that leave `fewest` points on each side: the middle, or else the median."""
    count = len(data.values)
    for axis in ranked_inputs(box, data, process):
        coordinates = data.points[:, axis]
        for position in (box[:, axis].mean(), np.median(coordinates)):
            inside = box[0, axis] < position < box[1, axis]
            if inside and fewest <= (coordinates < position).sum() <= count - fewest:
                return axis, float(position)
    return None


def cut_at_jump(box: Floats, data: Data, process: Process, fewest: int) -> tuple[int, float] | None:
    """The input and position of the clearest step in the values that leaves `fewest` points on each side."""
    cut, clearest = None, _CLEAR_JUMP
    for axis, coordinates in enumerate(data.points.T):
        positions, evidence = process.jumps(axis)
        below = np.searchsorted(np.sort(coordinates), positions)
        inside = (box[0, axis] < positions) & (positions < box[1, axis])
        evidence *= inside & (fewest <= below) & (below <= len(coordinates) - fewest)
        if evidence.max() > clearest:
            cut, clearest = (axis, float(positions[evidence.argmax()])), evidence.max()
    process.release()
    return cut
