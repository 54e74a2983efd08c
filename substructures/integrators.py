"""The integrators. Each is the generalised-alpha method with operator splitting and its own four weights.

KR-alpha is usually written with matrices that make it explicit. Its displacement and velocity are exactly
this method's predictors, so one kernel serves them all.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..emulators.compiling import Array


class Weights(NamedTuple):
    inertia: float
    """alpha_m: the old step's share of the inertia force."""
    force: float
    """alpha_f: the old step's share of every other force."""
    beta: float
    gamma: float


def _second_order(inertia: float, force: float) -> Weights:
    return Weights(inertia, force, (1 - inertia + force) ** 2 / 4, 0.5 - inertia + force)


def _kr_alpha(radius: float) -> Weights:
    """Kolay and Ricles (2014)."""
    return _second_order((2 * radius - 1) / (radius + 1), radius / (radius + 1))


def _mkr_alpha(radius: float) -> Weights:
    """Kolay and Ricles (2019), with the beta that removes overshoot."""
    inertia = (2 * radius**3 + radius**2 - 1) / (radius**3 + radius**2 + radius + 1)
    weights = _second_order(inertia, radius / (radius + 1))
    return weights._replace(beta=(0.5 + weights.gamma) / 2)


def _alpha_os(radius: float) -> Weights:
    """Combescure and Pegon (1997), with alpha = (radius - 1) / (radius + 1)."""
    if radius < 0.5:
        raise ValueError("alpha-os needs a spectral radius of at least 0.5")
    return _second_order(0.0, (1 - radius) / (1 + radius))


INTEGRATORS: dict[str, Callable[[float], Weights]] = {
    "kr-alpha": _kr_alpha,
    "mkr-alpha": _mkr_alpha,
    "chen-ricles": lambda _: Weights(0.0, 0.0, 0.25, 0.5),
    "alpha-os": _alpha_os,
    "central-difference": lambda _: Weights(0.0, 0.0, 0.0, 0.5),
}


def stability_margin(
    weights: Weights, dt: float, stiffness: Array, extra_stiffness: Array, extra_damping: Array
) -> Array:
    """Above zero where a lane's step is stable, for (lanes, n, n) matrices of a structure with unit mass.

    `stiffness` is what the integrator assumes. The extras reach it only through the measured force.
    The test is that a motion which reverses at every step cannot sustain itself; leaving out the help
    that numerical and structural damping give keeps it on the safe side.
    """
    _, _, beta, gamma = weights
    margin = np.eye(stiffness.shape[-1]) + dt**2 * (
        (beta - gamma / 2) * stiffness - gamma / 2 * extra_stiffness
    )
    reversing = np.linalg.eigvalsh(margin - (gamma + 0.5) * dt * extra_damping)[:, 0]
    if gamma == 0.5:
        return np.asarray(reversing, dtype=float)
    # Numerical damping turns negative for stiffness that it does not know of; this keeps it within 0.1%.
    return np.minimum(reversing, 0.04 - dt**2 * np.linalg.eigvalsh(extra_stiffness)[:, -1])
