"""Multi-element refinement: halve the worst element and top the halves up with MIPT points."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..surrogate import MAX_POINTS, PCK, MultiElementPCK, Partition
from ..surrogate.arrays import Floats
from .adaptive import Learnt, ranges
from .designs import mipt_design
from .inputs import Inputs, Space


def refine(
    function: Callable[[Floats], ArrayLike],
    inputs: Space,
    evaluations: int,
    *,
    goal: float = 0.0,
    points_per_element: int = 200,
    seed: int = 0,
    **options: Any,
) -> Learnt:
    """Split until every element's leave-one-out RMSE is below `goal` times the range, or the budget ends.

    `function` takes (points, inputs) at once and must be finite. Further keywords are those of `PCK`.
    """
    if not 10 <= points_per_element <= min(evaluations, MAX_POINTS):
        raise ValueError(
            f"points_per_element is {points_per_element}; it must be from 10 to {MAX_POINTS:,}, "
            f"and within the {evaluations} evaluations"
        )
    mesh = _Mesh(function, Inputs.of(inputs), points_per_element, seed, options)
    while len(mesh.points) + points_per_element <= evaluations:
        errors = mesh.errors()
        if errors.max() <= goal:
            break
        mesh.halve(int(np.argmax(np.where(errors > goal, mesh.probabilities() * errors**2, -1.0))))
    model = MultiElementPCK(
        mesh.space.distributions,
        partition=mesh.partition,
        bounds=mesh.space.bounds,
        max_points=MAX_POINTS,
        seed=seed,
        **options,
    )
    error = float(np.sqrt(mesh.probabilities() @ mesh.errors() ** 2))
    return Learnt(model.fit(mesh.points, mesh.values), mesh.points, mesh.values, mesh.points[:0], error)


class _Mesh:
    """The partition, the evaluations so far, and a fit of each element on its own points."""

    def __init__(
        self,
        function: Callable[[Floats], ArrayLike],
        space: Inputs,
        size: int,
        seed: int,
        options: dict[str, Any],
    ) -> None:
        self.function, self.space, self.size, self.options = function, space, size, options
        self.rng = np.random.default_rng(seed)
        self.partition = Partition.whole(space.low, space.high)
        self.points = mipt_design(space.bounds.tolist(), size, self.rng)
        self.values = self._evaluate(self.points)
        self.rmse: dict[int, Floats] = {}
        self.axis: dict[int, int] = {}
        self._judge(0)

    def errors(self) -> Floats:
        """Each element's leave-one-out RMSE over the range, for its worst output."""
        table = np.array([self.rmse[element] for element in range(len(self.partition))]) / ranges(self.values)
        return table.reshape(len(table), -1).max(axis=1)

    def probabilities(self) -> Floats:
        boxes = self.partition.boxes
        return (self.space.levels(boxes[:, 1]) - self.space.levels(boxes[:, 0])).prod(axis=1)

    def halve(self, element: int) -> None:
        axis = self.axis[element]
        self.partition = self.partition.split(element, axis, self.partition.boxes[element, :, axis].mean())
        for half in (element, len(self.partition) - 1):
            own = self.points[self.partition.locate(self.points) == half]
            if len(own) < self.size:
                box = self.partition.boxes[half].T.tolist()
                new = mipt_design(box, self.size - len(own), self.rng, existing=own)
                self.points = np.vstack([self.points, new])
                self.values = np.concatenate([self.values, self._evaluate(new)])
            self._judge(half)

    def _judge(self, element: int) -> None:
        own = self.partition.locate(self.points) == element
        model = PCK(**self.options).fit(self.points[own], self.values[own])
        self.rmse[element] = np.sqrt((model.loo_errors_**2).mean(axis=0))
        total = model.sobol_indices(samples=1024).total.reshape(len(self.space), -1)
        self.axis[element] = int(total[:, np.argmax(self.rmse[element] / ranges(self.values))].argmax())

    def _evaluate(self, points: Floats) -> Floats:
        values = np.array(self.function(points.copy()), float)
        if values.ndim not in (1, 2) or len(values) != len(points) or not np.isfinite(values).all():
            raise ValueError(f"the function must return a finite row for each of the {len(points)} points")
        return values
