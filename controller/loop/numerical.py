"""The numerical side of a test, as a station sees it."""

import math
from collections.abc import Callable
from functools import partial
from typing import Protocol

import numpy as np

from ..control import StructureModes, critical_delay
from ..results import History, TestRequest
from ..rig import Rig
from ..simulation import Stepper, replay
from ..study import Study
from .connection import Connection
from .opensees import OpenSeesSide

_MOST_MODES = 40


class NumericalSide(Protocol):
    """One run of a model. It is built anew for each prediction and each test, before anything is armed."""

    @property
    def repeatable(self) -> bool:
        """False for a model that can run only once, and so is not run for a prediction."""
        ...

    @property
    def dt(self) -> float: ...

    @property
    def steps(self) -> int:
        """The most exchanges that `drive` will make."""
        ...

    @property
    def critical_delay(self) -> float:
        """The delay of the specimens' forces that would make the model unstable; NaN if that is not known."""
        ...

    @property
    def modes(self) -> StructureModes | None:
        """Of the linear structure, which a compensator must not ring; None if they are not known."""
        ...

    async def start(self) -> None:
        """Do whatever is slow, such as starting a process. Nothing is armed yet. May raise `Stopped`."""

    async def drive(self, connection: Connection) -> None:
        """Call `connection.exchange` for every step, the first with the state of rest. May raise `Stopped`."""

    async def close(self) -> None:
        """Called however the run ended, started or not, and only once the devices have stopped."""

    def history(self, recorded: History) -> History:
        """What is kept of the exchanges."""
        ...

    def responses(self, history: History) -> dict[str, float]:
        """Of a run that may have stopped early. After a crash it is asked of a side that never ran."""
        ...


type SideFactory = Callable[[Study, TestRequest], NumericalSide]


def sides_for(study: Study, rig: Rig) -> SideFactory:
    """What runs this study's model."""
    return partial(OpenSeesSide, rig=rig) if study.opensees else StudySide


class StudySide:
    """The study's own structure and integrator."""

    repeatable = True

    def __init__(self, study: Study, request: TestRequest) -> None:
        self._study, self._request = study, request
        self._stepper = Stepper(study, request.parameters, request.amplitude)
        self.dt, self.steps = study.dt, study.steps

    @property
    def critical_delay(self) -> float:
        assembly = self._stepper.assembly
        structure, shapes = assembly.structure, assembly.modes.shapes[0, :, :_MOST_MODES]
        ports = structure.ports[assembly.springs :]
        if not len(ports):
            return math.inf
        specimens = ports.T @ structure.port_stiffness[0, assembly.springs :, assembly.springs :] @ ports
        matrices = structure.mass[0], structure.damping[0], structure.assembled[0], specimens
        return critical_delay(*(shapes.T @ matrix @ shapes for matrix in matrices))

    @property
    def modes(self) -> StructureModes:
        assembly = self._stepper.assembly
        structure, shapes = assembly.structure, assembly.modes.shapes[0]
        damping = np.sum(shapes * (structure.damping[0] @ shapes), axis=0)
        ports = structure.ports[assembly.springs :] @ shapes
        return StructureModes(assembly.modes.squared_frequencies[0], damping, ports)

    async def start(self) -> None:
        """The stepper has compiled already."""

    async def drive(self, connection: Connection) -> None:
        stepper = self._stepper
        exchange, advance, target, force = connection.exchange, stepper.advance, stepper.target, stepper.force
        for _ in range(self.steps):
            await exchange(target, force)
            advance()

    async def close(self) -> None:
        """It holds nothing."""

    def history(self, recorded: History) -> History:
        return recorded

    def responses(self, history: History) -> dict[str, float]:
        return replay(self._study, self._request.parameters, history, self._request.amplitude)
