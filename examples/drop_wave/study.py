"""Drop-Wave: rings so close together that a surrogate sees only noise until it has points enough."""

import numpy as np

from hybridlab.controller.sampling import Inputs
from hybridlab.controller.surrogate import PCK, MultiElementPCK

INPUTS = Inputs([(-10, 10), (-10, 10)])
SAMPLES = 2880


def drop_wave(points: np.ndarray) -> np.ndarray:
    radius = np.hypot(*points.T)
    return 1 - np.cos(2 * np.pi * radius) + 0.1 * radius


def one_element(design: np.ndarray) -> PCK:
    return PCK().fit(design, drop_wave(design))


def nine_elements(design: np.ndarray) -> MultiElementPCK:
    return MultiElementPCK(partition=[3, 3], bounds=INPUTS.bounds).fit(design, drop_wave(design))
