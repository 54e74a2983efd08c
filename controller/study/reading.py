"""Loads a study, and tries it at the ends of its parameters' ranges so that no fault waits for a later test."""

from pathlib import Path
from typing import Any

import numpy as np

from ...emulators.laws import LawSet
from ...substructures.errors import InputError
from .assembly import assemble, check_signs
from .fields import Point
from .laws import LawSpec, build_specimen
from .loading import load_file, validate
from .stability import require_stable
from .study import Study


def load_study(path: str | Path) -> Study:
    return _tried(load_file(Study, path), str(path))


def study_from_json(
    data: Any, *, trusted: bool = False, runs_scripts: bool = False, source: str = "the study"
) -> Study:
    """Reads what `Study.to_json` wrote. It can name no file, nor hold any code unless it is `trusted`.

    Even then its OpenSees script never runs, unless it `runs_scripts`.
    """
    study = validate(Study, data, source, data_only=not trusted, runs_scripts=runs_scripts)
    return study if trusted else _tried(study, source)


def _tried(study: Study, source: str) -> Study:
    try:
        _try_out(study)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    return study


def _try_out(study: Study) -> None:
    unused = study.parameters.keys() - {use.name for _, use in study.uses}
    if unused and not (study.opensees and study.opensees.script):
        name = min(unused)
        raise InputError(
            f'parameters.{name}: nothing uses it; write "${name}" where it belongs, or remove it'
        )
    _try_at(study, study.medians, 1)
    if study.parameters:
        point, lanes = _extremes(study)
        try:
            _try_at(study, point, lanes)
        except InputError as error:
            raise InputError(
                f"{error}. That is at an end of the [parameters]' ranges, which low and high can narrow"
            ) from None
    last = (study.steps - 1) * study.dt
    for name, observation in study.observations.items():
        if observation.times and observation.times[-1] > last:
            raise InputError(f"observations.{name}: its times pass the test's end at {last:g} s")
    for name, response in study.responses.items():
        if response.residual and study.timeline.free_steps < 4:
            raise InputError(f"responses.{name}: a residual needs motion.free_vibration above zero")
    for specimen in study.specimens.values():
        build_specimen(specimen.emulator, study.medians, specimen.channels)


def _extremes(study: Study) -> tuple[Point, int]:
    """All parameters low, all high, and for a small model each one against the others."""
    count = len(study.parameters)
    alone = np.eye(count, dtype=bool) if study.structure.nodes <= 100 else np.empty((0, count), dtype=bool)
    high = np.vstack([np.zeros(count, dtype=bool), np.ones(count, dtype=bool), alone, ~alone])
    corners = np.where(high, *study.inputs.bounds.T[::-1])
    return dict(zip(study.parameters, corners.T, strict=True)), len(corners)


def _try_at(study: Study, point: Point, lanes: int) -> None:
    check_signs(study, point)
    for index, spring in enumerate(study.structure.springs, 1):
        _try_laws(f"structure.springs[{index}].law", spring.law, point, 1, lanes)
    for name, specimen in study.specimens.items():
        _try_laws(f"specimens.{name}.emulator", specimen.emulator, point, specimen.channels, lanes)
    if not study.opensees:
        require_stable(study, point, assemble(study, point, lanes))


def _try_laws(key: str, laws: list[LawSpec], point: Point, channels: int, lanes: int) -> None:
    if any(any(law.priors()) for law in laws):
        raise InputError(f'{key}: takes no distribution; write "$name" and define it under [parameters]')
    try:
        LawSet([law.at(point) for law in laws if not law.is_own], channels, lanes)
    except ValueError as error:
        raise InputError(f"{key}: {error}") from None
