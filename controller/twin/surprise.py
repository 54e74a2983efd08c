"""Whether a test's forces are ones that the twin could not have predicted."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from ...emulators.laws import Law
from .evidence import Evidence, Record

_FEWEST_EARLIER = 2
_TIMES_THE_WORST = 2.0
_LEAST_ERROR = 0.02


def surprises(laws: Sequence[Law], records: Mapping[int, Record], seen: Collection[int]) -> dict[int, str]:
    """A sentence for each new test that `laws`, calibrated on those `seen`, miss far worse than any of them."""
    earlier = [record for number, record in records.items() if number in seen]
    if len(earlier) < _FEWEST_EARLIER:
        return {}
    known = Evidence(earlier)
    worst = known.errors(laws).max()
    # A law that has seen few tests fits them better than it will the next.
    allowed = max(_TIMES_THE_WORST * (1 + 2 / len(earlier)) * worst, _LEAST_ERROR)
    errors = {number: _miss(laws, record, known) for number, record in records.items() if number not in seen}
    return {
        number: f"the twin missed its force by {error:.1%} of the peak, and no earlier one by over {worst:.1%}"
        for number, error in errors.items()
        if error > allowed
    }


def _miss(laws: Sequence[Law], record: Record, known: Evidence) -> float:
    """The record is judged only until it passes the stroke seen before, since beyond that the twin guesses."""
    beyond = (np.abs(record.displacement) > 1.2 * np.abs(known.whole.displacement).max(axis=0)).any(axis=1)
    judged = record.rows(slice(max(int(np.append(beyond, True).argmax()), 1)))
    return float(Evidence([judged], known.peak).errors(laws)[0])
