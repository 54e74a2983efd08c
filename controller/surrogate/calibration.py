"""Making the predictive standard deviation honest.

Kriging's own variance assumes that the response is equally rough everywhere and that the
hyperparameters are known. Neither holds, so it is scaled by what the leave-one-out errors show.
"""

import numpy as np
from scipy.special import ndtri, stdtrit

from ...emulators.compiling import compiled
from .arrays import Floats

# The model's own variance counts for this share of the nearest point's leave-one-out error.
_MODEL_WEIGHT = 0.25
# Each fitted number widens the intervals by this much, over the count of points. Set by simulation.
_WIDENING = 3.0


def small_sample_factor(count: int, coefficients: int, hyperparameters: int) -> float:
    """How much wider than a normal one the 90% interval must be, with so much fitted to so few points."""
    student = stdtrit(max(count - coefficients, 1), 0.95) / ndtri(0.95)
    return float(student * (1.0 + _WIDENING * (coefficients + hyperparameters) / count))


@compiled(nogil=True, error_model="numpy", fastmath={"contract", "nnan", "nsz", "reassoc"})
def local_roughness(points: Floats, sites: Floats, squared_scores: Floats) -> Floats:
    """The squared standardised leave-one-out errors near each point, averaged with weights 1 / distance^4."""
    roughness, closeness = np.empty(len(points)), np.empty(len(squared_scores))
    for i in range(len(points)):
        for j in range(len(closeness)):
            closeness[j] = 1e-40
        for k in range(len(sites)):
            row, centre = sites[k], points[i, k]
            for j in range(len(closeness)):
                closeness[j] += (row[j] - centre) * (row[j] - centre)
        total = weighted = 0.0
        nearest = 1e-300
        for j in range(len(closeness)):
            weight = 1.0 / (closeness[j] * closeness[j])
            total += weight
            weighted += weight * squared_scores[j]
            nearest = max(nearest, weight)
        roughness[i] = (weighted + _MODEL_WEIGHT * nearest) / (total + _MODEL_WEIGHT * nearest)
    return roughness
