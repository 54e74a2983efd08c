"""The numerical side of one live test."""

from collections.abc import Mapping

import numpy as np

from ...emulators.laws import restoring_forces
from ...substructures.stepping import FORCE, at_rest
from ..study import Study
from ..study.assembly import assemble, law_set
from ..study.stability import require_stable
from ..study.timeline import ground_motion
from .kernels import advance


class Stepper:
    """For each of its `steps`: impose `target`, write the measured `force`, then `advance`.

    `target` is (displacement, velocity and acceleration, channels), and starts at rest.
    """

    def __init__(self, study: Study, parameters: Mapping[str, float], amplitude: float = 1.0) -> None:
        self.assembly = assemble(study, parameters)
        require_stable(study, parameters, self.assembly)
        self.structure, self.dt, self.steps = self.assembly.structure, study.dt, study.steps
        shaking, intensity = ground_motion(study, parameters)
        self.ground = shaking[:, 0] * (intensity[0] * amplitude)
        self.dynamics = at_rest(self.structure, self.assembly.modes, study.integration.weights, study.dt)
        exchange = np.zeros((4, study.channels))
        self.target, self.force = exchange[:3], exchange[3]
        self._arrays = (*self.dynamics, exchange)
        springs = law_set(self.assembly.spring_laws, self.assembly.springs, 1)
        loaded = (
            springs.kinds,
            springs.directions,
            springs.table,
            self.dynamics.targets,
            self.dynamics.ports[FORCE],
        )
        self._springs = loaded if self.assembly.springs else None
        # A step at rest changes nothing, and compiles before anything is armed.
        self._shaking = iter([0.0])
        self.advance()
        self._shaking = iter(self.ground.data)

    def advance(self) -> None:
        if self._springs:
            restoring_forces(*self._springs)
        advance(*self._arrays, next(self._shaking))  # pyright: ignore[reportCallIssue]
