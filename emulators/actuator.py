"""What describes an emulated actuator. `actuator_bench.Bench` sets one in motion."""

import math
from dataclasses import dataclass

LONGEST_DELAY = 1.0


def _check(values: dict[str, float], positive: tuple[str, ...]) -> None:
    for name, value in values.items():
        if math.isnan(value) or (math.isinf(value) and not name.startswith("max_")):
            raise ValueError(f"an actuator's {name} must be a finite number, but is {value}")
        if value < 0 or (value == 0 and name in positive):
            least = "above zero" if name in positive else "zero or more"
            raise ValueError(f"an actuator's {name} must be {least}, but is {value}")


@dataclass(frozen=True)
class LagActuator:
    """A gain, a pure delay, a first-order lag and a top speed, whatever the load. The default is ideal.

    The load cell also feels the inertia of `mass`.
    """

    gain: float = 1.0
    lag: float = 0.0
    delay: float = 0.0
    max_velocity: float = math.inf
    mass: float = 0.0

    def __post_init__(self) -> None:
        _check(vars(self), positive=("gain", "max_velocity"))
        if self.delay > LONGEST_DELAY:
            raise ValueError(f"an actuator's delay must be at most {LONGEST_DELAY} s, but is {self.delay} s")


@dataclass(frozen=True)
class ServoHydraulic:
    """A valve and an oil column that push a mass and the specimen, whose force R pushes back.

        q'' + valve_damping q' + valve_stiffness q = valve_gain (gain command - x)
        f' + leakage f = q - oil_stiffness x'          |f| <= max_force
        mass x'' + R = f

    The load cell reads f. The defaults are the real-time hybrid simulation benchmark's (Silva, Gomez,
    Maghareh, Dyke and Spencer).
    """

    gain: float = 1.0261
    valve_gain: float = 2.1283e13
    valve_damping: float = 425.0
    valve_stiffness: float = 99_976.0
    leakage: float = 3.3
    oil_stiffness: float = 4.2297e6
    mass: float = 29.13
    max_force: float = 8900.0

    def __post_init__(self) -> None:
        _check(vars(self), positive=tuple(name for name in vars(self) if name != "leakage"))


type Actuator = LagActuator | ServoHydraulic
