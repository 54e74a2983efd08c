"""The response surface, with the tests on it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ....emulators.compiling import Array
from ...learning.conclusions import failed_tests
from ...store import TestRecord
from ..blocks import Chart, Charts, Section, Text
from ..cells import cells_in_plane
from ..charts import (
    BLUE,
    INK,
    NINETY_PERCENT,
    ORANGE,
    RED,
    Trace,
    area,
    axis,
    band,
    chart,
    line,
    points,
    tint,
)
from ..subject import Subject
from ..wording import amounts
from .distributions import limit_marks

_GRID = 41
_SHADES = [[0, "#f4f8fc"], [0.5, "#a9c9e8"], [1, "#4687c7"]]


def surface(subject: Subject, live: bool = False) -> Section:
    """The live page shows the Voronoi cells too, and the plane of the next test."""
    plane = _Plane(subject, live)
    if not (subject.parameters and any(plane.groups.values())):
        return subject.section("surface", "", [])
    names = subject.responses[: 3 if live else None] if subject.knowledge.predictor else subject.responses[:1]
    draw = plane.curve if len(subject.parameters) == 1 else plane.contours
    charts = Charts([draw(name) for name in names], columns=int(draw == plane.curve and len(names) == 1))
    return subject.section("surface", "Response surface", [Text(" ".join(plane.explanation())), charts])


class _Plane:
    def __init__(self, subject: Subject, live: bool) -> None:
        self._subject, self._live, self._predictor = subject, live, subject.knowledge.predictor
        records = list(subject.folder.tests.values())
        self.groups = {
            "test": [test for test in records if test.sound and test.purpose != "validation"],
            "validation": [test for test in records if test.sound and test.purpose == "validation"],
            "no result": failed_tests(records),
            "next": [test for test in records if test.pending],
        }
        self._next = self.groups["next"][-1] if live and self.groups["next"] else None

    def explanation(self) -> Iterator[str]:
        count = len(self._subject.parameters)
        if self._predictor is None:
            yield "There is no surrogate yet, so only the tests are shown."
        elif count == 1:
            yield "The surrogate's prediction, with its 90% band and the tests."
        elif count == 2:
            yield "The surrogate's prediction, with the tests."
        else:
            held = f"as in test {self._next.number}" if self._next else "at their medians"
            yield f"The surrogate over the two parameters that move each response most, with the others {held}."
            yield "The tests are projected onto that plane."
        if count > 1 and self._live:
            yield "Each test owns the Voronoi cell around it."
        if count > 1 and self.groups["no result"]:
            yield "Hatched cells could not be tested."
        elif self.groups["no result"]:
            yield "The red stretches could not be tested."

    def curve(self, name: str) -> Chart:
        subject, (parameter,) = self._subject, self._subject.parameters
        traces, marks = [], limit_marks(subject, name, "y")
        if self._predictor:
            at = subject.study.inputs.from_unit(np.linspace(0, 1, 4 * _GRID)[:, None])
            mean, sd = (subject.shown(name, each[:, 0]) for each in self._predictor.predict(at, [name]))
            across, half = subject.shown(parameter, at[:, 0]), NINETY_PERCENT * sd
            traces += [band(across, mean - half, mean + half), line(across, mean, "surrogate")]
        for cell in self._lost_stretches():
            low, high = subject.shown(parameter, cell).tolist()
            box = {"x0": low, "x1": high, "y0": 0, "y1": 1, "yref": "paper", "line": {"width": 0}}
            marks.append({"type": "rect", "fillcolor": tint(RED, 0.08)} | box)
        traces += self._markers(name, parameter, name)
        return chart(name, traces, subject.title(parameter), subject.title(name), shapes=marks)

    def contours(self, name: str) -> Chart:
        subject = self._subject
        first, second = sorted(subject.by_influence(name)[:2])
        across, up = subject.parameters[first], subject.parameters[second]
        through = subject.point(self._next.parameters if self._next else subject.study.medians)
        x, y = subject.study.inputs.from_unit(np.linspace(0, 1, _GRID)[:, None]).T[[first, second]]
        grid = np.tile(through, (_GRID, _GRID, 1))
        grid[..., first], grid[..., second] = x, y[:, None]
        x, y = subject.shown(across, x), subject.shown(up, y)
        traces = [
            *self._levels(name, grid, x, y),
            *self._cells((first, second), through),
            *self._markers(name, across, up),
        ]
        caption = subject.title(name) if self._predictor else "Tests"
        return chart(caption, traces, *(self._axis(*each) for each in ((across, x), (up, y))))

    def _axis(self, parameter: str, grid: Array) -> dict[str, Any]:
        """A test of the user's own choice may lie outside the range."""
        tests = (test.parameters[parameter] for group in self.groups.values() for test in group)
        values = np.append(grid, self._subject.shown(parameter, list(tests)))
        return axis(self._subject.title(parameter), range=[values.min(), values.max()], showgrid=False)

    def _levels(self, name: str, grid: Array, x: Array, y: Array) -> Iterator[Trace]:
        if self._predictor is None:
            return
        subject = self._subject
        predicted = self._predictor.mean(grid.reshape(-1, grid.shape[2]), name)
        z = subject.shown(name, predicted).reshape(len(y), -1)
        field = {"type": "contour", "x": x, "y": y, "z": z}
        bar = {"thickness": 10, "outlinewidth": 0, "xpad": 6, "ypad": 0}
        edges = {"width": 0.5, "color": "white"}
        yield field | {
            "colorscale": _SHADES,
            "colorbar": bar,
            "line": edges,
            "ncontours": 12,
            "hoverinfo": "x+y+z",
        }
        limit = subject.study.responses[name].limit
        if limit is not None and z.min() < (level := float(subject.shown(name, limit))) < z.max():
            yield field | {
                "contours": {"type": "constraint", "operation": "=", "value": level},
                "line": {"color": RED, "width": 1.5, "dash": "dash"},
                "name": "limit",
                "showlegend": True,
                "hoverinfo": "skip",
            }

    def _cells(self, axes: tuple[int, int], through: Array) -> Iterator[Trace]:
        subject, inputs = self._subject, self._subject.study.inputs

        def outline(cells: Iterable[Array]) -> Iterator[Array]:
            rings = np.vstack([np.vstack([cell, cell[0], [np.nan, np.nan]]) for cell in cells])
            for column, shares in zip(axes, rings.T, strict=True):
                low, high = subject.shown(subject.parameters[column], inputs.bounds[column])
                yield low + shares * (high - low)

        lost, owners = len(self.groups["no result"]), self._owners()
        if not (len(owners) and (lost or self._live)):
            return
        cells = cells_in_plane(inputs.to_unit(owners), axes, inputs.to_unit(through))
        if self._live:
            across, up = outline(cells.values())
            yield line(across, up, "", tint(INK, 0.35), width=0.7) | {"hoverinfo": "skip"}
        if hatched := [cell for row, cell in cells.items() if row < lost]:
            across, up = outline(hatched)
            pattern = {
                "shape": "/",
                "size": 6,
                "solidity": 0.12,
                "fgcolor": RED,
                "bgcolor": tint("#ffffff", 0.55),
            }
            yield area(across, up, RED) | {"fillpattern": pattern}

    def _owners(self) -> Array:
        """The points that own cells, with those that gave no result first."""
        return np.array(
            [self._subject.point(test.parameters) for test in self.groups["no result"] + self.groups["test"]]
        )

    def _lost_stretches(self) -> Iterator[Array]:
        """With one parameter, the cells that gave no result."""
        places, inputs = self._owners().ravel(), self._subject.study.inputs
        order = np.argsort(places)
        ends = np.concatenate([inputs.low, (places[order][1:] + places[order][:-1]) / 2, inputs.high])
        for rank in np.flatnonzero(order < len(self.groups["no result"])):
            yield ends[rank : rank + 2]

    def _markers(self, response: str, across: str, up: str) -> Iterator[Trace]:
        rim = {"line": {"color": "white", "width": 0.8}}
        styles: dict[str, Any] = {
            "test": {"colour": INK} | rim,
            "validation": {"colour": BLUE, "symbol": "diamond"} | rim,
            "no result": {"colour": RED, "symbol": "x", "size": 9} | rim,
            "next": {"colour": ORANGE, "symbol": "star", "size": 16} | rim,
        }
        for group, tests in self.groups.items():
            if tests:
                x, y = (self._coordinates(tests, name) for name in (across, up))
                labels = [self._label(test, response) for test in tests]
                trace = points(x, y, group, labels=labels, **styles[group])
                yield trace | {"cliponaxis": False, "showlegend": True}

    def _coordinates(self, tests: Sequence[TestRecord], name: str) -> Array:
        def value(test: TestRecord) -> float:
            predicted = {response: each["mean"] for response, each in test.prediction.items()}
            return (predicted | test.responses | test.parameters).get(name, np.nan)

        return self._subject.shown(name, [value(test) for test in tests])

    def _label(self, test: TestRecord, response: str) -> str:
        if response not in test.responses:
            return f"Test {test.number}: {test.status}"
        bound = "stopped; at least " if test.status == "stopped" else ""
        found = amounts({response: test.responses[response]}, self._subject.units)
        return f"Test {test.number}: {bound}{found}"
