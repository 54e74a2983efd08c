"""Measured and fitted loops with their band, as an offline page."""

import json
from itertools import pairwise
from pathlib import Path

import numpy as np
from plotly.graph_objects import Figure, Scatter

from ...substructures.files import readable_unit
from ..report.blocks import Chart, Charts, Code, Section, Table, Text
from ..report.page import render_page
from .preparing import reversals
from .result import Band, Calibration
from .wording import HEADINGS, parameter_rows, verdict

_MEASURED, _FITTED, _BAND, _HELD_OUT = "#1f2933", "#0072b2", "rgba(0, 114, 178, 0.2)", "#d55e00"
_MOST_POINTS = 20_000


def write_calibration(calibration: Calibration, path: str | Path, title: str) -> None:
    sections = [
        Section("loops", "Loops", [*map(Text, calibration.warnings), Charts([_loops(calibration)], 1)]),
        Section("history", "History", [Charts([_history(calibration)], 1)]),
        Section("parameters", "Parameters", [Table(HEADINGS, parameter_rows(calibration))]),
        Section("study", "For a study", [Code(calibration.twin_block), Code(calibration.emulator_block)]),
    ]
    page = render_page(title, sections, kind="Calibration", summary=" ".join(verdict(calibration)))
    Path(path).write_text(page, encoding="utf-8")


def _axis(calibration: Calibration, name: str, unit: str, values: np.ndarray) -> tuple[str, float]:
    shown, factor = (
        ("the record's units", 1.0) if calibration.unitless else readable_unit(unit, np.abs(values).max())
    )
    return f"{name} ({shown})", factor


def _loops(calibration: Calibration) -> Chart:
    band = calibration.band
    across, length = _axis(calibration, "Displacement", "m", band.displacement)
    up, force = _axis(calibration, "Force", "N", band.measured)
    x, y = _outlines(band)
    traces = [
        Scatter(x=x / length, y=y / force, name="90% band", fill="toself", fillcolor=_BAND, mode="none"),
        _line(band.displacement / length, band.measured / force, "Measured", _MEASURED),
        _line(band.displacement / length, band.fitted / force, "Fitted", _FITTED),
    ]
    return _chart(traces, "Nine measurements in ten should lie within the band.", across, up, 560)


def _outlines(band: Band) -> np.ndarray:
    """A closed shape for each half-cycle, with gaps between them: one shape would cross itself."""
    shapes = []
    for first, last in pairwise([0, *reversals(band.displacement), len(band.displacement) - 1]):
        x, low, high = (each[first : last + 1] for each in (band.displacement, band.low, band.high))
        shapes.append([np.r_[x, x[::-1], np.nan], np.r_[low, high[::-1], np.nan]])
    return np.hstack(shapes)


def _history(calibration: Calibration) -> Chart:
    measured = calibration.record.force[:, 0]
    up, force = _axis(calibration, "Force", "N", measured)
    stride = len(measured) // _MOST_POINTS + 1
    curves = [("Measured", _MEASURED, measured), ("Fitted", _FITTED, calibration.force)]
    if calibration.held_out_force is not None:
        curves.append(("Predicted from the earlier cycles", _HELD_OUT, calibration.held_out_force))
    samples = np.arange(1, len(measured) + 1)
    traces = [
        _line(samples[-len(values) :: stride], values[::stride] / force, name, colour)
        for name, colour, values in curves
    ]
    return _chart(traces, "The force at each sample.", "Sample", up, 400)


def _line(x: np.ndarray, y: np.ndarray, name: str, colour: str) -> Scatter:
    return Scatter(x=x, y=y, name=name, mode="lines", line={"color": colour, "width": 1.2})


def _chart(traces: list[Scatter], caption: str, across: str, up: str, height: int) -> Chart:
    figure = Figure(traces).update_layout(
        template="simple_white",
        xaxis_title=across,
        yaxis_title=up,
        height=height,
        margin={"t": 30, "r": 10},
        legend={"orientation": "h", "y": 1, "yanchor": "bottom"},
    )
    return Chart(caption, json.loads(figure.to_json() or ""))
