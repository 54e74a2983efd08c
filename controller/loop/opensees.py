"""An OpenSees model as the numerical side of a test."""

import asyncio
import math
import socket
from collections.abc import Callable, Sequence

from ..opensees import Analysis, ModelFailed, Order, history_responses
from ..results import History, TestRequest
from ..rig import Rig
from ..study import Study
from .connection import Connection
from .states import Stopped

_MOST_STATIC_STEPS = 1000
_MOST_MOVES_PER_STEP = 10


class OpenSeesSide:
    """Starts the study's script or, given `listeners`, waits for a model that the user starts.

    It treats the model as the `rig` will need, in a prediction too, so that a refusal comes before any movement.
    """

    critical_delay = math.nan
    modes = None

    def __init__(
        self,
        study: Study,
        request: TestRequest,
        rig: Rig,
        listeners: Sequence[socket.socket] | None = None,
        on_ready: Callable[[], None] = lambda: None,
    ) -> None:
        # An emulated actuator's or sensor's errors would not reach a model that was answered with trials.
        trials = not any(each.physical or each.actuator or each.sensors for each in rig.specimens.values())
        real_time = rig.clock == "real-time" and not trials
        self._study, self._on_ready, self.dt = study, on_ready, study.dt
        self.steps = study.steps * (1 if trials or real_time else _MOST_MOVES_PER_STEP) + _MOST_STATIC_STEPS
        self.repeatable = listeners is None and bool(study.opensees and study.opensees.script)
        self._analysis = Analysis(
            study,
            request.parameters,
            request.amplitude,
            trials=trials,
            real_time=real_time,
            listeners=listeners,
        )

    async def start(self) -> None:
        self._on_ready()
        try:
            for _ in self._analysis.starting():
                await asyncio.sleep(0)
        except ModelFailed as failure:
            raise Stopped(str(failure)) from None

    async def drive(self, connection: Connection) -> None:
        target, force = self._analysis.target, self._analysis.force
        armed = [link.driver for link in connection.links]
        try:
            for order in self._analysis.orders():
                if order is Order.MOVE:
                    await connection.exchange(target, force)
                elif order is Order.TRY:
                    await connection.trial(target, force)
                elif order is Order.WAIT:
                    for driver in armed:
                        await driver.heartbeat()
                    await asyncio.sleep(0)
                else:
                    await asyncio.gather(*(driver.stop() for driver in armed), return_exceptions=True)
                    armed = []
        except ModelFailed as failure:
            raise Stopped(str(failure)) from None

    async def close(self) -> None:
        self._analysis.close()

    def history(self, recorded: History) -> History:
        return self._analysis.history(recorded)

    def responses(self, history: History) -> dict[str, float]:
        return history_responses(self._study, history)
