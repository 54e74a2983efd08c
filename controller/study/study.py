"""The whole study, with the checks that span its sections."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from ...substructures.errors import InputError
from .distributions import Distribution, in_unit, unit_for_script
from .fields import Misplaced, Reference, Section, parse_number, references, suggest, to_plain
from .laws import LawSpec, require_force_at_unit_speed
from .motion import MotionSpec
from .opensees import OpenSeesSpec, require_fit_for_opensees
from .responses import Observation, Response
from .settings import MOST_TESTS, CampaignSettings, Integration
from .specimens import SpecimenSpec
from .structure import StructureSpec
from .timeline import Timeline, plan_timeline

if TYPE_CHECKING:
    from ..sampling import Inputs

_PLACES = ("structure", "specimens", "motion")


def _named(table: dict[str, Any]) -> dict[str, Any]:
    for name in table:
        if not name.strip() or len(name) > 80 or re.search(r"[\x00-\x1f]", name):
            raise ValueError(f"{name!r:.40} is no name; use 1 to 80 printable characters")
    return table


Named = AfterValidator(_named)


class Study(Section):
    name: str = "Untitled study"
    structure: StructureSpec = Field(default_factory=StructureSpec)
    """Required, unless `opensees` takes its place."""
    opensees: OpenSeesSpec | None = None
    """An OpenSees model as the numerical substructure."""
    specimens: Annotated[dict[str, SpecimenSpec], Named, Field(max_length=64)] = Field(default_factory=dict)
    motion: MotionSpec = Field(default_factory=MotionSpec)
    """Required, unless an OpenSees model brings its own."""
    integration: Integration = Field(default_factory=Integration)
    parameters: Annotated[dict[str, Distribution], Named, Field(max_length=30)] = Field(default_factory=dict)
    """The uncertain parameters, which are independent."""
    responses: Annotated[dict[str, Response], Named, Field(min_length=1, max_length=100)]
    observations: dict[str, Observation] = Field(default_factory=dict)
    """By response. DRAM infers the uncertain parameters from them."""
    campaign: CampaignSettings = Field(default_factory=CampaignSettings)

    @field_validator("parameters", mode="before")
    @classmethod
    def _in_the_unit_of_their_use(cls, tables: Any, info: ValidationInfo) -> Any:
        if not isinstance(tables, dict) or not all(place in info.data for place in (*_PLACES, "opensees")):
            return {}
        units = {use.name: use.unit for _, use in references({place: info.data[place] for place in _PLACES})}
        laws = [law for spring in info.data["structure"].springs for law in spring.law]
        for law in laws + [law for each in info.data["specimens"].values() for law in each.emulator]:
            if isinstance(law.c, Reference) and law.exponent not in (None, 1):
                require_force_at_unit_speed(law.c.name, tables.get(law.c.name))
        if info.data["opensees"]:
            units |= {name: unit_for_script(tables[name], name) for name in tables if name not in units}
        return {name: in_unit(table, units.get(name), name) for name, table in tables.items()}

    @field_validator("observations")
    @classmethod
    def _in_the_unit_of_their_response(cls, stated: dict[str, Observation], info: ValidationInfo) -> Any:
        responses, converted = info.data.get("responses", {}), {}
        for name, observation in stated.items() if responses else ():
            if name not in responses:
                raise Misplaced(name, f"there is no such response; {suggest(name, responses)}")
            try:
                converted[name] = observation.in_unit(responses[name], info)
            except ValueError as error:
                key = f"{name}.{error.key}" if isinstance(error, Misplaced) else name
                raise Misplaced(key, str(error)) from None
            if converted[name].times and not responses[name].peak:
                raise Misplaced(name, "only a peak response has a history to observe")
        return converted

    @model_validator(mode="after")
    def _has_one_model(self) -> Self:
        if self.opensees:
            require_fit_for_opensees(self, self.opensees)
            return self
        if not self.structure.nodes:
            raise Misplaced("structure", "this table is required; give masses, a building or a mass matrix")
        if not self.motion.given:
            raise Misplaced("motion", "this table is required; give one of file, synthetic and acceleration")
        for name, specimen in self.specimens.items():
            self.structure.require_nodes(specimen.nodes, f"specimens.{name}")
            if specimen.dofs:
                raise Misplaced(f"specimens.{name}.dofs", "only a study with [opensees] takes this key")
        return self

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        for key, use in self.uses:
            if use.name not in self.parameters:
                raise Misplaced(
                    key, f"'${use.name}' is not under [parameters]; {suggest(use.name, self.parameters)}"
                )
            if use.unit != self.parameters[use.name].unit:
                raise Misplaced(
                    key, f"'${use.name}' stands for quantities of different dimensions; use two parameters"
                )
        for name, response in self.responses.items():
            self._check_response(f"responses.{name}", response)
        columns = [*self.parameters, *self.responses, *(f"{name}_sd" for name in self.responses)]
        for index, name in enumerate(columns):
            if name.casefold() in map(str.casefold, columns[:index]):
                raise ValueError(f"two parameters or responses would share the column '{name}'; rename one")
        return self

    def _check_response(self, key: str, response: Response) -> None:
        if response.returned:
            if not (self.opensees and self.opensees.script):
                raise Misplaced(key, "only the `script` of [opensees] returns responses")
            return
        if not isinstance(response.of, str):
            return self.structure.require_nodes(response.between or (response.of or 0,), key)
        if response.of not in self.specimens:
            raise Misplaced(
                f"{key}.of", f"there is no specimen '{response.of}'; {suggest(response.of, self.specimens)}"
            )
        channels = self.specimens[response.of].channels
        is_ambiguous = channels > 1 and not response.channel and not response.dissipated
        if is_ambiguous or (response.channel or 1) > channels:
            raise Misplaced(f"{key}.channel", f"name one of the channels 1 to {channels}")

    @cached_property
    def uses(self) -> list[tuple[str, Reference]]:
        """Every `"$name"`, with its key."""
        return list(references({place: getattr(self, place) for place in _PLACES}))

    @property
    def emulator_only_parameters(self) -> list[str]:
        """These would mean nothing in a physical test."""
        real = {use.name for key, use in self.uses if not key.startswith("specimens.")}
        used = {use.name for _, use in self.uses}
        return [name for name in self.parameters if name in used - real]

    @property
    def dt(self) -> float:
        return self.integration.dt

    @property
    def units(self) -> dict[str, str]:
        """The SI unit of each parameter and response."""
        return {name: each.unit for name, each in (*self.parameters.items(), *self.responses.items())}

    @property
    def channels(self) -> int:
        return sum(specimen.channels for specimen in self.specimens.values())

    @cached_property
    def channel_slices(self) -> dict[str, slice]:
        ends = [0, *accumulate(specimen.channels for specimen in self.specimens.values())]
        return {name: slice(ends[index], ends[index + 1]) for index, name in enumerate(self.specimens)}

    @property
    def channel_owners(self) -> list[str]:
        """The specimen of each channel."""
        return [name for name, specimen in self.specimens.items() for _ in range(specimen.channels)]

    def channels_of(self, response: Response) -> slice:
        """For a response of a specimen: the channel that it names, or else all of that specimen's."""
        place = self.channel_slices[str(response.of)]
        if response.channel:
            return slice(place.start + response.channel - 1, place.start + response.channel)
        return place

    @cached_property
    def inputs(self) -> Inputs:
        from ..sampling import Inputs

        return Inputs([table.marginal for table in self.parameters.values()])

    @cached_property
    def medians(self) -> dict[str, float]:
        return {name: float(table.marginal.median()) for name, table in self.parameters.items()}

    @cached_property
    def timeline(self) -> Timeline:
        return plan_timeline(self)

    @property
    def steps(self) -> int:
        """In every test, the state of rest and the free vibration included."""
        return self.timeline.steps

    def point(
        self, values: Mapping[str, float | str] | None = None, /, **more: float | str
    ) -> dict[str, float]:
        """Every parameter's value in SI: as given, perhaps with a unit, or else its median."""
        point = dict(self.medians)
        for written, value in {**(values or {}), **more}.items():
            name = self.parameter_named(written)
            try:
                point[name] = parse_number(
                    value if isinstance(value, str) else float(value), self.parameters[name].unit
                )
            except ValueError as error:
                raise InputError(f"{name}: {error}") from None
        return point

    def parameter_named(self, written: str) -> str:
        """The study's own spelling of a name in any letter case."""
        for name in self.parameters:
            if name.casefold() == written.casefold():
                return name
        raise InputError(f"there is no parameter '{written}'; {suggest(written, self.parameters)}")

    def with_emulators(self, emulators: Mapping[str, Sequence[LawSpec]]) -> Self:
        """The same study with other stand-ins for these specimens."""
        specimens = {
            name: specimen.model_copy(update={"emulator": list(emulators.get(name, specimen.emulator))})
            for name, specimen in self.specimens.items()
        }
        return self.replace(specimens=specimens)

    def with_tests(self, tests: int | None) -> Self:
        """The same study with another number of tests, if one is given."""
        if tests is None:
            return self
        if not 0 <= tests <= MOST_TESTS:
            raise InputError(f"a campaign takes 0 to {MOST_TESTS} tests, not {tests}")
        return self.replace(campaign=self.campaign.model_copy(update={"tests": tests}))

    def replace(self, **sections: Any) -> Self:
        """A copy with other, validated sections, and with nothing remembered from this one."""
        return self.model_construct(
            **{name: getattr(self, name) for name in type(self).model_fields} | sections
        )

    def to_json(self) -> dict[str, Any]:
        """The study in SI with its records and matrices inside, which `study_from_json` reads back."""
        return to_plain(self)
