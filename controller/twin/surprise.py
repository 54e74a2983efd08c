"""Whether a test's forces are ones that the twin could not have predicted."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from ...emulators.laws import Law
from .evidence import Evidence, Record

_FEWEST_EARLIER = 2
_TIMES_THE_WORST = 2.0
_TIMES_THE_WORST_AFTER_REFIT = 1.5
_LEAST_ERROR = 0.02


class Forecast:
    """How `laws`, calibrated on the tests `seen`, fare on the other `records`.

    `missed` holds the error of each that they miss far worse than any earlier one.
    """

    def __init__(self, laws: Sequence[Law], records: Mapping[int, Record], seen: Collection[int]) -> None:
        self.missed: dict[int, float] = {}
        earlier = [record for number, record in records.items() if number in seen]
        if len(earlier) < _FEWEST_EARLIER:
            return
        self._records, self._known = records, Evidence(earlier)
        self._worst = self._known.errors(laws).max()
        # A law that has seen few tests fits them better than it will the next.
        allowed = max(_TIMES_THE_WORST * (1 + 2 / len(earlier)) * self._worst, _LEAST_ERROR)
        errors = {number: self._error(laws, number) for number in records if number not in seen}
        self.missed = {number: error for number, error in errors.items() if error > allowed}

    def surprises(self, refitted: Sequence[Law]) -> dict[int, str]:
        """A sentence for each miss, unless one law fits old and new alike: then the twin had merely seen too little."""
        return {
            number: f"the twin missed its force by {error:.1%} of the peak, "
            f"and no earlier one by over {self._worst:.1%}"
            for number, error in self.missed.items()
            if max(self._error(refitted, number), self._known.errors(refitted).max())
            > _TIMES_THE_WORST_AFTER_REFIT * self._worst
        }

    def _error(self, laws: Sequence[Law], number: int) -> float:
        """A record is judged only until it passes the stroke seen before, since beyond that the twin guesses."""
        record, stroke = self._records[number], np.abs(self._known.whole.displacement).max(axis=0)
        beyond = (np.abs(record.displacement) > 1.2 * stroke).any(axis=1)
        judged = record.rows(slice(max(int(np.append(beyond, True).argmax()), 1)))
        return float(Evidence([judged], self._known.peak).errors(laws)[0])
