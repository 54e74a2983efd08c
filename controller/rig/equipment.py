"""Emulated actuators and sensors, as a rig file describes them."""

from dataclasses import fields
from typing import Annotated, Literal, Self

from pydantic import model_validator

from ...emulators.actuator import Actuator, LagActuator, ServoHydraulic
from ...emulators.sensor import Sensor
from ..study.fields import Duration, Force, Mass, Misplaced, Section, Velocity, quantity, suggest

Positive = Annotated[float, quantity("", "positive")]
_MODELS = {"lag": LagActuator, "servo-hydraulic": ServoHydraulic}


class ActuatorSpec(Section):
    model: Literal["lag", "servo-hydraulic"] = "lag"
    """Unstated keys leave `"lag"` ideal, and give `"servo-hydraulic"` the values of the public benchmark."""
    gain: Positive | None = None
    """Steady displacement over command."""
    mass: Mass | None = None
    """The moving mass, whose inertia the load cell feels."""
    lag: Duration | None = None
    """`"lag"`: the time constant."""
    delay: Duration | None = None
    """`"lag"`: the pure delay."""
    max_velocity: Velocity | None = None
    """`"lag"`: the top speed."""
    valve_gain: Positive | None = None
    """`"servo-hydraulic"`: in SI."""
    valve_damping: Positive | None = None
    """`"servo-hydraulic"`: in 1/s."""
    valve_stiffness: Positive | None = None
    """`"servo-hydraulic"`: in 1/s^2."""
    leakage: Annotated[float, quantity("1/s", "not negative")] | None = None
    """`"servo-hydraulic"`: the rate at which the oil's pressure leaks away."""
    oil_stiffness: Annotated[float, quantity("N/m", "positive")] | None = None
    """`"servo-hydraulic"`: the stiffness of the oil column."""
    max_force: Force | None = None
    """`"servo-hydraulic"`: where the force saturates."""

    @model_validator(mode="after")
    def _suits_the_model(self) -> Self:
        takes = [field.name for field in fields(_MODELS[self.model])]
        for key in self._stated():
            if key not in takes:
                raise Misplaced(key, f"the model '{self.model}' has no such parameter; {suggest(key, takes)}")
        self.build()
        return self

    def build(self) -> Actuator:
        return _MODELS[self.model](**self._stated())

    def _stated(self) -> dict[str, float]:
        return {key: value for key, value in self if value is not None and key != "model"}


class SensorsSpec(Section):
    displacement_noise: Annotated[float, quantity("m", "not negative")] = 0.0
    """The standard deviation of each sample."""
    displacement_resolution: Annotated[float, quantity("m", "not negative")] = 0.0
    """The step to which readings are rounded."""
    force_noise: Annotated[float, quantity("N", "not negative")] = 0.0
    """The standard deviation of each sample."""
    force_resolution: Annotated[float, quantity("N", "not negative")] = 0.0
    """The step to which readings are rounded."""

    def build(self) -> tuple[Sensor, Sensor]:
        return (
            Sensor(self.displacement_noise, self.displacement_resolution),
            Sensor(self.force_noise, self.force_resolution),
        )
