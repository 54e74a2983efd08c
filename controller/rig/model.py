"""The rig file as a whole, and how it meets a study."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, PrivateAttr, SerializeAsAny, ValidationInfo, model_validator

from ...drivers import Clock
from ...substructures.errors import InputError
from ..study.fields import Misplaced, Point, Section, lower_keys, references, suggest
from ..study.laws import LawSpec
from ..study.loading import load_file
from .drivers import EmulatorSetup, setup_model
from .equipment import Positive
from .fixture import Fixture
from .mounting import Mounting
from .sections import Compensation, RampSpec, Safety
from .setup import Setup

if TYPE_CHECKING:
    from ..study import Study


def _by_driver(table: Any, info: ValidationInfo) -> Any:
    if not isinstance(table, dict):
        return table
    model, table = setup_model(table)
    return model.model_validate(table, context=info.context)


class Rig(Section):
    name: str = ""
    """Stored with each result."""
    clock: Clock = "lockstep"
    """`"lockstep"` waits until each target is reached; `"real-time"` follows the device's clock."""
    time_scale: Positive = 1.0
    """Laboratory time over the structure's."""
    specimens: dict[str, SerializeAsAny[Annotated[Setup, BeforeValidator(_by_driver)]]]
    """A table for every specimen of the study, by its name there."""
    ramp: RampSpec = Field(default_factory=RampSpec)
    """How a lockstep step is taken."""
    compensation: Compensation = Field(default_factory=Compensation)
    """Of the actuator's lag in real time."""
    safety: Safety = Field(default_factory=Safety)
    """Margins and time limits."""
    _source: str = PrivateAttr("the rig")

    @classmethod
    def emulated(cls, study: Study) -> Self:
        """What a dry run uses: an ideal emulator for every specimen."""
        return cls(specimens={name: EmulatorSetup(driver="emulator") for name in study.specimens})

    @model_validator(mode="before")
    @classmethod
    def _is_local(cls, table: Any) -> Any:
        if "site" in lower_keys(table):
            raise Misplaced(
                "site",
                "this file names a remote site, which only `hybridlab test` and `run` can use; "
                "give the site's own rig file, which holds its limits and devices",
            )
        return table

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        owners: dict[str, str] = {}
        for name, setup in self.specimens.items():
            if setup.address and owners.setdefault(setup.address, name) != name:
                remedy = "give each its own, or make them one specimen with several channels"
                problem = f"'{owners[setup.address]}' is at {setup.address} too; {remedy}"
                raise Misplaced(f"specimens.{name}", problem)
            if any((self.ramp.speed or 0) > (limits.velocity or np.inf) for limits in setup.limits):
                raise Misplaced("ramp.speed", f"is above the velocity limit of '{name}'; lower it")
        return self

    @property
    def physical(self) -> bool:
        """Whether any driver leads out of this process, so that something may move."""
        return any(setup.physical for setup in self.specimens.values())

    @property
    def live(self) -> bool:
        """Whether tests take their time by the wall clock."""
        paced = any(isinstance(setup, EmulatorSetup) and setup.paced for setup in self.specimens.values())
        return self.physical or (paced and self.clock == "real-time")

    def emulators_for(self, study: Study) -> dict[str, list[LawSpec]]:
        """Each specimen's stand-in: this rig's, or else the study's. It includes any numerical part."""
        with self._placed():
            self._match_names(study)
        return {
            name: self.specimens[name].emulator or each.emulator for name, each in study.specimens.items()
        }

    def mount(self, study: Study, point: Point, seed: int = 0) -> list[Mounting]:
        """The study's specimens, in its order, for one test."""
        return [
            Mounting(
                name,
                setup := self.specimens[name],
                self.clock,
                Fixture.of(setup, specimen.channels, self.time_scale),
                specimen.stiffness_matrix,
                setup.emulator or specimen.emulator or [],
                specimen.damping,
                point,
                seed * len(study.specimens) + index,
            )
            for index, (name, specimen) in enumerate(study.specimens.items())
        ]

    def match(self, study: Study) -> Self:
        """Raise `InputError` unless this rig can run the study."""
        with self._placed():
            self._match_names(study)
            for name, specimen in study.specimens.items():
                _match_channels(f"specimens.{name}", self.specimens[name], specimen.channels)
            self._match_parameters(study)
            for mounting in self.mount(study, study.point()):
                _match_laws(mounting)
        return self

    @contextmanager
    def _placed(self) -> Iterator[None]:
        try:
            yield
        except Misplaced as error:
            raise InputError(f"{self._source}: {error.key}: {error}") from None

    def _match_names(self, study: Study) -> None:
        for name in self.specimens.keys() - study.specimens.keys():
            problem = f"the study has no such specimen; {suggest(name, study.specimens)}"
            raise Misplaced(f"specimens.{name}", problem)
        for name in study.specimens.keys() - self.specimens.keys():
            raise Misplaced("specimens", f"a rig names every specimen of the study; add [specimens.{name}]")
        for name, setup in self.specimens.items():
            for key, use in references(setup.emulator, f"specimens.{name}.emulator"):
                if use.name not in study.parameters:
                    raise Misplaced(
                        key, f"the study has no such parameter; {suggest(use.name, study.parameters)}"
                    )
                if use.unit != study.parameters[use.name].unit:
                    raise Misplaced(key, f"'${use.name}' has another dimension in the study")

    def _match_parameters(self, study: Study) -> None:
        emulated = {
            reference.name
            for name, setup in self.specimens.items()
            if not setup.physical
            for _, reference in references(setup.emulator or study.specimens[name].emulator)
        }
        for name, setup in self.specimens.items():
            for _, reference in references(study.specimens[name].emulator if setup.physical else None):
                if reference.name in set(study.emulator_only_parameters) - emulated:
                    raise Misplaced(
                        f"specimens.{name}.driver",
                        f"only this specimen's emulator uses the parameter '{reference.name}', and a physical "
                        "specimen cannot be told its value; put a number in its place in the study",
                    )


def _match_channels(key: str, setup: Setup, channels: int) -> None:
    if setup.map is not None:
        if not setup.map or any(len(row) != channels for row in setup.map):
            raise Misplaced(f"{key}.map", f"needs a row for each actuator, with {channels} number(s) in each")
        if np.linalg.matrix_rank(np.array(setup.map)) < channels:
            raise Misplaced(f"{key}.map", "these actuators cannot move every channel on its own")
    actuators = len(setup.map) if setup.map else channels
    if len(setup.limits) not in (0, 1, actuators):
        raise Misplaced(f"{key}.limits", f"give one table, or one for each of the {actuators} actuator(s)")


def _match_laws(mounting: Mounting) -> None:
    key = f"specimens.{mounting.name}"
    for part, build in (("emulator", mounting.stand_in), ("numerical", mounting.numerical_part)):
        try:
            if getattr(mounting.setup, part):
                build()
        except ValueError as error:
            raise Misplaced(f"{key}.{part}", str(error)) from None
    if mounting.setup.physical and mounting.clock == "lockstep" and mounting.loses_viscous_force:
        raise Misplaced(
            "clock",
            f"'{mounting.name}' is rate-dependent, and would lose its viscous force in a lockstep test; "
            f'use clock = "real-time", or declare that part under [{key}] as '
            'numerical = { law = "damper", c = "..." }',
        )


def load_rig(path: str | Path, study: Study | None = None) -> Rig:
    """Read a rig file and, given a study, make sure that the two fit."""
    rig = load_file(Rig, path)
    rig._source = str(path)
    return rig if study is None else rig.match(study)
