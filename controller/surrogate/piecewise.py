"""One output's predictor: a partition with a process in each element. Plain Kriging has one element."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arrays import Arrays, Floats, Integers, nested, unnested
from .partition import Partition
from .process import Process

MAX_JOINT_POINTS = 6_000
# The elements' factorisations are kept between calls while together they hold fewer numbers than this.
_KEPT_NUMBERS = 16_000_000


@dataclass(frozen=True, eq=False)
class Piecewise:
    """`rows` gives, for each process, the training row of each of its sites; -1 for a borrowed one."""

    partition: Partition
    processes: list[Process]
    rows: list[Integers]

    def mean(self, points: Floats, trend: Floats | None) -> Floats:
        groups = self.partition.groups(points)
        if len(groups) == 1:
            return self.processes[groups[0][0]].mean(points, trend)
        mean = np.empty(len(points))
        for element, rows in groups:
            mean[rows] = self.processes[element].mean(points[rows], None if trend is None else trend[rows])
        return mean

    def sd(self, points: Floats, trend: Floats | None) -> Floats:
        return self._gather(Process.sd, points, trend, np.empty(len(points)))

    def sample(self, points: Floats, trend: Floats | None, draws: int, rng: np.random.Generator) -> Floats:
        def deviations(process: Process, points: Floats, trend: Floats | None) -> Floats:
            if len(points) > MAX_JOINT_POINTS:
                raise ValueError(
                    f"joint draws take at most {MAX_JOINT_POINTS:,} points an element; pass fewer"
                )
            return process.deviations(points, trend, draws, rng)

        out = np.empty((draws, len(points)))
        return self.mean(points, trend) + self._gather(deviations, points, trend, out)

    def per_point(self, measure: Callable[[Process], Floats]) -> Floats:
        """A figure that each process has for its sites, in the order of the training rows."""
        values = np.empty(1 + max(int(rows.max()) for rows in self.rows))
        for process, rows in zip(self.processes, self.rows, strict=True):
            values[rows[rows >= 0]] = measure(process)[rows >= 0]
            self._tidy(process)
        return values

    def to_arrays(self) -> Arrays:
        partition = self.partition
        arrays: Arrays = {
            "nodes": partition.nodes,
            "positions": partition.positions,
            "boxes": partition.boxes,
        }
        for element, (process, rows) in enumerate(zip(self.processes, self.rows, strict=True)):
            arrays |= nested(f"element{element}", process.to_arrays() | {"rows": rows})
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Piecewise:
        partition = Partition(*(np.array(arrays[name]) for name in ("nodes", "positions", "boxes")))
        parts = [unnested(f"element{element}", arrays) for element in range(len(partition))]
        return cls(partition, [Process.from_arrays(part) for part in parts], [part["rows"] for part in parts])

    def _gather(
        self,
        compute: Callable[[Process, Floats, Floats | None], Floats],
        points: Floats,
        trend: Floats | None,
        out: Floats,
    ) -> Floats:
        for element, rows in self.partition.groups(points) if len(points) else []:
            process = self.processes[element]
            out[..., rows] = compute(process, points[rows], None if trend is None else trend[rows])
            self._tidy(process)
        return out

    def _tidy(self, process: Process) -> None:
        if self._large:
            process.release()

    @cached_property
    def _large(self) -> bool:
        return sum(len(rows) ** 2 for rows in self.rows) > _KEPT_NUMBERS
