"""How a specimen in the structure relates to the actuators in the laboratory."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag

from ...emulators.compiling import Array
from ...emulators.laws import LawSet, Specimen
from .setup import Setup


@dataclass(frozen=True)
class Fixture:
    """Both matrices are (actuators, channels)."""

    to_laboratory: Array
    """Actuator movements = to_laboratory @ deformations."""
    from_laboratory: Array
    """Forces on the structure = load cell readings @ from_laboratory."""
    time_scale: float = 1.0

    @classmethod
    def of(cls, setup: Setup, channels: int, time_scale: float) -> Self:
        geometry = np.array(setup.map or math.cos(setup.angle) * np.eye(channels), dtype=np.float64)
        return cls(setup.scale.length * geometry, setup.count / setup.scale.force * geometry, time_scale)

    @classmethod
    def joined(cls, parts: Sequence[Fixture]) -> Self:
        nothing = np.zeros((0, 0))
        forward = np.asarray(block_diag(nothing, *(part.to_laboratory for part in parts)))
        backward = np.asarray(block_diag(nothing, *(part.from_laboratory for part in parts)))
        return cls(forward, backward, parts[0].time_scale if parts else 1.0)

    @property
    def is_plain(self) -> bool:
        same = np.eye(len(self.to_laboratory))
        matrices = (self.to_laboratory, self.from_laboratory)
        return self.time_scale == 1 and all(np.array_equal(each, same) for each in matrices)

    @property
    def to_deformation(self) -> Array:
        """Deformations = actuator movements @ to_deformation, by least squares."""
        return np.linalg.pinv(self.to_laboratory).T.astype(np.float64)

    @property
    def to_load(self) -> Array:
        """Load cell readings = to_load @ forces on the structure, shared evenly among spare actuators."""
        return np.linalg.pinv(self.from_laboratory).T.astype(np.float64)

    def felt(self, stiffness: Array) -> Array:
        """A stiffness matrix of the channels as the actuators feel it."""
        return self.to_load @ stiffness @ self.to_deformation.T


class FixturedSpecimen:
    """A specimen of the structure, less its numerical part, as the actuators feel it."""

    def __init__(self, whole: Specimen, numerical: Specimen | None, fixture: Fixture) -> None:
        self.channels = len(fixture.to_laboratory)
        self._parts = [(1.0, whole)] + ([] if numerical is None else [(-1.0, numerical)])
        self._to_deformation, self._to_load = fixture.to_deformation, fixture.to_load
        self._to_rate = self._to_deformation * fixture.time_scale

    def force(self, displacement: ArrayLike, velocity: ArrayLike, /) -> Array:
        motion = np.dot(displacement, self._to_deformation), np.dot(velocity, self._to_rate)
        return self._to_load @ sum(sign * part.force(*motion) for sign, part in self._parts)

    def reset(self) -> None:
        for _, part in self._parts:
            part.reset()

    def snapshot(self) -> Any:
        return [part.snapshot() for _, part in self._parts]

    def restore(self, snapshot: Any, /) -> None:
        for (_, part), state in zip(self._parts, snapshot, strict=True):
            part.restore(state)


def follow(specimen: Specimen, displacement: Array, velocity: Array) -> Array:
    """A specimen's forces along a path. All three are (steps, channels)."""
    if isinstance(specimen, LawSet):
        return specimen.follow(displacement, velocity)[:, :, 0]
    return np.array([specimen.force(*state).copy() for state in zip(displacement, velocity, strict=True)])
