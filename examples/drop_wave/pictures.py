"""The function, its surrogates and their errors as plotly figures."""

import numpy as np
from plotly.graph_objects import Figure
from plotly.subplots import make_subplots

from hybridlab.controller.surrogate import PCK

from .study import INPUTS, drop_wave

_AXIS = np.linspace(*INPUTS.bounds[0], 201)
_GRID = np.stack(np.meshgrid(_AXIS, _AXIS), axis=-1).reshape(-1, 2)
_INK = "#1f2933"


def function_figure(design: np.ndarray) -> Figure:
    figure = _pair("Drop-Wave", "The function", f"{len(design):,} MIPT samples")
    _add_map(figure, drop_wave(_GRID), 1)
    marker = {"color": _INK, "size": 2}
    return figure.add_scatter(x=design[:, 0], y=design[:, 1], mode="markers", marker=marker, row=1, col=2)


def surrogate_figure(title: str, model: PCK) -> Figure:
    figure, predicted = _pair(title, "Prediction", "Error"), model.predict(_GRID)
    _add_map(figure, predicted, 1)
    _add_map(figure, predicted - drop_wave(_GRID), 2)
    for element in model.describe() if len(model.describe()) > 1 else []:
        (x0, y0), (x1, y1) = element["box"]
        line = {"color": _INK, "width": 1}
        figure.add_shape(
            type="rect",
            x0=x0,
            y0=y0,
            x1=x1,
            y1=y1,
            line=line,
            opacity=1,
            fillcolor="rgba(0,0,0,0)",
            row=1,
            col=2,
        )
    return figure


def _pair(title: str, *subtitles: str) -> Figure:
    figure = make_subplots(1, 2, subplot_titles=subtitles, horizontal_spacing=0.18)
    figure.update_xaxes(title="x", range=INPUTS.bounds[0]).update_yaxes(title="y", range=INPUTS.bounds[1])
    return figure.update_layout(
        title=title,
        template="simple_white",
        height=500,
        showlegend=False,
        coloraxis={"colorscale": "Viridis", "cmin": 0, "cmax": 3.4, "colorbar": {"x": 0.42, "thickness": 12}},
        coloraxis2={"colorscale": "RdBu_r", "cmid": 0, "colorbar": {"thickness": 12}},
    )


def _add_map(figure: Figure, values: np.ndarray, column: int) -> None:
    heights = values.reshape(len(_AXIS), -1).astype(np.float32)
    scale = ("coloraxis", "coloraxis2")[column - 1]
    figure.add_heatmap(x=_AXIS, y=_AXIS, z=heights, coloraxis=scale, name="", row=1, col=column)
