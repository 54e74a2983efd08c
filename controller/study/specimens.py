"""A specimen as a study states it: where it acts, and what stands in for it."""

from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    Field,
    TypeAdapter,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from ...emulators.compiling import Array
from .fields import Misplaced, Parsed, Section, parse_number, quantity, references
from .laws import Laws
from .structure import Between, square_matrix

_ROUNDED_ENTRIES = 0.01


def _stiffness(written: Any) -> Any:
    if not isinstance(written, list):
        return parse_number(written, "N/m", "not negative")
    if not all(isinstance(row, list) for row in written):
        return np.diag([parse_number(each, "N/m", "not negative") for each in written])
    matrix = square_matrix([[parse_number(each, "N/m") for each in row] for row in written])
    if np.linalg.eigvalsh(matrix)[0] < -_ROUNDED_ENTRIES * np.abs(matrix).max():
        raise ValueError("the matrix is negative in some direction; check its signs and its coupling terms")
    return matrix


class SpecimenSpec(Section):
    between: Between | None = None
    """Its deformation is u[b] - u[a]."""
    deformations: list[dict[int, float]] | None = None
    """In place of `between`: one channel for each table, whose deformation is the sum of weight * u[node]."""
    dofs: Annotated[int, Field(ge=1, le=1000)] | None = None
    """With `[opensees]`, where nodes mean its element's degrees of freedom: how many. Default: the highest named."""
    stiffness: Annotated[Any, Parsed(_stiffness, ("number", "string", "array"), "N/m")]
    """The initial stiffness; err on the high side. For several channels, a list or a matrix."""
    damping: Annotated[float, quantity("N*s/m", "not negative")] | None = None
    """Its viscous coefficient, if its force depends on the rate. Default: the emulator's."""
    emulator: Laws = Field(default_factory=list)
    """What stands in for it in dry runs and predictions: one law, or several in parallel."""
    twin: Annotated[Laws | Literal["auto", False], Field(union_mode="left_to_right")] = "auto"
    """The law to calibrate on its forces, with distributions as priors; `"auto"` picks one, `false` has none."""

    @field_validator("twin", mode="wrap")
    @classmethod
    def _twin(cls, written: Any, _: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:

        if isinstance(written, dict | list):
            return TypeAdapter(Laws).validate_python(written, context=info.context)
        if written is False:
            return False
        if written is True or str(written).lower() == "auto":
            return "auto"
        raise ValueError('expected "auto", false, or a law')

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.between is None) == (not self.deformations):
            raise ValueError("give one of between and deformations")
        moved = (any(weight for node, weight in channel.items() if node) for channel in self.weights)
        if min(self.nodes, default=-1) < 0 or not all(moved):
            raise Misplaced(
                "deformations", "each channel names nodes and weights, as in { 2 = 1.0, 1 = -1.0 }"
            )
        if self.dofs and self.dofs < max(self.nodes):
            raise Misplaced("dofs", f"is {self.dofs}, but the deformation names number {max(self.nodes)}")
        if len(self.stiffness_matrix) != self.channels:
            raise Misplaced("stiffness", f"give a list or matrix for its {self.channels} channels")
        if any(any(law.priors()) for law in self.emulator):
            raise Misplaced(
                "emulator", 'takes no distribution; write "$name" and define it under [parameters]'
            )
        if isinstance(self.twin, list) and any(law.is_own for law in self.twin):
            raise Misplaced("twin", 'a twin is made of built-in laws; use those, "auto" or false')
        for key, _ in references(self.twin, "twin"):
            raise Misplaced(key, "a twin takes numbers and distributions, not uncertain parameters")
        return self

    @property
    def weights(self) -> list[dict[int, float]]:
        """For each channel, the weight of each node's displacement."""
        return self.deformations or ([{self.between[0]: -1.0, self.between[1]: 1.0}] if self.between else [])

    @property
    def nodes(self) -> tuple[int, ...]:
        return tuple(node for channel in self.weights for node in channel)

    @property
    def channels(self) -> int:
        return len(self.weights)

    @cached_property
    def stiffness_matrix(self) -> Array:
        return np.atleast_2d(self.stiffness)
