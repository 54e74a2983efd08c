"""One channel of a test, drawn the same way whether it is stored or still running."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ...emulators.compiling import Array
from .blocks import Chart
from .charts import BLUE, ORANGE, Trace, axis, band, chart, line
from .thinning import rows_to_draw
from .units import Unit

_PALE_GREY, _PALE_ORANGE = "#b9c2cb", "#f3bf86"
_STRONGEST_SECONDS = 3.0


@dataclass(frozen=True)
class Channel:
    name: str
    time: Array
    target: Array
    displacement: Array
    velocity: Array
    force: Array
    twin: Array | None = None
    """The force that the twin gives along the measured path."""
    twin_low: Array | None = None
    twin_high: Array | None = None
    emulated: bool = field(kw_only=True)

    @property
    def _source(self) -> str:
        return "emulated" if self.emulated else "measured"

    def thinned(self, most: int) -> Self:
        rows = rows_to_draw(np.column_stack([self.displacement, self.force]), most)
        arrays = {name: each[rows] for name, each in vars(self).items() if isinstance(each, np.ndarray)}
        return replace(self, **arrays)

    def history(self, **time_axis: Any) -> Chart:
        length = _unit("m", self.displacement, self.target)
        traces = [line(self.time, self.displacement / length.size, self._source, BLUE, width=1.2)]
        if not np.allclose(self.target, self.displacement, rtol=0, atol=1e-9):
            traces.insert(0, line(self.time, self.target / length.size, "target", _PALE_GREY, width=3.5))
        return chart(
            f"{self.name}: history", traces, axis("Time (s)", **time_axis), length.title("Displacement")
        )

    def loop(self) -> Chart:
        length = _unit("m", self.displacement, self.target)
        traces, title = self._forces(self.displacement / length.size)
        return chart(f"{self.name}: hysteresis loop", traces, length.title("Displacement"), title)

    def force_history(self) -> Chart:
        (traces, title), size = self._forces(self.time), _unit("N", self.force).size
        if self.twin_low is not None and self.twin_high is not None:
            traces[0]["line"] = {"color": ORANGE, "width": 1}
            traces.insert(0, band(self.time, self.twin_low / size, self.twin_high / size, ORANGE, 0.35))
        first = max(self.time[np.abs(self.force).argmax()] - _STRONGEST_SECONDS / 2, 0.0)
        window = axis("Time (s)", range=[first, min(first + _STRONGEST_SECONDS, self.time[-1])])
        return chart(f"{self.name}: force around its peak", traces, window, title)

    def _forces(self, across: Array) -> tuple[list[Trace], str]:
        unit = _unit("N", self.force)
        if self.twin is None:
            return [line(across, self.force / unit.size, self._source, BLUE, width=1.2)], unit.title("Force")
        traces = [
            line(across, self.twin / unit.size, "twin", _PALE_ORANGE, width=3),
            line(across, self.force / unit.size, self._source, BLUE, width=0.9),
        ]
        return traces, unit.title("Force")


def _unit(si_unit: str, *signals: Array) -> Unit:
    values = np.abs(signals)
    return Unit.fitting(si_unit, float(values.max(initial=0.0, where=np.isfinite(values))))
