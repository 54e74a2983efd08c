"""Predictions from a campaign's folder, which another process may be writing."""

import logging
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ...emulators.compiling import Array
from ...substructures.errors import InputError
from ..learning import Knowledge
from ..learning.learner import FEWEST_TESTS
from ..simulation.sweeping import point_columns
from ..store import Folder
from .opening import stored_study

log = logging.getLogger(__name__)


def predict(path: str | Path, points: Mapping[str, ArrayLike] | ArrayLike) -> dict[str, Array]:
    """`NAME` and `NAME_sd` for each response, at points given as for `sweep`."""
    folder = Folder(path)
    study, predictor = stored_study(folder), Knowledge.load(folder).predictor
    if predictor is None:
        raise InputError(
            f"{folder.path} has no surrogate yet; it takes {FEWEST_TESTS} completed tests, so resume it"
        )
    table = np.column_stack(list(point_columns(study, points)[0].values()))
    if outside := int((np.abs(study.inputs.to_unit(table) - 0.5) > 0.5 + 1e-9).any(axis=1).sum()):
        log.warning(
            f"{outside} of the points lie outside the parameters' ranges, where the surrogate extrapolates."
        )
    if folder.emulated:
        log.info("These predictions come from emulated tests.")
    means, sds = predictor.predict(table)
    columns = {}
    for name, mean, sd in zip(study.responses, means.T, sds.T, strict=True):
        columns |= {name: np.maximum(mean, study.responses[name].least), f"{name}_sd": sd}
    return columns
