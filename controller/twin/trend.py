"""A cheap surrogate of the twins' emulated responses, to serve as the trend of the campaign's own."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ...emulators.compiling import Array
from ..sampling import sobol_design
from ..study import Study
from ..surrogate import Kriging, MultiElementPCK
from ..surrogate.arrays import nested, unnested
from .emulating import DIRECTIONS, TwinStructure

_SENSITIVITY_POINTS = 96
_ELEMENT_POINTS = 640
_FEWEST_POINTS, _MOST_POINTS = 128, 2048
# The design shrinks so that emulating and fitting it take as long as this many steps of a small structure.
_STEPS_TO_SPEND = 3e7


class UnusableTwin(Exception):
    """The structure cannot be emulated with its twins."""


@dataclass(frozen=True)
class Guide:
    """For one response. `error` is the RMS error of `response` as a copy of the emulation."""

    response: Kriging
    sensitivities: Kriging | None
    error: float

    def columns(self, points: Array, sensitivities: bool = True) -> Array:
        """The emulated response, then its sensitivities, which are left at zero unless they are wanted."""
        slopes = np.zeros((len(points), DIRECTIONS))
        if sensitivities and self.sensitivities:
            found = self.sensitivities.predict(points)
            slopes[:, : found.shape[1]] = found
        return np.column_stack([self.response.predict(points), slopes])

    def to_arrays(self) -> dict[str, Any]:
        slopes = nested("sensitivities", self.sensitivities.to_arrays()) if self.sensitivities else {}
        return nested("response", self.response.to_arrays()) | slopes | {"error": np.array(self.error)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> Self:
        slopes = unnested("sensitivities", arrays)
        response = Kriging.from_arrays(unnested("response", arrays))
        return cls(response, Kriging.from_arrays(slopes) if slopes else None, float(arrays["error"]))


@dataclass(frozen=True)
class Trend:
    source: str
    """The twins that it emulates, and at how many points, as JSON."""
    guides: list[Guide]
    """One for each response."""

    def columns_at_tests(self, study: Study, points: Array) -> list[Array]:
        """Each guide's columns, but with the emulation itself, so that no residual holds the copy's error."""
        exact = TwinStructure(study, json.loads(self.source)["twins"]).responses(points)
        tables = [guide.columns(points) for guide in self.guides]
        for table, values in zip(tables, exact.T, strict=True):
            np.copyto(table[:, 0], values, where=np.isfinite(values))
        return tables

    def to_arrays(self) -> dict[str, Any]:
        arrays = {"source": np.array(self.source), "guides": np.array(len(self.guides))}
        for index, guide in enumerate(self.guides):
            arrays |= nested(str(index), guide.to_arrays())
        return arrays

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> Self:
        guides = [Guide.from_arrays(unnested(str(index), arrays)) for index in range(arrays["guides"])]
        return cls(str(arrays["source"]), guides)


def emulated_trend(
    study: Study, twins: Mapping[str, Any], tests: int, previous: Trend | None, scheduler: str | None = None
) -> Trend:
    """`twins` is what `update_twins` gave. The `previous` trend is kept if it emulates the same."""
    for name in study.specimens:
        if "laws" not in twins.get(name, ()):
            raise UnusableTwin(f"every specimen needs one, and '{name}' has none")
    emulated = {name: twins[name]["warm_start"]["emulated"] for name in study.specimens}
    size = _design_size(study, tests)
    source = json.dumps({"twins": emulated, "points": size})
    if previous is not None and previous.source == source:
        return previous
    structure, points = TwinStructure(study, emulated, scheduler), _design(study, size)
    values = structure.responses(points)
    sound = np.isfinite(values).all(axis=1) & (np.abs(values) < 1e30).all(axis=1)
    if sound.mean() < 0.9:
        raise UnusableTwin("its emulated tests diverge; check the specimen's stated stiffness, or shorten dt")
    points, values = points[sound], values[sound]
    few = points[:_SENSITIVITY_POINTS]
    slopes = structure.sensitivities(few, values[:_SENSITIVITY_POINTS])
    guides = []
    for response, changes in zip(values.T, slopes.T, strict=True):
        copy = MultiElementPCK(max_points=_ELEMENT_POINTS, goal=1.0, polynomial="never").fit(points, response)
        sensitivities = Kriging("matern32").fit(few, changes) if changes.size else None
        guides.append(Guide(copy, sensitivities, _copying_error(copy)))
    return Trend(source, guides)


def _design_size(study: Study, tests: int) -> int:
    """As many points as time allows, and always well over the number of tests, or the copy would limit accuracy."""
    effort = study.steps * (1 + study.structure.nodes / 20) + 8000 * len(study.responses)
    affordable = min(int(_STEPS_TO_SPEND / effort), _FEWEST_POINTS * 2 ** len(study.parameters))
    return min(max(affordable, _FEWEST_POINTS, 2 ** (3 * tests).bit_length()), _MOST_POINTS)


def _design(study: Study, size: int) -> Array:
    """Halfway between the parameters' distributions and an even spread, since tests go to the tails too."""
    points = sobol_design(study.inputs, size, 0)
    unit = (study.inputs.to_unit(points) + study.inputs.levels(points)) / 2
    # Pushing the outermost points onto the faces spares the copy from extrapolating.
    return study.inputs.from_unit((0.5 + 1.06 * (unit - 0.5)).clip(0.0, 1.0))


def _copying_error(copy: Kriging) -> float:
    """A few leave-one-out errors on the design's rim are far larger than any within it, and are clipped."""
    errors = np.abs(copy.loo_errors_)
    return float(np.sqrt(np.mean(errors.clip(max=np.quantile(errors, 0.9)) ** 2)))
