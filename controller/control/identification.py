"""What is known of a rig: made from the identification run, and carried from test to test."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .adaptive import SETTINGS
from .design import design
from .margins import Margins
from .modes import Flexibility
from .response import Response, measure

type Model = dict[str, Any]
"""Plain data, which JSON can hold."""

_FORMAT = 2
_SIZES = {"gain": 1, "delay": 1, "noise": 1, "ats": 3} | SETTINGS


def identify(
    command: ArrayLike,
    displacement: ArrayLike,
    force: ArrayLike,
    dt: float,
    stiffness: ArrayLike = 0.0,
    structure: Sequence[Flexibility] | None = None,
) -> Model:
    """Each signal is (steps, channels), recorded while `identification_signal` was played uncompensated.

    `stiffness` is the most that each actuator may meet, and `structure` how the numerical structure answers
    each. Without that, the compensator is more cautious.
    """
    signals = np.array([command, displacement, force], dtype=float)
    signals = signals.reshape(*signals.shape[:2], -1)
    springs = np.broadcast_to(np.array(stiffness, dtype=float), signals.shape[2])
    channels = []
    for channel, spring in enumerate(springs):
        response = measure(*signals[:, :, channel], dt=dt)
        channels.append(_channel(response, spring, structure[channel] if structure else None))
    return {"format": _FORMAT, "dt": float(dt), "tests": 0, "channels": channels}


def model_fits(model: Model | None, dt: float, channels: int) -> bool:
    """Whether a stored model is whole, and serves this step and this many actuators."""
    try:
        return (
            model is not None
            and (model["format"], len(model["channels"])) == (_FORMAT, channels)
            and math.isclose(model["dt"], dt, rel_tol=1e-6)
            and all(
                np.size(known[key]) == size and np.isfinite(known[key]).all()
                for known in model["channels"]
                for key, size in _SIZES.items()
            )
        )
    except KeyError, TypeError, ValueError:
        return False


def _channel(response: Response, stiffness: float, structure: Flexibility | None) -> dict[str, Any]:
    response.require_following()
    facts = {"gain": response.gain, "delay": response.delay, "noise": response.noise}
    settings = design(response, Margins(response, stiffness, structure))
    return facts | {"ats": response.inverse.tolist()} | settings
