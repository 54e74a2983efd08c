"""A test's responses from its history alone, since the model may not be run again to find them."""

import numpy as np

from ...emulators.compiling import Array
from ..results import History
from ..study import Study
from ..study.responses import Response
from ..study.timeline import settling_weights

RETURNED = "returned."
"""Begins the name of an extra that the script returned, in the model's units."""


def history_signals(study: Study, history: History) -> dict[str, Array]:
    """The signed history behind each peak or residual response."""
    return {
        name: _signal(study, history, response)
        for name, response in study.responses.items()
        if response.peak or response.residual
    }


def history_responses(study: Study, history: History) -> dict[str, float]:
    """A test that stopped early has no residuals, and nothing that the script would have returned."""
    assert study.opensees is not None
    signals, found = history_signals(study, history), {}
    for name, response in study.responses.items():
        if response.peak:
            found[name] = np.abs(signals[name]).max(initial=0.0)
        elif response.dissipated:
            place = study.channels_of(response)
            found[name] = np.trapezoid(history.force[:, place], history.target[:, place], axis=0).sum()
        elif response.residual and history.steps >= study.steps:
            found[name] = abs(settling_weights(study) @ signals[name][-study.steps :])
        elif response.returned and len(values := history.extras.get(RETURNED + name, ())):
            found[name] = np.abs(values).max() * study.opensees.units.size(response.unit)
    return {name: float(value) for name, value in found.items() if np.isfinite(value)}


def holds_responses(study: Study, history: History) -> bool:
    return history.steps >= study.steps and history_responses(study, history).keys() == study.responses.keys()


def _signal(study: Study, history: History, response: Response) -> Array:
    values = history.force if response.peak == "force" else history.target
    return values[:, study.channels_of(response).start]
