"""The study's results as plotly figures."""

import numpy as np
from plotly.graph_objects import Figure
from plotly.subplots import make_subplots

from hybridlab.controller.inference import Chain

from . import solver
from .study import KELVIN, TRAP_RANGES, Experiment, FluxModel

_BLUE, _ORANGE, _BLACK = "#0072b2", "#d55e00", "#1f2933"
_FINE_KELVIN = np.linspace(*solver.KELVIN_RANGE, 400)
_FLUX_AXIS = {"title": "Flux", "exponentformat": "e"}


def surrogate_figure(model: FluxModel, traps: np.ndarray, points: np.ndarray) -> Figure:
    figure = make_subplots(
        1, 2, subplot_titles=["Spectra", "Points that it has not seen"], horizontal_spacing=0.14
    )
    for name, spectra, line in [
        ("Solver", solver.spectra, {"color": _BLACK, "width": 1}),
        ("Surrogate", model.spectra, {"color": _ORANGE, "dash": "dot"}),
    ]:
        for index, flux in enumerate(spectra(traps, _FINE_KELVIN)):
            figure.add_scatter(x=_FINE_KELVIN, y=flux, name=name, line=line, showlegend=not index)
    marker = {"color": _BLUE, "size": 3}
    figure.add_scatter(
        x=solver.flux(points),
        y=model.flux(points),
        mode="markers",
        marker=marker,
        showlegend=False,
        row=1,
        col=2,
    )
    return figure.update_layout(
        _layout("The surrogate"),
        xaxis_title="Temperature (K)",
        yaxis=_FLUX_AXIS,
        xaxis2=_FLUX_AXIS | {"title": "Solver"},
        yaxis2=_FLUX_AXIS | {"title": "Surrogate"},
    )


def posterior_figure(model: FluxModel, experiment: Experiment, measured: np.ndarray, chain: Chain) -> Figure:
    """The fit to the spectrum, and where the two traps may lie."""
    draws = np.random.default_rng(0).permutation(chain.pooled)[:1500, :4]
    low, high = np.quantile(model.spectra(draws[:300], _FINE_KELVIN), [0.05, 0.95], axis=0)
    figure = make_subplots(1, 2, subplot_titles=["Spectrum", "Posterior"], horizontal_spacing=0.14)
    figure.add_scatter(
        x=KELVIN, y=measured, name="Measured", mode="markers", marker={"color": _BLACK, "size": 4}
    )
    figure.add_scatter(
        x=np.r_[_FINE_KELVIN, _FINE_KELVIN[::-1]],
        y=np.r_[low, high[::-1]],
        name="90% band",
        fill="toself",
        line={"color": _BLUE, "width": 1},
    )
    truth = np.array([experiment.traps])
    for name, x, y, marker in [
        ("Trap 1", draws[:, 0], draws[:, 2], {"color": _BLUE, "size": 3, "opacity": 0.5}),
        ("Trap 2", draws[:, 1], draws[:, 3], {"color": _ORANGE, "size": 3, "opacity": 0.5}),
        ("Truth", truth[0, :2], truth[0, 2:], {"color": _BLACK, "size": 14, "symbol": "circle-open"}),
    ]:
        figure.add_scatter(x=x, y=y, name=name, mode="markers", marker=marker, row=1, col=2)
    return figure.update_layout(
        _layout(experiment.title),
        xaxis_title="Temperature (K)",
        yaxis=_FLUX_AXIS,
        xaxis2={"title": "dH", "range": TRAP_RANGES[0]},
        yaxis2={"title": "log10 N", "range": TRAP_RANGES[2]},
    )


def _layout(title: str) -> dict[str, object]:
    return {"title": title, "template": "simple_white", "height": 440, "legend": {"itemsizing": "constant"}}
