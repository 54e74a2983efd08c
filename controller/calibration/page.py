"""Measured and fitted loops with their band, as an offline page."""

from itertools import pairwise
from pathlib import Path

import numpy as np

from ..report.blocks import Chart, Charts, Code, Section, Table, Text
from ..report.charts import BLUE, INK, ORANGE, Trace, area, chart, line
from ..report.page import render_page
from ..report.thinning import rows_to_draw
from ..report.units import Unit
from .preparing import reversals
from .result import Band, Calibration
from .wording import HEADINGS, parameter_rows, verdict

_MOST_POINTS = 20_000
_THIN = 1.2


def write_calibration(calibration: Calibration, path: str | Path, title: str) -> None:
    sections = [
        Section("loops", "Loops", [*map(Text, calibration.warnings), Charts([_loops(calibration)], 1)]),
        Section("history", "History", [Charts([_history(calibration)], 1)]),
        Section("parameters", "Parameters", [Table(HEADINGS, parameter_rows(calibration))]),
        Section("study", "For a study", [Code(calibration.twin_block), Code(calibration.emulator_block)]),
    ]
    page = render_page(title, sections, kind="Calibration", summary=" ".join(verdict(calibration)))
    Path(path).write_text(page, encoding="utf-8")


def _unit(calibration: Calibration, si_unit: str, values: np.ndarray) -> Unit:
    return Unit("record's units") if calibration.unitless else Unit.fitting(si_unit, np.abs(values).max())


def _loops(calibration: Calibration) -> Chart:
    band = calibration.band
    length, force = _unit(calibration, "m", band.displacement), _unit(calibration, "N", band.measured)
    (x, y), displacement = _outlines(band), band.displacement / length.size
    traces = [
        area(x / length.size, y / force.size) | {"name": "90% band", "showlegend": True},
        line(displacement, band.measured / force.size, "Measured", INK, width=_THIN),
        line(displacement, band.fitted / force.size, "Fitted", BLUE, width=_THIN),
    ]
    caption = "Nine measurements in ten should lie within the band."
    return chart(caption, traces, length.title("Displacement"), force.title("Force"), height=560)


def _outlines(band: Band) -> np.ndarray:
    """A closed shape for each half-cycle, with gaps between them: one shape would cross itself."""
    shapes = []
    for first, last in pairwise([0, *reversals(band.displacement), len(band.displacement) - 1]):
        x, low, high = (each[first : last + 1] for each in (band.displacement, band.low, band.high))
        shapes.append([np.r_[x, x[::-1], np.nan], np.r_[low, high[::-1], np.nan]])
    return np.hstack(shapes)


def _history(calibration: Calibration) -> Chart:
    measured = calibration.record.force[:, 0]
    force = _unit(calibration, "N", measured)

    def curve(values: np.ndarray, name: str, colour: str) -> Trace:
        """Of the record's last samples."""
        rows = rows_to_draw(values[:, None], _MOST_POINTS)
        samples = rows + 1 + len(measured) - len(values)
        return line(samples.tolist(), values[rows] / force.size, name, colour, width=_THIN)

    traces = [curve(measured, "Measured", INK), curve(calibration.force, "Fitted", BLUE)]
    if calibration.held_out_force is not None:
        traces.append(curve(calibration.held_out_force, "Predicted from earlier cycles", ORANGE))
    return chart("The force at each sample.", traces, "Sample", force.title("Force"), height=400)
