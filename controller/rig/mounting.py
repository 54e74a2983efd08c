"""One specimen of a study in its place in the rig, for one test."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...drivers import Clock, Limits
from ...emulators.compiling import Array
from ...emulators.laws import Law, LawSet, Specimen
from ...substructures.errors import InputError
from ..study.fields import Point
from ..study.laws import LawSpec, build_specimen, elastic_laws
from .fixture import Fixture, FixturedSpecimen, follow
from .setup import Setup


@dataclass(frozen=True)
class Mounting:
    name: str
    setup: Setup
    clock: Clock
    fixture: Fixture
    declared_stiffness: Array
    """The study's, (channels, channels)."""
    laws: Sequence[LawSpec]
    """The stand-in: the rig's `emulator`, or else the study's."""
    declared_damping: float | None
    point: Point
    seed: int = 0
    twin: Sequence[dict[str, Any]] = ()
    """Calibrated laws that take the place of the stand-in."""

    @property
    def actuators(self) -> int:
        return self.fixture.to_laboratory.shape[0]

    @property
    def channels(self) -> int:
        return self.fixture.to_laboratory.shape[1]

    @property
    def labels(self) -> list[str]:
        """A name for each actuator."""
        numbered = [f"{self.name}, actuator {number + 1}" for number in range(self.actuators)]
        return numbered if self.actuators > 1 else [self.name]

    @property
    def limits(self) -> tuple[Limits, ...]:
        """The rig file's, for each actuator."""
        stated = tuple(each.build(self.clock) for each in self.setup.limits) or (Limits(),)
        return stated * self.actuators if len(stated) == 1 else stated

    @cached_property
    def stiffness(self) -> Array:
        """The most that each actuator can feel, if all move by as much as it does."""
        known = [self.declared_stiffness]
        if self.laws and isinstance(stand_in := self.stand_in(), LawSet):
            known.append(stand_in.stiffest[0])
        felt = [np.abs(self.fixture.felt(matrix)).sum(axis=1) for matrix in known]
        return np.max([*felt, np.full(self.actuators, self.setup.probe.stiffness or 0.0)], axis=0)

    @cached_property
    def damping(self) -> Array:
        """The viscous coefficient that each actuator feels, as far as it is known."""
        if self.setup.probe.damping is not None:
            return np.full(self.actuators, self.setup.probe.damping)
        whole = _damping(self.stand_in() if self.laws else None, self.channels)
        if self.declared_damping is not None:
            whole = self.declared_damping * np.eye(self.channels)
        tested = whole - _damping(self.numerical_part(), self.channels)
        return np.abs(self.fixture.felt(np.maximum(tested, 0.0))).sum(axis=1) * self.fixture.time_scale

    @property
    def loses_viscous_force(self) -> bool:
        """Whether a slow test would miss a force that nothing computes in its place."""
        return bool(self.damping.any()) and not _damping(self.numerical_part(), self.channels).any()

    def stand_in(self) -> Specimen:
        """A fresh emulated specimen in the structure's scale."""
        if self.twin:
            return LawSet([Law(**law) for law in self.twin], self.channels)
        if not self.laws:
            raise InputError(
                f"specimens.{self.name}: nothing stands in for this specimen; "
                "give it an emulator in the study or the rig, or use a rig that has the specimen"
            )
        return build_specimen(self.laws, self.point, self.channels)

    def linear_laws(self) -> list[dict[str, Any]]:
        """The declared stiffness and damping, as the keywords of laws."""
        damping = {"c": self.declared_damping or 0.0}
        dampers = [Law("damper", damping, along) for along in np.eye(self.channels).tolist()]
        return [asdict(law) for law in elastic_laws(self.declared_stiffness) + dampers]

    def numerical_part(self) -> Specimen | None:
        return build_specimen(self.setup.numerical, {}, self.channels) if self.setup.numerical else None

    def laboratory_specimen(self) -> Specimen:
        """A fresh emulated specimen as the actuators feel it."""
        if self.fixture.is_plain and not self.setup.numerical:
            return self.stand_in()
        return FixturedSpecimen(self.stand_in(), self.numerical_part(), self.fixture)


def _damping(specimen: Specimen | None, channels: int) -> Array:
    if specimen is None:
        return np.zeros((channels, channels))
    if isinstance(specimen, LawSet):
        return specimen.damping[0]
    # A user's own law states nothing, so it is asked what 1 m/s adds to its force.
    rest = np.zeros(channels)
    forces = follow(specimen, np.zeros((channels + 1, channels)), np.vstack([rest, np.eye(channels)]))
    return forces[1:] - forces[0]
