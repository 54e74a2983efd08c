"""Stateful specimens made of laws."""

import copy
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..compiling import Array, kernel
from .catalogue import Law
from .kernels import SLOTS, STATE_SLOTS, restoring_forces


class Specimen(Protocol):
    """What an emulated actuator pushes on."""

    def force(self, displacement: ArrayLike, velocity: ArrayLike, /) -> Array:
        """Move there for good, and return each channel's force. The array may be reused by the next call."""
        ...

    def reset(self) -> None:
        """Become a fresh specimen."""

    def snapshot(self) -> Any: ...

    def restore(self, snapshot: Any, /) -> None: ...


class LawSet:
    """Built-in laws in parallel, in as many independent lanes as their parameters have values.

    `stiffness`, `stiffest` and `damping` are matrices of shape (lanes, channels, channels).
    """

    def __init__(self, laws: Sequence[Law], channels: int = 1, lanes: int = 1) -> None:
        rows = [(row, law.direction(channels)) for law in laws for row in law.rows()]
        self.kinds = np.array([row.kind for row, _ in rows], dtype=np.int64)
        self.directions = np.array([direction for _, direction in rows]).reshape(len(rows), channels)
        self.table = np.zeros((len(rows), SLOTS, lanes))
        tangents = np.zeros((3, len(rows), lanes))
        for index, (row, _) in enumerate(rows):
            for slot, value in row.slots.items():
                self.table[index, slot] = value
            tangents[0, index], tangents[1, index] = row.stiffness, row.stiffest
            tangents[2, index] = row.damping
        self.stiffness, self.stiffest, self.damping = np.einsum(
            "trl,ri,rj->tlij", tangents, self.directions, self.directions
        )
        self._motion, self._force = np.zeros((2, channels, lanes)), np.zeros((channels, lanes))
        self._displacement, self._velocity = self._motion[:, :, 0]
        self._first_lane = self._force[:, 0]

    def force(self, displacement: ArrayLike, velocity: ArrayLike = 0.0, /) -> Array:
        self._displacement[:] = displacement
        self._velocity[:] = velocity
        restoring_forces(self.kinds, self.directions, self.table, self._motion, self._force)
        return self._first_lane

    def follow(
        self, displacement: ArrayLike, velocity: ArrayLike | None = None, fresh_at: Iterable[int] = ()
    ) -> Array:
        """Take every lane along one path of shape (steps, channels); forces are (steps, channels, lanes).

        At each step in `fresh_at` a fresh specimen takes over.
        """
        path = np.zeros((len(np.asarray(displacement)), 2, len(self._force)))
        path[:, 0] = np.reshape(displacement, (len(path), -1))
        if velocity is not None:
            path[:, 1] = np.reshape(velocity, (len(path), -1))
        forces = np.empty((len(path), *self._force.shape))
        for index, (first, last) in enumerate(pairwise([0, *fresh_at, len(path)])):
            if index:
                self.reset()
            _follow(
                self.kinds, self.directions, self.table, path[first:last], self._motion, forces[first:last]
            )
        return forces

    def reset(self) -> None:
        self.table[:, :STATE_SLOTS] = 0.0

    def snapshot(self) -> Array:
        return self.table[:, :STATE_SLOTS].copy()

    def restore(self, snapshot: Array, /) -> None:
        self.table[:, :STATE_SLOTS] = snapshot


class PythonLaws:
    """Users' own laws, each with `force(displacement, velocity)` on floats, beside any built-in ones."""

    def __init__(self, own: Sequence[tuple[Any, Sequence[float] | None]], built_in: LawSet) -> None:
        self._built_in = built_in
        channels = built_in.directions.shape[1]
        self._directions = [Law("", {}, along).direction(channels) for _, along in own]
        self._fresh = [law for law, _ in own]
        self._laws = copy.deepcopy(self._fresh)

    def force(self, displacement: ArrayLike, velocity: ArrayLike = 0.0, /) -> Array:
        total = self._built_in.force(displacement, velocity)
        for law, along in zip(self._laws, self._directions, strict=True):
            motion = (float((along * np.asarray(each)).sum()) for each in (displacement, velocity))
            total += along * law.force(*motion)
        return total

    def reset(self) -> None:
        self._built_in.reset()
        self._laws = copy.deepcopy(self._fresh)

    def snapshot(self) -> Any:
        return self._built_in.snapshot(), copy.deepcopy(self._laws)

    def restore(self, snapshot: Any, /) -> None:
        self._built_in.restore(snapshot[0])
        self._laws = copy.deepcopy(snapshot[1])


@kernel
def _follow(
    kinds: NDArray[np.int64], directions: Array, table: Array, path: Array, motion: Array, forces: Array
) -> None:
    for step in range(len(path)):
        for order in range(2):
            for channel in range(path.shape[2]):
                for lane in range(motion.shape[2]):
                    motion[order, channel, lane] = path[step, order, channel]
        restoring_forces(kinds, directions, table, motion, forces[step])
