"""Refuses a step that would be unstable."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.optimize import brentq

from ...emulators.compiling import Array
from ...emulators.laws import Law
from ...substructures.errors import InputError
from ...substructures.integrators import stability_margin
from .assembly import Assembly, law_set
from .fields import Point

if TYPE_CHECKING:
    from .study import Study


def emulator_laws(study: Study, point: Point, first_port: int = 0) -> list[tuple[slice, Law]]:
    """The specimens' built-in laws, each with its ports."""
    return [
        (slice(first_port + place.start, first_port + place.stop), law.at(point))
        for name, place in study.channel_slices.items()
        for law in study.specimens[name].emulator
        if not law.is_own
    ]


def require_stable(study: Study, point: Point, assembly: Assembly) -> None:
    structure, modes = assembly.structure, assembly.modes
    lanes, ports = structure.port_stiffness.shape[:2]
    laws = law_set(assembly.spring_laws + emulator_laws(study, point, assembly.springs), ports, lanes)
    extra_stiffness, extra_damping = _positive_part(laws.stiffest - structure.port_stiffness), laws.damping
    for name, place in study.channel_slices.items():
        own = np.arange(place.start, place.stop) + assembly.springs
        extra_damping[:, own, own] = np.maximum(
            extra_damping[:, own, own], study.specimens[name].damping or 0.0
        )
    coupling = structure.ports @ modes.shapes
    stiffness = modes.squared_frequencies[:, :, None] * np.eye(coupling.shape[2])
    extras = [coupling.mT @ extra @ coupling for extra in (extra_stiffness, extra_damping)]

    def margin(dt: float) -> float:
        return float(stability_margin(study.integration.weights, dt, stiffness, *extras).min())

    if margin(study.dt) <= 0:
        longest = 0.95 * float(np.asarray(brentq(margin, 0.0, study.dt, xtol=1e-15)))
        other = "raise the specimens' stated stiffness if it is too low"
        if study.integration.method == "central-difference":
            other = 'use method = "kr-alpha"'
        raise InputError(
            f"integration.dt: a step of {study.dt:g} s would be unstable; take {longest:.2g} s or less, or {other}"
        )


def _positive_part(matrix: Array) -> Array:
    """A specimen that is softer than stated now may not be so when it unloads."""
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.maximum(values, 0.0)[:, None, :] @ vectors.mT
