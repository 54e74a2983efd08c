"""The whole structure's responses with twins in its specimens' places, and their sensitivity to the posterior."""

from collections.abc import Mapping
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from ...emulators.compiling import Array
from ..simulation import sweep
from ..study import Study
from .model import Model

_PROBES = 8
DIRECTIONS = 2
# In posterior standard deviations. Longer steps would leave the curved ridge on which the posterior lies.
_STEP = 0.2


class TwinStructure:
    """`twins` holds each specimen's `priors`, its `point` within them, and the `covariance` there."""

    def __init__(self, study: Study, twins: Mapping[str, Any], scheduler: str | None = None) -> None:
        self._study, self._scheduler = study, scheduler
        self._models = {name: Model(twin["priors"]) for name, twin in twins.items()}
        self._point = np.array([value for twin in twins.values() for value in twin["point"]])
        self._covariances = [np.array(twin["covariance"]) for twin in twins.values() if twin["point"]]

    def responses(self, points: Array) -> Array:
        """(points, responses), which are NaN where the test diverges."""
        return self._moved(points, np.zeros((1, len(self._point))))[0]

    def sensitivities(self, points: Array, responses: Array) -> Array:
        """(directions, points, responses): the change for one sd along the directions that matter most."""
        if not len(self._point):
            return np.empty((0, *responses.shape))
        variances, axes = np.linalg.eigh(np.asarray(block_diag(*self._covariances)))
        steps = _STEP * (axes * np.sqrt(variances.clip(0.0))).T
        changes = self._moved(points[:_PROBES], steps) - responses[:_PROBES]
        spreads = np.maximum(responses.std(axis=0), 1e-3 * np.abs(responses).mean(axis=0))
        changes = np.nan_to_num(changes / np.where(spreads > 0, spreads, np.inf))
        mixtures = np.linalg.svd(changes.reshape(len(steps), -1), full_matrices=False)[0].T[:DIRECTIONS]
        return np.nan_to_num(self._moved(points, mixtures @ steps) - responses) / _STEP

    def _moved(self, points: Array, steps: Array) -> Array:
        """(steps, points, responses), with the twins' parameters moved by each step."""
        lanes = np.repeat((self._point + steps).clip(0.0, 1.0), len(points), axis=0)
        places = pairwise([0, *accumulate(map(len, self._models.values()))])
        stand_ins = {
            name: model.laws(lanes[:, first:last])
            for (name, model), (first, last) in zip(self._models.items(), places, strict=True)
        }
        repeated = np.tile(points, (len(steps), 1))
        found = sweep(self._study, repeated, stand_ins=stand_ins, scheduler=self._scheduler)
        return np.column_stack(list(found.values())).reshape(len(steps), len(points), -1)
