"""From a campaign's tests to each specimen's force records."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from ..results import History
from ..study import Study
from .evidence import Record, thinned

MOST_HISTORIES = 64
_NEWEST = 8
_POINTS = 200


class Test(Protocol):
    @property
    def number(self) -> int: ...

    @property
    def history(self) -> History | None: ...


def specimen_records(
    study: Study, tests: Sequence[Test], names: Sequence[str]
) -> dict[str, dict[int, Record]]:
    """By specimen and test number. A long campaign is represented by an even selection, and its newest tests."""
    records: dict[str, dict[int, Record]] = {}
    stride = math.ceil(len(tests) / MOST_HISTORIES)
    for index, test in enumerate(tests if names else ()):
        wanted = index % stride == 0 or index >= len(tests) - _NEWEST
        if not wanted or (history := test.history) is None:
            continue
        signals = (history.displacement, history.velocity, history.force)
        for name in names:
            record = Record(*(np.asarray(each[:, study.channel_slices[name]], float) for each in signals))
            if _is_usable(record):
                records.setdefault(name, {})[test.number] = thinned(record, _POINTS)
    return records


def _is_usable(record: Record) -> bool:
    finite = len(record.force) >= 20 and all(np.isfinite(signal).all() for signal in record)
    return finite and bool((record.displacement * record.force).any())
