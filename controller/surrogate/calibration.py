"""Making the predictive standard deviation honest."""

import numpy as np
from scipy.special import ndtri, stdtrit

from .arrays import Floats


def local_inflation(points: Floats, sites: Floats, scores: Floats, freedom: int) -> Floats:
    """The factor by which the Kriging sd must grow for its 90% interval to hold."""
    return np.full(len(points), stdtrit(max(freedom, 1), 0.95) / ndtri(0.95))
