"""The numerical structure as a study states it."""

import re
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator

from .fields import (
    BELOW_ONE,
    Misplaced,
    Parsed,
    Reference,
    Section,
    Value,
    as_list,
    lower_keys,
    quantity,
    uncertain,
)
from .laws import Laws
from .loading import locate

MOST_DEGREES_OF_FREEDOM = 3000


def _two_nodes(nodes: tuple[int, int]) -> tuple[int, int]:
    if min(nodes) < 0 or nodes[0] == nodes[1]:
        raise ValueError("name two different nodes; node 0 is the ground")
    return nodes


Between = Annotated[tuple[int, int], AfterValidator(_two_nodes)]
NodeMass = Annotated[Value, uncertain("kg", "not negative")]
Stiffness = Annotated[Value, uncertain("N/m", "not negative")]
DampingRatio = Annotated[Value, uncertain("", "not negative")]


def square_matrix(rows: Any) -> Any:
    try:
        matrix = np.array(rows, dtype=float)
    except TypeError, ValueError:
        raise ValueError("expected rows of equal length that hold bare numbers") from None
    if matrix.ndim != 2 or len(matrix) != len(matrix.T) or not np.isfinite(matrix).all():
        raise ValueError("expected a square matrix of finite numbers")
    if len(matrix) > MOST_DEGREES_OF_FREEDOM:
        raise ValueError(f"more than {MOST_DEGREES_OF_FREEDOM} degrees of freedom; condense the model first")
    if np.abs(matrix - matrix.T).max() > 1e-6 * np.abs(matrix).max():
        raise ValueError("the matrix is not symmetric; give both triangles")
    return (matrix + matrix.T) / 2


SquareMatrix = Annotated[Any, Parsed(square_matrix, ("array",))]


class Matrix(Section):
    """A symmetric matrix. Bare rows stand for `{ values = rows }`, and a bare path for `{ file = path }`."""

    si_unit: ClassVar[str] = ""

    values: SquareMatrix = None
    """The rows, in place of `file`."""
    file: str | None = None
    """A CSV, text, MATLAB or Matrix Market file."""
    variable: str | None = None
    """Which variable of a MATLAB file."""
    units: str | None = None
    """The unit of every entry. Default: SI."""
    scale: Annotated[Value, uncertain("")] = 1.0
    """A factor, which may be uncertain."""

    @model_validator(mode="wrap")
    @classmethod
    def _read(cls, written: Any, handler: Any, info: ValidationInfo) -> Any:
        from ...substructures.files import unit_factor
        from ...substructures.files.matrices import read_matrix

        if isinstance(written, list):
            written = {"values": written}
        elif isinstance(written, str):
            written = {"file": written}
        stated = handler(written)
        if (stated.file is None) == (stated.values is None):
            raise ValueError("give one of file and values")
        values = stated.values
        if stated.file is not None:
            values = square_matrix(read_matrix(locate(stated.file, info), stated.variable))
        factor = 1.0 if stated.units is None else unit_factor(stated.units, cls.si_unit)
        return stated.model_copy(
            update={"values": values * factor, "file": None, "variable": None, "units": None}
        )


class MassMatrix(Matrix):
    si_unit = "kg"


class StiffnessMatrix(Matrix):
    si_unit = "N/m"


class DampingMatrix(Matrix):
    si_unit = "N*s/m"


def _as_terms(written: Any) -> Any:
    """Several matrices add up; a list of rows is one matrix."""
    several = isinstance(written, list) and all(isinstance(term, dict | str) for term in written)
    return written if several else [written]


Terms = BeforeValidator(_as_terms, json_schema_input_type=Any)


class Damping(Section):
    kind: Literal["modal", "rayleigh"] = "modal"
    ratio: Annotated[
        list[DampingRatio], BeforeValidator(as_list, json_schema_input_type=Any), Field(min_length=1)
    ]
    """The share of critical damping. Modal damping may list one for each mode; the last serves for the rest."""
    on: Literal["assembled", "numerical"] = "assembled"
    """Whether the stiffness that the ratio refers to includes the specimens' (`"assembled"`) or not."""
    modes: tuple[Annotated[int, Field(ge=1)], Annotated[int, Field(ge=1)]] | None = None
    """The two modes at which Rayleigh damping has that ratio. Default: the first two."""

    @model_validator(mode="after")
    def _plausible(self) -> Self:
        if any(not isinstance(ratio, Reference) and ratio >= 1 for ratio in self.ratio):
            raise Misplaced("ratio", BELOW_ONE)
        if self.kind == "rayleigh" and len(self.ratio) > 1:
            raise Misplaced("ratio", "Rayleigh damping takes one ratio")
        if self.kind == "modal" and self.modes:
            raise Misplaced("modes", "only Rayleigh damping takes modes")
        return self


class Spring(Section):
    between: Between
    """Its deformation is u[b] - u[a]."""
    stiffness: Stiffness = 0.0
    damping: Annotated[Value, uncertain("N*s/m", "not negative")] = 0.0
    """A linear dashpot beside the spring."""
    law: Laws = Field(default_factory=list)
    """Nonlinear laws beside it, computed and not tested."""

    @model_validator(mode="after")
    def _acts(self) -> Self:
        if not self.model_fields_set - {"between"}:
            raise ValueError("give a stiffness, a damping or a law")
        if any(law.is_own for law in self.law):
            raise Misplaced(
                "law", "a spring takes built-in laws; make it a specimen to emulate it with your own"
            )
        return self


class Building(Section):
    """A shear building: floor i is node i, and storey i joins it to the node below."""

    storeys: Annotated[int, Field(ge=1, le=MOST_DEGREES_OF_FREEDOM)]
    mass: Annotated[list[NodeMass], BeforeValidator(as_list, json_schema_input_type=Any)]
    """One for all floors, or one for each from the bottom up."""
    stiffness: Annotated[list[Stiffness], BeforeValidator(as_list, json_schema_input_type=Any)]
    """One for all storeys, or one for each."""

    @model_validator(mode="after")
    def _one_for_each(self) -> Self:
        for key in ("mass", "stiffness"):
            if len(getattr(self, key)) not in (1, self.storeys):
                raise Misplaced(key, f"give one value, or one for each of the {self.storeys} storeys")
        return self

    def each(self, values: list[Value]) -> list[Value]:
        return values * (self.storeys // len(values))


class StructureSpec(Section):
    masses: Annotated[list[NodeMass], Field(max_length=MOST_DEGREES_OF_FREEDOM)] = Field(default_factory=list)
    """The mass at nodes 1, 2, ... A node without mass is condensed."""
    building: Building | None = None
    """The shear-building shorthand."""
    mass: Annotated[list[MassMatrix], Terms] = Field(default_factory=list)
    """A mass matrix, or several to add. Row i is node i."""
    springs: list[Spring] = Field(default_factory=list)
    stiffness: Annotated[list[StiffnessMatrix], Terms] = Field(default_factory=list)
    """A stiffness matrix without the specimens, or several to add."""
    damping: Damping | None = None
    """Modal or Rayleigh damping. Default: none."""
    damping_matrix: Annotated[list[DampingMatrix], Terms] = Field(default_factory=list)
    """A damping matrix, or several, added to `damping`."""
    influence: list[float] | None = None
    """How far each node moves with the ground. Default: 1 for all, so set it if there are rotations."""
    load: list[Annotated[float, quantity("kg")]] | None = None
    """The mass that the ground shakes at each node. Default: the mass matrix times `influence`."""
    modes: Annotated[int, Field(ge=1)] | None = None
    """Keep this many modes, with static corrections for the others. Default: all."""

    @model_validator(mode="before")
    @classmethod
    def _mass_is_a_matrix(cls, table: Any) -> Any:
        mass = lower_keys(table).get("mass")
        first = as_list(mass)[0] if mass else None
        is_quantity = isinstance(first, str) and re.match(r"\$|[\d.]+ ?(t|kg)$", first)
        if is_quantity or isinstance(first, int | float):
            raise Misplaced("mass", "is a matrix; list the nodes' own masses as masses = [...]")
        return table

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        if not self.nodes and (self.springs or self.stiffness or self.damping):
            raise ValueError("give masses, a building or a mass matrix")
        matrices, lists = ("mass", "stiffness", "damping_matrix"), ("masses", "influence", "load")
        for key in ("influence", "load"):
            if getattr(self, key) is not None and not any(getattr(self, key)):
                raise Misplaced(key, "is zero at every node, so nothing would be shaken")
        sizes = [(key, len(term.values)) for key in matrices for term in getattr(self, key)]
        sizes += [(key, len(getattr(self, key))) for key in lists if getattr(self, key)]
        sizes += [("building", self.building.storeys)] if self.building else []
        for key, size in sizes:
            if size != self.nodes:
                raise Misplaced(key, f"is for {size} nodes, but the structure has {self.nodes}")
        for index, spring in enumerate(self.springs, 1):
            self.require_nodes(spring.between, f"springs[{index}].between")
        return self

    @property
    def nodes(self) -> int:
        if self.mass:
            return len(self.mass[0].values)
        return self.building.storeys if self.building else len(self.masses)

    def require_nodes(self, nodes: tuple[int, ...], key: str) -> None:
        if max(nodes) > self.nodes:
            raise Misplaced(key, f"there is no node {max(nodes)}; the structure has nodes 1 to {self.nodes}")
