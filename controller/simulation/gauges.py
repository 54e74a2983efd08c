"""From a study's responses to the gauges that the compiled loop keeps, and back."""

import numpy as np

from ...emulators.compiling import Array
from ...substructures.stepping import lanes_last
from ..study import Study
from ..study.assembly import Assembly, node_weights
from ..study.responses import Response
from .kernels import PEAK, PEAK_FORCE, SETTLED, WORK, Gauges


class ResponseReader:
    def __init__(self, study: Study, assembly: Assembly) -> None:
        self._study, self._assembly = study, assembly
        responses, shapes = study.responses, assembly.modes.shapes
        self._moving = [
            name
            for name, each in responses.items()
            if each.quantity in ("displacement", "deformation", "drift")
        ]
        self._shaken = [name for name, each in responses.items() if each.quantity == "acceleration"]
        moving, shaken = (
            np.reshape([self._row(responses[name]) for name in names], (-1, shapes.shape[1]))
            for names in (self._moving, self._shaken)
        )
        lanes = len(shapes)
        self.gauges = Gauges(
            lanes_last(moving @ shapes),
            np.zeros((3, len(moving), lanes)),
            lanes_last(shaken @ shapes),
            shaken @ assembly.influence,
            np.zeros((2, len(shaken), lanes)),
            np.zeros((4, len(assembly.structure.ports), lanes)),
        )
        self.trace_columns = 3 * len(assembly.structure.ports) + len(moving) + len(shaken)

    def values(self) -> dict[str, Array]:
        """Each response in each lane."""
        return {name: self._value(name, response) for name, response in self._study.responses.items()}

    def signal(self, name: str, trace: Array) -> Array:
        """The signed history of the quantity whose peak is the response."""
        ports = len(self._assembly.structure.ports)
        if name in self._moving:
            return trace[:, 3 * ports + self._moving.index(name)]
        if name in self._shaken:
            # The gauge reads the acceleration of the step before.
            late = trace[:, 3 * ports + len(self._moving) + self._shaken.index(name)]
            return np.append(late[1:], late[-1])
        return trace[:, 2 * ports + self._ports(self._study.responses[name]).start]

    def _value(self, name: str, response: Response) -> Array:
        if name in self._moving:
            reading = PEAK if response.peak else SETTLED
            return np.abs(self.gauges.displacements[reading, self._moving.index(name)])
        if name in self._shaken:
            return self.gauges.accelerations[PEAK, self._shaken.index(name)]
        return self.gauges.ports[PEAK_FORCE if response.peak else WORK, self._ports(response)].sum(axis=0)

    def _ports(self, response: Response) -> slice:
        place, springs = self._study.channels_of(response), self._assembly.springs
        return slice(springs + place.start, springs + place.stop)

    def _row(self, response: Response) -> Array:
        if isinstance(response.of, str):
            return self._assembly.structure.ports[self._ports(response).start]
        node = response.of or 0
        below, above = response.between or (node - 1 if response.quantity == "drift" else 0, node)
        return node_weights({below: -1.0, above: 1.0}, self._study.structure.nodes) / (response.height or 1.0)
