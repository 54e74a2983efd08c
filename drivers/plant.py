"""An emulated actuator with its specimen and sensors, as both emulated devices use it."""

from functools import partial

import numpy as np

from ..emulators.actuator import Actuator, LagActuator
from ..emulators.actuator_bench import Bench
from ..emulators.compiling import Array
from ..emulators.laws import LawSet, Specimen, restoring_forces
from ..emulators.sensor import Sensor

type Sensors = tuple[Sensor, Sensor]
"""Of displacement, then force."""

_FIRST_PERIOD = 1 / 1024


class Plant:
    """Write `command` (3, channels), call `move`, and read `measured` (2, channels).

    `channels` is needed only for a specimen that is not a `LawSet`.
    """

    def __init__(
        self,
        specimen: Specimen,
        actuator: Actuator | None = None,
        sensors: Sensors | None = None,
        seed: int | None = 0,
        channels: int | None = None,
    ) -> None:
        if isinstance(specimen, LawSet):
            channels = specimen.directions.shape[1]
        self.specimen = specimen
        self.channels: int = channels or getattr(specimen, "channels", 1)
        # Force, then the command: an ideal measurement is the first two rows backwards, without a copy.
        rows = np.zeros((4, self.channels, 1))
        self.command = rows[1:, :, 0]
        self._force, self._displacement, self._velocity, _ = rows[:, :, 0]
        self.measured: Array = rows[1::-1, :, 0]
        self.bench: Bench | None = None
        self.move = self._move_ideally
        sensors = sensors or (Sensor(), Sensor())
        if actuator not in (None, LagActuator()) or any(sensor != Sensor() for sensor in sensors):
            self.bench = Bench(specimen, _FIRST_PERIOD, actuator, *sensors, seed=seed, channels=self.channels)
            self.measured = self.bench.measured
        elif isinstance(specimen, LawSet):
            laws = specimen.kinds, specimen.directions, specimen.table
            self.move = partial(restoring_forces, *laws, rows[1:], rows[0])
        self.prepare(None)
        self.move()

    @property
    def true_displacement(self) -> Array:
        return self._displacement if self.bench is None else self.bench.true[0]

    def prepare(self, period: float | None) -> None:
        """Let each move last `period`; with None, as long as the actuator needs to arrive."""
        if self.bench is not None:
            if period is not None:
                self.bench.retime(period)
            advance = self.bench.settle if period is None else self.bench.step
            self.move = partial(advance, self._displacement, self._velocity)

    def renew(self) -> None:
        """Stand at zero with an unused specimen."""
        self.command[:] = 0.0
        if self.bench is None:
            self.specimen.reset()
            self.move()
        else:
            self.bench.reset()

    def _move_ideally(self) -> None:
        self._force[:] = self.specimen.force(self._displacement, self._velocity)
