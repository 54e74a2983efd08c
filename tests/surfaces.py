"""Functions and designs on the unit cube, for the tests of surrogates and samplers."""

import numpy as np
from scipy.stats import qmc


def design(count, inputs=2, seed=0):
    return qmc.LatinHypercube(inputs, rng=seed).random(count)


def smooth(points):
    x, y = np.transpose(points)[:2]
    return np.sin(5 * x) * np.cos(3 * y) + x * y


def stepped(points):
    return smooth(points) + 2.0 * (np.transpose(points)[0] >= 0.5)


UNSEEN = design(1000, seed=999)
SQUARE = [(0, 1), (0, 1)]
