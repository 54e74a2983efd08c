"""Our end of one `genericClient` element."""

import socket

import numpy as np

from ...drivers.openfresco import wire
from ...emulators.compiling import Array
from ..study import Study
from ..study.assembly import node_weights
from ..study.model_units import ModelUnits
from .errors import Disconnected, ModelFailed

_LARGEST_FRAME = 1_000_000


class Element:
    """Converts between the element's degrees of freedom, in the model's units, and a specimen's channels in SI."""

    def __init__(self, link: socket.socket, study: Study, name: str, units: ModelUnits) -> None:
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.link, self.name, self.place = link, name, study.channel_slices[name]
        specimen = study.specimens[name]
        self._dofs = specimen.dofs or max(specimen.nodes)
        weights = np.array([node_weights(each, self._dofs) for each in specimen.weights])
        self._to_channels, self._to_dofs = weights.T * units.size("m"), weights / units.size("N")
        self._stiffness = weights.T @ specimen.stiffness_matrix @ weights / units.size("N/m")
        self._buffer, self._filled = memoryview(bytearray(wire.HEADER.size)), 0
        self.command = 0
        """The last one, until it is answered."""

    def fileno(self) -> int:
        return self.link.fileno()

    def read_header(self) -> bool:
        """Like `read`, but of the first message."""
        if not self._fill():
            return False
        *counts, size = wire.HEADER.unpack(self._buffer)
        dofs = counts[0]
        expected = [dofs, dofs, dofs, 0, 1, 0, 0, 0, dofs, 0]
        if counts != expected or dofs < 1 or not max(3 * dofs + 2, dofs**2) <= size <= _LARGEST_FRAME:
            raise ModelFailed(f"what connected to the port of '{self.name}' is no genericClient element")
        if dofs != self._dofs:
            raise ModelFailed(
                f"specimens.{self.name}: its element has {dofs} degree(s) of freedom, not {self._dofs}. `between` "
                f"and `deformations` count these from 1, node by node; check them, and state dofs = {dofs}"
            )
        self._frame, self._reply = np.zeros(size, "<f8"), np.zeros(size, "<f8")
        self._buffer = self._frame.data.cast("B")
        self._motion, self._forces = self._frame[1 : 1 + 3 * dofs].reshape(3, dofs), self._reply[:dofs]
        self._zeros = bytes(8 * size)
        self._tangent = self._stiffness.astype("<f8").tobytes("F").ljust(8 * size, b"\0")
        return True

    def read(self) -> bool:
        """Take what has arrived. True once that completes a frame."""
        if not self._fill():
            return False
        self.command = self._frame.item(0)
        return True

    def take_trial(self, trial: Array) -> float:
        """Write the frame's displacements, velocities and accelerations, and return its time."""
        trial[:, self.place] = self._motion.dot(self._to_channels)
        return self._frame.item(1 + 3 * self._dofs)

    def answer(self, force: Array) -> None:
        """The measured force holds the specimen's damping and inertia, so the model must add none of its own."""
        command, self.command = self.command, 0
        if command == wire.GET_FORCE:
            force[self.place].dot(self._to_dofs, self._forces)
            reply = self._reply.data
        elif command in (wire.GET_DAMPING, wire.GET_MASS):
            reply = self._zeros
        elif command in (wire.GET_INITIAL_STIFFNESS, wire.GET_TANGENT):
            reply = self._tangent
        elif command == wire.END:
            raise Disconnected
        else:
            raise ModelFailed(f"the element of '{self.name}' sent the unknown command {command:g}")
        try:
            self.link.sendall(reply)
        except OSError:
            raise Disconnected from None

    def _fill(self) -> bool:
        try:
            count = self.link.recv_into(self._buffer[self._filled :])
        except OSError:
            count = 0
        if not count:
            raise Disconnected
        self._filled = (self._filled + count) % len(self._buffer)
        return not self._filled
