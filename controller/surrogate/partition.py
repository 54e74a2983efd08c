"""A box cut into elements by a binary tree of planes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...emulators.compiling import compiled
from .arrays import Floats, Integers

_LEAF = -1


@compiled(nogil=True)
def _locate(points: Floats, nodes: Integers, positions: Floats, out: Integers) -> None:
    for i in range(len(points)):
        node = 0
        while nodes[node, 0] != _LEAF:
            node = nodes[node, 1] + (points[i, nodes[node, 0]] >= positions[node])
        out[i] = nodes[node, 1]


@dataclass(frozen=True, eq=False)
class Partition:
    """A node is (input, first child) with a position, or (leaf, element). `boxes` is (elements, 2, inputs).

    The outer elements extend for ever, so every point has one.
    """

    nodes: Integers
    positions: Floats
    boxes: Floats

    @classmethod
    def whole(cls, low: Floats, high: Floats) -> Partition:
        return cls(np.array([[_LEAF, 0]], np.int64), np.zeros(1), np.array([[low, high]], np.float64))

    def __len__(self) -> int:
        return len(self.boxes)

    def split(self, element: int, axis: int, position: float) -> Partition:
        """Cut an element in two. The lower part keeps its number, and the upper one takes the next."""
        nodes = np.vstack([self.nodes, [[_LEAF, element], [_LEAF, len(self)]]])
        positions = np.append(self.positions, [0.0, 0.0])
        boxes = np.concatenate([self.boxes, self.boxes[element][None]])
        node = np.flatnonzero((self.nodes == (_LEAF, element)).all(axis=1))[0]
        nodes[node], positions[node] = (axis, len(self.nodes)), position
        boxes[element, 1, axis] = boxes[-1, 0, axis] = position
        return Partition(nodes, positions, boxes)

    def cut(self, axis: int, position: float) -> Partition:
        """Cut every element that the plane passes through."""
        partition = self
        for element in np.flatnonzero(
            (self.boxes[:, 0, axis] < position) & (position < self.boxes[:, 1, axis])
        ):
            partition = partition.split(int(element), axis, position)
        return partition

    def locate(self, points: Floats) -> Integers:
        elements = np.empty(len(points), np.int64)
        _locate(points, self.nodes, self.positions, elements)
        return elements

    def groups(self, points: Floats) -> list[tuple[int, Integers | slice]]:
        """Each element that holds some of the points, with their rows."""
        if len(self.boxes) == 1:
            return [(0, slice(None))]
        elements = self.locate(points)
        if len(points) == 1:
            return [(elements.item(), slice(None))]
        order = np.argsort(elements, kind="stable")
        counts = np.bincount(elements)
        ends = counts.cumsum()
        return [(int(k), order[ends[k] - counts[k] : ends[k]]) for k in np.flatnonzero(counts)]

    def excess(self, element: int, points: Floats) -> Floats:
        """How far each point lies outside an element, in its widths; negative inside."""
        low, high = self.boxes[element]
        outer_low, outer_high = self._hull
        below = np.where(low > outer_low, (low - points) / (high - low), -np.inf)
        above = np.where(high < outer_high, (points - high) / (high - low), -np.inf)
        return np.maximum(below, above).max(axis=1)

    @cached_property
    def _hull(self) -> tuple[Floats, Floats]:
        return self.boxes[:, 0].min(axis=0), self.boxes[:, 1].max(axis=0)
