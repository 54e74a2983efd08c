"""One specimen's table in the rig file. Each driver adds its own keys to it."""

import math
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from ...drivers import Driver
from ..study.fields import Angle, Duration, Mass, Misplaced, Section, as_list, references
from ..study.laws import Laws
from .equipment import ActuatorSpec, SensorsSpec
from .sections import Faults, LimitsSpec, Probe, Scale, Temperature, Unload

if TYPE_CHECKING:
    from .mounting import Mounting


def _switch(written: Any) -> Any:
    return {"enabled": written} if isinstance(written, bool) else written


def _text(written: Any) -> Any:
    return str(written) if type(written) is int else written


Label = Annotated[str, BeforeValidator(_text)]
EachLimits = Annotated[
    list[LimitsSpec], BeforeValidator(as_list, json_schema_input_type=LimitsSpec | list[LimitsSpec])
]


class Setup(Section):
    physical: ClassVar[bool] = True

    driver: str
    """The name of a built-in driver, or your own `"module:Class"`."""
    limits: EachLimits = Field(default_factory=list)
    """One table for all actuators, or a list with one for each. Required, except for the emulator."""
    after_test: Literal["reuse", "replace"] | None = None
    """`"replace"` waits for the operator after each test. Required, except for the emulator."""
    serial_number: Label = ""
    """Of the specimen. A new one starts its cumulative travel and energy afresh."""
    identity: Label | None = None
    """If stated, the device must give the same."""
    calibration: Label | None = None
    """If stated, the device must give the same calibration id."""
    emulated: bool | None = None
    """If stated, the device must say the same of itself."""
    scale: Scale = Field(default_factory=Scale)
    """Of a specimen that is smaller or larger than the one in the structure."""
    angle: Angle = 0.0
    """Between the specimen's axis and the deformation in the study."""
    count: Annotated[int, Field(ge=1)] = 1
    """How many like devices in the structure the specimen stands for."""
    map: list[list[float]] | None = None
    """A row for each actuator: its movement per unit of each of the specimen's channels."""
    moving_mass: Mass = 0.0
    """Its inertia is taken off each load cell's reading in real time."""
    numerical: Laws | None = None
    """Laws for a part of the specimen that is computed and not tested, such as its viscous force."""
    probe: Annotated[Probe, BeforeValidator(_switch, json_schema_input_type=Probe | bool)] = Field(
        default_factory=Probe
    )
    """The check of sign and gain before each test; `false` leaves it out."""
    unload: Annotated[Unload, BeforeValidator(_switch, json_schema_input_type=Unload | bool)] = Field(
        default_factory=Unload
    )
    """The return to zero force after each test; `false` leaves it out."""
    faults: Faults = Field(default_factory=Faults)
    """What counts as a fracture, and as a stuck sensor."""
    rest: Duration = 0.0
    """The least time between tests."""
    temperature: Temperature | None = None
    """A gate on one of the device's extra channels."""
    emulator: Laws | None = None
    """Replaces the study's stand-in for this specimen."""
    actuator: ActuatorSpec | None = None
    """For the emulator driver and `hybridlab emulate`. Default: ideal."""
    sensors: SensorsSpec | None = None
    """Likewise."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.physical:
            self._require_safety_keys()
        if abs(math.cos(self.angle)) < 0.1 or abs(self.angle) > math.pi:
            raise Misplaced("angle", 'must be well away from a right angle; write degrees as "30 deg"')
        if self.map is not None and self.angle:
            raise Misplaced("angle", "a map already holds the geometry; give one of map and angle")
        for key, _ in references(self.numerical, "numerical"):
            raise Misplaced(key, "an uncertain parameter cannot stand here; give a number")
        for key in ("numerical", "emulator"):
            if any(any(law.priors()) for law in getattr(self, key) or []):
                raise Misplaced(key, "only a twin may hold distributions; give numbers")
        return self

    def build_driver(self, mounting: Mounting) -> Driver:
        """A driver that is not yet connected."""
        raise NotImplementedError

    @property
    def address(self) -> str:
        """What no two specimens can share; empty if anything may be shared."""
        return ""

    def _require_safety_keys(self) -> None:
        if not self.limits:
            example = 'limits = { stroke = "120 mm", velocity = "1 m/s", force = "50 kN" }'
            raise Misplaced("limits", f"a physical rig needs its limits; add {example}")
        for limits in self.limits:
            for key in ("stroke", "velocity", "force"):
                if getattr(limits, key) is None:
                    raise Misplaced(f"limits.{key}", "a physical rig needs this limit; add it")
        if self.after_test is None:
            raise Misplaced("after_test", 'say what becomes of the specimen: "reuse" or "replace"')
