"""Plotly figures as plain data, which is many times faster to build than plotly's own objects."""

import base64
import html
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .blocks import Chart

type Trace = dict[str, Any]

INK, BLUE, ORANGE, RED, GREY = "#1d2a36", "#1f62a8", "#d97917", "#b3261e", "#8a96a3"
SERIES = (BLUE, ORANGE, "#1b8a6b", "#8e5bb5", "#b3456e", "#3aa0c9", "#7a6a1e", INK)
NINETY_PERCENT = 1.645
"""Half a 90% interval, in standard deviations."""
DENSITY = {
    "title": {"text": "Relative density"},
    "showticklabels": False,
    "ticks": "",
    "showgrid": False,
    "rangemode": "nonnegative",
}
_LONGEST_LABEL = 30
_FEWEST_TO_PACK = 200
_LEVELS = 2**16 - 1


def chart(
    caption: str, traces: Sequence[Trace], x: str | dict[str, Any], y: str | dict[str, Any], **layout: Any
) -> Chart:
    """`x` and `y` are titles, or what `axis` gives. Long arrays are kept to 16 bits of their range."""
    axes = {"xaxis": axis(x) if isinstance(x, str) else x, "yaxis": axis(y) if isinstance(y, str) else y}
    arrays: list[Any] = []
    figure = _plain({"data": traces, "layout": axes | layout}, arrays)
    return Chart(caption, figure | {"arrays": [_packed(array) for array in arrays]})


def axis(title: str, **settings: Any) -> dict[str, Any]:
    return {"title": {"text": short(title, _LONGEST_LABEL + 2)}} | settings


def count_axis(most: int, title: str = "Tests") -> dict[str, Any]:
    return axis(title, **({"dtick": 1} if most < 12 else {}))


def log_axis(title: str, low: float, high: float) -> dict[str, Any]:
    ends = [math.log10(low), math.log10(high)]
    marks = (1, 2, 5) if ends[1] - ends[0] < 2.8 else (1, 3) if ends[1] - ends[0] < 4 else (1,)
    ticks = [
        mark * 10.0**power for power in range(math.floor(ends[0]), math.ceil(ends[1]) + 1) for mark in marks
    ]
    return axis(title, type="log", range=ends, tickvals=ticks, ticktext=[f"{tick:g}" for tick in ticks])


def short(label: str, most: int = _LONGEST_LABEL) -> str:
    """Cut in the middle, since the end holds the unit, or what tells names apart."""
    return label if len(label) <= most else f"{label[: most - 13]}\N{HORIZONTAL ELLIPSIS}{label[-12:]}"


def line(x: ArrayLike, y: ArrayLike, name: str = "", colour: str = BLUE, **style: Any) -> Trace:
    return _scatter(x, y, name) | {"mode": "lines", "line": {"color": colour, "width": 2} | style}


def points(
    x: ArrayLike,
    y: ArrayLike,
    name: str = "",
    colour: str = INK,
    labels: Sequence[str] = (),
    **style: Any,
) -> Trace:
    marker = {"color": colour, "size": 7 if np.size(x) <= 100 else 4} | style
    hover = {"hovertext": labels, "hoverinfo": "text"} if labels else {}
    return _scatter(x, y, name) | {"mode": "markers", "marker": marker} | hover


def area(x: ArrayLike, y: ArrayLike, colour: str = BLUE, opacity: float = 0.18) -> Trace:
    """Polygons, with NaN between them."""
    fill = {"fill": "toself", "fillcolor": tint(colour, opacity), "hoverinfo": "skip"}
    return line(x, y, "", colour, width=0) | fill


def band(x: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str = BLUE, opacity: float = 0.18) -> Trace:
    return area(np.append(x, np.flip(x)), np.append(low, np.flip(high)), colour, opacity)


def steps(edges: ArrayLike, heights: ArrayLike, name: str = "", colour: str = BLUE) -> Trace:
    """A histogram as an outline, so that two can overlap."""
    outline = np.repeat(edges, 2).tolist(), np.pad(np.repeat(heights, 2), 1).tolist()
    return line(*outline, name, colour, width=1.5) | {"fill": "tozeroy", "fillcolor": tint(colour, 0.18)}


def error_bars(below: ArrayLike, above: ArrayLike, colour: str = INK) -> dict[str, Any]:
    return {
        "symmetric": False,
        "arrayminus": below,
        "array": above,
        "color": colour,
        "thickness": 1,
        "width": 0,
    }


def rule(across: str, at: float, label: str, colour: str = RED) -> dict[str, Any]:
    """A shape that marks one value of the axis `across`."""
    along = "y" if across == "x" else "x"
    ends = {f"{across}0": at, f"{across}1": at, f"{along}0": 0, f"{along}1": 1, f"{along}ref": "paper"}
    text = {"text": label, "textposition": "end", "textangle": 0, "xanchor": "right", "yanchor": "top"}
    style = {"color": colour, "width": 1.2, "dash": "dash"}
    return {"type": "line", "line": style, "label": text | {"font": {"color": colour, "size": 11}}} | ends


def tint(colour: str, opacity: float) -> str:
    return f"rgba({','.join(str(part) for part in bytes.fromhex(colour[1:]))},{opacity})"


def _scatter(x: ArrayLike, y: ArrayLike, name: str) -> Trace:
    return {"x": x, "y": y} | ({"name": short(name)} if name else {"showlegend": False, "hoverinfo": "x+y"})


def _plain(value: Any, arrays: list[Any]) -> Any:
    if isinstance(value, np.ndarray):
        if value.ndim > 1 or value.size < _FEWEST_TO_PACK or not np.isfinite(value).all():
            return _plain(value.tolist(), arrays)
        if not any(value is known for known in arrays):
            arrays.append(value)
        return {"packed": [value is known for known in arrays].index(True)}
    if isinstance(value, dict):
        return {key: _plain(each, arrays) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each, arrays) for each in value]
    if isinstance(value, str):
        # Plotly reads tags and entities in its labels.
        return html.escape(value, quote=False)
    if isinstance(value, float):
        return float(f"{value:.7g}") if math.isfinite(value) else None
    return value.item() if isinstance(value, np.generic) else value


def _packed(array: Any) -> dict[str, Any]:
    low, step = float(array.min()), float(np.ptp(array)) / _LEVELS or 1.0
    levels = np.round((array - low) / step).astype("<u2")
    return {"low": low, "step": step, "levels": base64.b64encode(levels.tobytes()).decode()}
