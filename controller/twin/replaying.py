"""A calibrated twin's force along a measured path."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import ndtri

from ...emulators.compiling import Array
from .evidence import Evidence, Record
from .fitting import linearised
from .model import Model


def replay_twin(twin: Mapping[str, Any], displacement: Array, velocity: Array) -> tuple[Array, Array, Array]:
    """The force, and the low and high edge of its 90% band. Every array is (steps, the specimen's channels).

    The band holds the doubt about the parameters and the scatter of the measured forces about the law.
    """
    warm, shape = twin["warm_start"], displacement.shape
    model = Model(twin["priors"])
    path = Evidence([Record(displacement, velocity, np.zeros(shape))], np.ones(shape[1]))
    fit = linearised(model, path, np.array(warm["point"]))
    doubt = np.vecdot(fit.jacobian @ np.reshape(warm["covariance"], (len(model), len(model))), fit.jacobian)
    force = fit.residuals.reshape(shape)
    reach = ndtri(0.95) * np.sqrt(doubt.reshape(shape) + np.square(warm["scatter"]))
    return force, force - reach, force + reach
