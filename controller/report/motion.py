"""A ground motion and its spectrum."""

from pathlib import Path

import numpy as np

from ...substructures.files import GRAVITY
from ...substructures.motions import Motion, spectral_acceleration
from .blocks import Chart
from .charts import axis, chart, line, log_axis
from .page import write_page
from .thinning import rows_to_draw

_PERIODS = np.geomspace(0.02, 10, 150)
_MOST_POINTS = 20_000


def plot_motion(motion: Motion, path: str | Path) -> None:
    write_page(path, motion.description or "Ground motion", describe_motion(motion), motion_charts(motion))


def describe_motion(motion: Motion) -> str:
    return f"PGA {motion.pga / GRAVITY:.3g} g; {motion.acceleration.size:,} samples, {motion.dt:g} s apart."


def motion_charts(motion: Motion) -> list[Chart]:
    shown = rows_to_draw(motion.acceleration[:, None], _MOST_POINTS)
    record = line(motion.time[shown], motion.acceleration[shown] / GRAVITY, width=1)
    spectrum = line(_PERIODS, spectral_acceleration(motion, _PERIODS) / GRAVITY)
    return [
        chart("Record", [record], "Time (s)", "Ground acceleration (g)"),
        chart(
            "Response spectrum, 5% damping",
            [spectrum],
            log_axis("Period (s)", _PERIODS[0], _PERIODS[-1]),
            axis("Pseudo-acceleration (g)", rangemode="tozero"),
        ),
    ]
