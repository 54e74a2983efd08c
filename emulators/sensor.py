"""Emulated transducers."""

import math
from dataclasses import dataclass

import numpy as np

from .compiling import inlined


@dataclass(frozen=True)
class Sensor:
    """White noise with standard deviation `noise` in every sample, then rounding to steps of `resolution`."""

    noise: float = 0.0
    resolution: float = 0.0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not 0 <= value < math.inf:
                raise ValueError(f"a sensor's {name} must be finite and not negative, but is {value}")


@inlined
def reading(value: float, noise: float, resolution: float, draw: float) -> float:
    """What a sensor reports, given a standard normal `draw`."""
    value += noise * draw
    return np.rint(value / resolution) * resolution if resolution > 0 else value
