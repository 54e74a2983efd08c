"""Multi-element PCK: the input box cut into blocks, with one PCK in each."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from .arrays import Floats, Integers, finite
from .fitting import MAX_POINTS, Data, fit_process, refit_process
from .kriging import PCK
from .partition import Partition
from .piecewise import Piecewise
from .process import Process
from .splitting import choose_cut, cut_at_jump, fewest_points

# Borrowed points help at the seams, which leave-one-out errors hardly see. So they are given back only
# if they multiply those errors' squares by this much.
_SPOILT = 10.0


class MultiElementPCK(PCK):
    """A PCK in each element of a partition; a point is predicted by the element that holds it.

    `partition` gives for each input a number of equal parts, or a list of the positions of its cuts.
    Elements with more than `max_points` are halved. Without a partition, those are cut too whose
    leave-one-out RMSE exceeds `goal` times the range of the values, for as long as that helps.
    `bounds` is (inputs, 2), and by default the box around the data. Each element borrows its
    neighbours' points up to `overlap` of its width away, unless they come from beyond a jump.
    Further keywords are those of `PCK`.
    """

    def __init__(
        self,
        distributions: Sequence[Any] | None = None,
        *,
        partition: Sequence[int | Sequence[float]] | Partition | None = None,
        bounds: ArrayLike | None = None,
        goal: float = 1e-3,
        max_points: int = 1_000,
        overlap: float = 0.1,
        workers: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__(distributions, **options)
        if not 10 <= max_points <= MAX_POINTS:
            raise ValueError(f"max_points is {max_points}; it must be from 10 to {MAX_POINTS:,}")
        if not (goal >= 0.0 and overlap >= 0.0):
            raise ValueError(f"goal is {goal} and overlap {overlap}; neither may be negative")
        if workers is not None and workers < 1:
            raise ValueError(f"workers is {workers}; give at least 1, or None for one a core")
        self.partition, self.bounds, self.goal = partition, bounds, goal
        self.max_points, self.overlap, self.workers = max_points, overlap, workers

    @property
    def boxes_(self) -> Floats:
        """The first output's elements, as (elements, 2, inputs): lower and upper corners."""
        self._fitted_box()
        return self._outputs[0].partition.boxes

    def _accept(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
        points, values = super()._accept(X, y)
        if self.bounds is not None:
            box = finite(self.bounds, "bounds")
            if box.shape != (points.shape[1], 2) or not (box[:, 0] < box[:, 1]).all():
                raise ValueError(
                    f"bounds must be a rising (low, high) for each of the {points.shape[1]} inputs"
                )
            self._box = box.T.copy()
        return points, values

    def _fit_output(self, data: Data) -> Piecewise:
        partition = self._within_limit(self._given_partition(), data)
        fits = self._fit_elements(partition, range(len(partition)), data)
        waiting = list(fits) if self.partition is None else []
        while waiting:
            element = waiting.pop(0)
            if halved := self._halved(partition, element, fits[element], data):
                partition, halves = halved
                fits |= halves
                waiting += halves
        processes, rows = zip(*(fits[element] for element in range(len(partition))), strict=True)
        return Piecewise(partition, list(processes), list(rows))

    def _given_partition(self) -> Partition:
        if isinstance(self.partition, Partition):
            return self.partition
        low, high = self._fitted_box()
        partition = Partition.whole(low, high)
        if self.partition is None:
            return partition
        if np.isscalar(self.partition) or len(self.partition) != len(low):
            raise ValueError(f"partition needs one entry for each of the {len(low)} inputs")
        for axis, entry in enumerate(self.partition):
            for position in _cut_positions(entry, low[axis], high[axis], axis):
                partition = partition.cut(axis, position)
                if len(partition) > 10_000:
                    raise ValueError("partition makes more than 10,000 elements; use fewer cuts")
        return partition

    def _within_limit(self, partition: Partition, data: Data) -> Partition:
        while True:
            owners = partition.locate(data.points)
            counts = np.bincount(owners, minlength=len(partition))
            if counts.min() < 2:
                box = partition.boxes[counts.argmin()].T.tolist()
                raise ValueError(
                    f"the element {box} holds fewer than 2 points; use fewer cuts or more points"
                )
            if counts.max() <= self.max_points:
                return partition
            for element in np.flatnonzero(counts > self.max_points).tolist():
                own = data.subset(np.flatnonzero(owners == element))
                cut = choose_cut(partition.boxes[element], own, None, fewest=len(own.values) // 4)
                if cut is None:
                    raise ValueError(
                        f"{len(own.values):,} points lie too close together to be split into elements of "
                        f"{self.max_points:,}; average the repeats and pass their noise"
                    )
                partition = partition.split(element, *cut)

    def _halved(
        self, partition: Partition, element: int, fit: tuple[Process, Integers], data: Data
    ) -> tuple[Partition, dict[int, tuple[Process, Integers]]] | None:
        """The partition with this element cut in two, if it misses the goal and the halves do better."""
        process, rows = fit
        own, before = data.subset(rows[rows >= 0]), _squared_errors(fit)
        if before <= len(own.values) * (self.goal * np.ptp(data.values)) ** 2:
            return None
        box, fewest = partition.boxes[element], fewest_points(data.points.shape[1])
        if len(own.values) < 2 * fewest:
            return None
        cuts = cut_at_jump(box, own, process, fewest), choose_cut(box, own, process, fewest)
        for cut in filter(None, cuts):
            finer = partition.split(element, *cut)
            halves = self._fit_elements(finer, [element, len(partition)], data)
            # Twice the hyperparameters flatter the halves' errors, so a small gain is no gain.
            if sum(map(_squared_errors, halves.values())) < 0.8 * before:
                return finer, halves
        return None

    def _fit_elements(
        self, partition: Partition, elements: Sequence[int], data: Data
    ) -> dict[int, tuple[Process, Integers]]:
        owners, settings = partition.locate(data.points), self._safe_settings()

        def fit(element: int) -> tuple[Process, Integers]:
            own = np.flatnonzero(owners == element)
            excess = partition.excess(element, data.points)
            near = np.flatnonzero((owners != element) & (excess < self.overlap))
            near = near[np.argsort(excess[near], kind="stable")[: min(len(own) // 2, MAX_POINTS - len(own))]]
            alone = fit_process(data.subset(own), settings), own
            if not len(near):
                return alone
            process = refit_process(alone[0], data.subset(np.append(own, near)), settings)
            joined = process, np.append(own, np.full(len(near), -1))
            return joined if _squared_errors(joined) <= _SPOILT * _squared_errors(alone) else alone

        # All threads together take no more memory than a few elements of the largest size.
        room = int(2.0 * (MAX_POINTS / np.bincount(owners).max()) ** 2)
        workers = min(self.workers or os.process_cpu_count() or 1, len(elements), room)
        if workers == 1 or len(data.values) < 150 * len(partition):
            return {element: fit(element) for element in elements}
        with threadpool_limits(1), ThreadPoolExecutor(workers) as pool:
            return dict(zip(elements, pool.map(fit, elements), strict=True))

    def _options(self) -> dict[str, Any]:
        options = {name: getattr(self, name) for name in ("bounds", "goal", "max_points", "overlap")}
        given = None if isinstance(self.partition, Partition) else self.partition
        return super()._options() | options | {"partition": given}


def _squared_errors(fit: tuple[Process, Integers]) -> float:
    process, rows = fit
    errors = process.leave_one_out[0][rows >= 0]
    process.release()
    return float(errors @ errors)


def _cut_positions(entry: int | Sequence[float], low: float, high: float, axis: int) -> list[float]:
    if isinstance(entry, int | np.integer) and 1 <= entry <= 10_000:
        return np.linspace(low, high, entry + 1)[1:-1].tolist()
    positions = finite(entry, "partition")
    if np.ndim(entry) != 1 or not ((low < positions) & (positions < high)).all():
        raise ValueError(
            f"partition[{axis}] is {entry!r}; give a number of parts, or a list of cuts between {low:g} and {high:g}"
        )
    return sorted(positions.tolist())
