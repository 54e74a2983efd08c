"""Whether a test's forces are ones that the twin could not have predicted."""

from collections.abc import Sequence

import numpy as np

from ...emulators.laws import Law
from .evidence import Evidence

_FEWEST_EARLIER = 2
_TIMES_THE_WORST = 2.0
_LEAST_ERROR = 0.02


def surprise(laws: Sequence[Law], evidence: Evidence) -> str:
    """A sentence if `laws`, calibrated without the last record, miss it far worse than any other.

    The record is judged only until it passes the stroke seen before, since beyond that the twin guesses.
    """
    *earlier, newest = evidence.records
    if len(earlier) < _FEWEST_EARLIER:
        return ""
    known = Evidence(earlier)
    beyond = (np.abs(newest.displacement) > 1.2 * np.abs(known.whole.displacement).max(axis=0)).any(axis=1)
    judged = newest.rows(slice(max(int(np.append(beyond, True).argmax()), 1)))
    error, worst = Evidence([judged], known.peak).errors(laws)[0], known.errors(laws).max()
    # A law that has seen few tests fits them better than it will the next.
    if error < max(_TIMES_THE_WORST * (1 + 2 / len(earlier)) * worst, _LEAST_ERROR):
        return ""
    return (
        f"the twin missed this test's force by {error:.1%} of the peak, and no earlier one by more than "
        f"{worst:.1%}; the specimen or its fixings may have changed"
    )
