"""A page that shows a ground motion and its spectrum."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from plotly.graph_objects import Figure, Scatter

from ...substructures.files import GRAVITY
from ...substructures.motions import Motion, spectral_acceleration
from .page import write_page

_PERIODS = np.geomspace(0.02, 10, 150)
_MOST_POINTS = 20_000


def plot_motion(motion: Motion, path: str | Path) -> None:
    summary = (
        f"{motion.acceleration.size:,} samples, {motion.dt:g} s apart. PGA {motion.pga / GRAVITY:.3g} g."
    )
    write_page(
        path, motion.description or "Ground motion", summary, [record_figure(motion), spectrum_figure(motion)]
    )


def record_figure(motion: Motion) -> Figure:
    shown = _extremes(motion.acceleration)
    line = Scatter(x=motion.time[shown], y=motion.acceleration[shown] / GRAVITY, line={"width": 1})
    return _figure(line, "Record", "Time (s)", "Ground acceleration (g)")


def spectrum_figure(motion: Motion) -> Figure:
    line = Scatter(x=_PERIODS, y=spectral_acceleration(motion, _PERIODS) / GRAVITY)
    figure = _figure(line, "Response spectrum, 5% damping", "Period (s)", "Pseudo-acceleration (g)")
    ticks = [0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10]
    return figure.update_xaxes(type="log", tickvals=ticks).update_yaxes(rangemode="tozero")


def _figure(line: Scatter, title: str, across: str, up: str) -> Figure:
    return Figure(line.update(mode="lines")).update_layout(
        template="simple_white", title=title, xaxis_title=across, yaxis_title=up, height=360, margin={"t": 50}
    )


def _extremes(values: NDArray[np.float64]) -> NDArray[np.intp]:
    """Indices that thin a long series out and keep its peaks."""
    size = -(-2 * values.size // _MOST_POINTS)
    blocks = np.pad(values, (0, -values.size % size), mode="edge").reshape(-1, size)
    return np.unique(np.arange(len(blocks)) * size + np.array([blocks.argmin(axis=1), blocks.argmax(axis=1)]))
