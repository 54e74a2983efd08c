"""A law as a file states it: an emulator, a nonlinear spring or a twin."""

import inspect
import re
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, ValidationInfo, field_validator, model_validator

from ...emulators.compiling import Array
from ...emulators.laws import LAWS, Law, LawSet, PythonLaws, Specimen
from .distributions import WITH_UNIT, Distribution, in_unit
from .fields import (
    Misplaced,
    Parsed,
    Point,
    Reference,
    Section,
    as_list,
    lower_keys,
    parse_value,
    resolve,
    suggest,
)
from .own_laws import OwnLaw

_PER_METRE_A_SECOND = re.compile(r"\bs\s*/\s*m\s*$")


def _parse(written: Any, unit: str) -> float | Reference | Distribution:
    if isinstance(written, dict):
        return Distribution.model_validate(in_unit(written, unit, ""))
    return parse_value(written, unit)


def _in(unit: str) -> Parsed:
    return Parsed(partial(_parse, unit=unit), ("number", "string", "object"), unit)


def require_force_at_unit_speed(key: str, written: Any) -> None:
    """Of a power-law damper's coefficient or its distribution: per mm/s, it could mean two things."""
    numbers = [written, *map(lower_keys(written).get, WITH_UNIT)]
    with_unit = (each for each in numbers if isinstance(each, str) and not each.startswith("$"))
    if not all(map(_PER_METRE_A_SECOND.search, with_unit)):
        raise Misplaced(key, 'with an exponent, state the force at 1 m/s, as in "200 kN*s/m"')


def _option(written: Any) -> Any:
    return parse_value(written, "") if isinstance(written, str) and written.startswith("$") else written


Stiffness = Annotated[Any, _in("N/m")]
Force = Annotated[Any, _in("N")]
Length = Annotated[Any, _in("m")]
Number = Annotated[Any, _in("")]
PerEnergy = Annotated[Any, _in("1/J")]


class LawSpec(Section):
    law: str
    """`bouc-wen`, `sc-vd`, `bilinear`, `peak-oriented`, `iwan`, `damper`, `elastic`, or your own `module:Class`."""
    along: list[float] | None = None
    """For a specimen with several channels, the weight of each in this law's deformation."""
    options: dict[str, Annotated[Any, BeforeValidator(_option)]] | None = None
    """The keyword arguments of your own law's class."""
    k: Stiffness | None = None
    """Initial stiffness; in `iwan`, that of the spring beside the sliders."""
    alpha: Number | None = None
    """Stiffness after yield, as a share of `k`. Default 0."""
    yield_force: Force | None = None
    yield_displacement: Length | None = None
    """In place of `yield_force`."""
    n: Number | None = None
    """Sharpness of yielding. Default 1."""
    shape: Number | None = None
    """beta / (beta + gamma), beside a yield point. Default 0.5."""
    beta: Number | None = None
    """The coefficient of the sign term, in m^-n; with `gamma`, in place of a yield point."""
    gamma: Number | None = None
    """The coefficient without the sign, in m^-n."""
    a: Number | None = None
    """The initial slope dz/du. Default 1."""
    delta_a: PerEnergy | None = None
    """Loss of amplitude per dissipated energy."""
    delta_nu: PerEnergy | None = None
    """Loss of strength per dissipated energy."""
    delta_eta: PerEnergy | None = None
    """Loss of stiffness per dissipated energy."""
    pinching: Number | None = None
    """The final depth of the pinch, 0 to 1."""
    pinching_rate: PerEnergy | None = None
    """How fast the pinch deepens with dissipated energy."""
    pinching_level: Number | None = None
    """Where the pinch sits, as a share of the strength. Default 0."""
    pinching_width: Length | None = None
    """Default: a fifth of the yield displacement."""
    pinching_widening: Annotated[Any, _in("m/J")] | None = None
    """Growth of that width with dissipated energy."""
    pinching_floor: Number | None = None
    """The width's factor before any pinch has formed. Default 0.5."""
    k1: Stiffness | None = None
    """Stiffness of the ring springs before they slide."""
    k2: Stiffness | None = None
    """Their stiffness while they slide."""
    preload: Force | None = None
    unloading: Number | None = None
    """The unloading branch as a share of the loading one. Default 1/3."""
    gap: Length | None = None
    """Free play to either side, in `sc-vd` and `bilinear`."""
    asymmetry: Number | None = None
    """A bilinear law is stronger forwards, and weaker backwards, by this share."""
    hardening: Number | None = None
    """A bilinear law's strength is multiplied by its largest ductility so far to this power, -1 to 1. Default 0."""
    c: Annotated[Any, _in("N*s/m")] | None = None
    """The damper's force at 1 m/s, per m/s."""
    exponent: Number | None = None
    """The damper's velocity exponent. Default 1."""
    stiffnesses: list[Stiffness] | None = None
    """Of each Iwan slider."""
    yield_displacements: list[Length] | None = None
    """Of each Iwan slider."""

    @model_validator(mode="before")
    @classmethod
    def _damper_unit_is_unambiguous(cls, table: Any) -> Any:
        written = lower_keys(table)
        if written.get("exponent", 1) != 1:
            require_force_at_unit_speed("c", written.get("c"))
        return table

    @field_validator("law")
    @classmethod
    def _known(cls, name: str, info: ValidationInfo) -> str:
        if ":" in name:
            if (info.context or {}).get("data_only"):
                raise ValueError("this study may not name code to import")
            if (folder := (info.context or {}).get("folder")) and str(folder.resolve()) not in sys.path:
                sys.path.append(str(folder.resolve()))
            return name
        tidy = re.sub(r"[\s_]+", "-", name.strip().lower())
        if tidy not in LAWS:
            raise ValueError(f"there is no law '{name}'; {suggest(tidy, LAWS)}")
        return tidy

    @model_validator(mode="after")
    def _takes_these(self) -> Self:
        if self.is_own:
            if self.values:
                raise ValueError("your own law takes its numbers as options = { ... }")
            return self
        takes = inspect.signature(LAWS[self.law]).parameters
        for key in [*self.values, *(["options"] if self.options else [])]:
            if key not in takes:
                raise Misplaced(key, f"the law '{self.law}' has no such parameter; {suggest(key, takes)}")
        for key, parameter in takes.items():
            if parameter.default is parameter.empty and key not in self.values:
                raise Misplaced(key, f"the law '{self.law}' needs this key; add it")
        return self

    @property
    def is_own(self) -> bool:
        return ":" in self.law

    @property
    def values(self) -> dict[str, Any]:
        """The stated parameters: numbers, references or, in a twin, distributions."""
        return {
            key: value for key, value in self if value is not None and key not in ("law", "along", "options")
        }

    def priors(self) -> Iterator[Distribution]:
        for value in self.values.values():
            yield from (each for each in as_list(value) if isinstance(each, Distribution))

    def at(self, point: Point) -> Law:
        return Law(self.law, {key: resolve(value, point) for key, value in self.values.items()}, self.along)


Laws = Annotated[list[LawSpec], BeforeValidator(as_list, json_schema_input_type=LawSpec | list[LawSpec])]
"""One law, or several in parallel."""


def build_specimen(laws: Sequence[LawSpec], point: Point, channels: int = 1) -> Specimen:
    """A fresh specimen for one test."""
    built_in = LawSet([law.at(point) for law in laws if not law.is_own], channels)
    own = [(_construct(law, point), law.along) for law in laws if law.is_own]
    return PythonLaws(own, built_in) if own else built_in


def elastic_laws(stiffness: Array) -> list[Law]:
    """Springs that add up to this stiffness matrix."""
    sizes, shapes = np.linalg.eigh(stiffness)
    springs = zip(sizes, shapes.T, strict=True)
    return [Law("elastic", {"k": max(k, 0.0)}, along.tolist()) for k, along in springs]


def _construct(law: LawSpec, point: Point) -> OwnLaw:
    return OwnLaw(law.law, {key: resolve(value, point) for key, value in (law.options or {}).items()})
