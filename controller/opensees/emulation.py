"""A study's script against stand-ins for its specimens, without any driver."""

from collections.abc import Mapping, Sequence
from contextlib import closing

import numpy as np

from ...emulators.laws import Specimen
from ..results import History
from ..study import Study
from .analysis import Analysis
from .steps import Order


def emulate_with_script(
    study: Study,
    parameters: Mapping[str, float],
    amplitude: float,
    specimens: Sequence[tuple[slice, Specimen]],
) -> History:
    """Each specimen comes with its channels. Raises `ModelFailed`."""
    rows = []
    with closing(Analysis(study, parameters, amplitude)) as analysis:
        for _ in analysis.starting():
            pass
        target, force = analysis.target, analysis.force
        for order in analysis.orders():
            if order is Order.TRY:
                for place, specimen in specimens:
                    before = specimen.snapshot()
                    force[place] = specimen.force(target[0, place], target[1, place])
                    specimen.restore(before)
            elif order is Order.MOVE:
                for place, specimen in specimens:
                    force[place] = specimen.force(target[0, place], target[1, place])
                rows.append(np.array([target[0], target[1], force]))
    displacement, velocity, forces = np.stack(rows, axis=1)
    return analysis.history(History(study.dt, displacement, displacement, velocity, forces))
