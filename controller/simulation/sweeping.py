"""Many emulated tests, spread over this machine's cores or a Dask cluster."""

import json
import logging
import math
import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...emulators.compiling import Array
from ...substructures.errors import InputError
from ..opensees import Unfinished
from ..study import Study, study_from_json
from ..study.assembly import check_signs
from .batch import Batch, StandIns, emulate, needs_python, require_emulators

log = logging.getLogger(__name__)

# A small model's lanes then stay in the first-level cache.
_LANES = 64
_SECONDS_PER_TASK, _SECONDS_PER_STEP = 0.5, 3e-8
_SECONDS_TO_CONNECT = 10


def sweep(
    study: Study,
    points: Mapping[str, ArrayLike] | ArrayLike,
    *,
    stand_ins: StandIns | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    progress: Callable[[int], Any] | None = None,
) -> dict[str, Array]:
    """Each response at each point. A test that diverges gives NaN.

    `points` is an array with a column for each parameter, or columns by name, in which case missing
    parameters take their median. `progress` is called with the number of tests that have just finished.
    """
    require_emulators(study, stand_ins)
    columns, count = point_columns(study, points)
    check_signs(study, columns)
    cores = workers or os.process_cpu_count() or 1
    lanes = _lanes(study, stand_ins)
    # Tasks are whole batches, so that no number depends on how the work is shared.
    long_enough = math.ceil(_SECONDS_PER_TASK / (_SECONDS_PER_STEP * study.steps * lanes)) if lanes > 1 else 1
    size = lanes * max(min(long_enough, count // (4 * cores * lanes)), 1)
    parts = [slice(first, min(first + size, count)) for first in range(0, count, size)]
    responses = {name: np.empty(count) for name in study.responses}
    with _workers(scheduler, cores, study) as (submit, shared):
        tasks = [
            submit(_run, shared, _cut(columns, part), part.stop - part.start, _cut_laws(stand_ins, part))
            for part in parts
        ]
        for part, task in zip(parts, tasks, strict=True):
            for name, values in task.result().items():
                responses[name][part] = values
            if progress:
                progress(part.stop - part.start)
    return responses


def _lanes(study: Study, stand_ins: StandIns | None) -> int:
    if needs_python(study, stand_ins) or study.structure.nodes > 40:
        return 1
    return _LANES


@contextmanager
def _workers(scheduler: str | None, cores: int, study: Study) -> Iterator[tuple[Callable[..., Any], Any]]:
    """The function that submits a task, and the study in the form in which tasks should carry it."""
    if scheduler is None:
        threads = ThreadPoolExecutor(cores)
        try:
            yield threads.submit, study
        finally:
            threads.shutdown(cancel_futures=True)
        return
    runs_scripts = bool(study.opensees and study.opensees.runnable)
    with cluster_client(scheduler) as client:
        # Unlike scattered data, a task's result is computed again if its worker is lost.
        shared = client.submit(_rebuild, json.dumps(study.to_json()), runs_scripts)
        # Dask's own executor fails on a result whose worker is lost just before it is fetched.
        yield partial(client.submit, pure=False), shared


def cluster_client(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a scheduler needs Dask: install hybridlab with its `dask` extra") from None
    try:
        return Client(scheduler, set_as_default=False, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach the Dask scheduler at {scheduler}: {error}") from None


def _rebuild(text: str, runs_scripts: bool) -> Study:
    return study_from_json(json.loads(text), trusted=True, runs_scripts=runs_scripts)


def point_columns(study: Study, points: Any) -> tuple[dict[str, Array], int]:
    """Whatever has keys is read by name, so that the order of a data frame's columns does not matter."""
    if hasattr(points, "keys"):
        given = dict(_column(study, str(written), points[written]) for written in points.keys())  # noqa: SIM118
        if len(given) < len(points.keys()):
            raise InputError("a parameter is given twice")
        count = max((column.size for column in given.values()), default=1)
    else:
        table = np.asarray(points)
        if table.ndim != 2 or table.shape[1] != len(study.parameters):
            raise InputError(f"points need one column for each of {', '.join(study.parameters)}")
        given = dict(_column(study, *each) for each in zip(study.parameters, table.T, strict=True))
        count = len(table)
    columns = {}
    for name, column in (study.medians | given).items():
        if np.size(column) not in (1, count) or not np.isfinite(column).all():
            raise InputError(f"'{name}' needs a finite value for each of the {count} points")
        columns[name] = np.broadcast_to(column, count)
    return columns, count


def _column(study: Study, written: str, values: ArrayLike) -> tuple[str, Array]:
    name, column = study.parameter_named(written), np.ravel(values)
    if column.dtype.kind not in "iuf":
        column = [study.point({name: str(each)})[name] for each in column]
    return name, np.asarray(column, dtype=float)


def _cut(columns: dict[str, Array], part: slice) -> dict[str, Array]:
    return {name: column[part] for name, column in columns.items()}


def _cut_laws(stand_ins: StandIns | None, part: slice) -> StandIns:
    return {name: [law.lanes(part) for law in laws] for name, laws in (stand_ins or {}).items()}


def _run(study: Study, columns: dict[str, Array], count: int, stand_ins: StandIns) -> dict[str, Array]:
    lanes, responses = _lanes(study, stand_ins), {name: np.empty(count) for name in study.responses}
    for first in range(0, count, lanes):
        part = slice(first, min(first + lanes, count))
        point, laws = _cut(columns, part), _cut_laws(stand_ins, part)
        try:
            if needs_python(study, stand_ins):
                single = {name: float(each[0]) for name, each in point.items()}
                found: Any = emulate(study, single, stand_ins=laws).responses
            else:
                found = Batch(study, point, part.stop - first, stand_ins=laws).responses
        except Unfinished as error:
            log.warning("A point has no result: %s", error)
            found = {}
        except ValueError as error:
            raise InputError(f"at one of the points: {error}") from None
        for name, values in responses.items():
            values[part] = found.get(name, np.nan)
    return responses
