"""A signal's time step, from its times, from remarks in its file, or from the user."""

import math
import re
from collections.abc import Iterable

import numpy as np

from ..errors import InputError
from .cells import NUMBER, to_number
from .series import Series
from .table import Array
from .text import blaming
from .units import converts, unit_factor

# Times are often printed with few digits. One missing row would put some of them half a step out.
_ROUNDING = 0.3
_STEP_REMARK = re.compile(
    rf"\b(?:dt|time[ _]?step|(?:time|sampl(?:e|ing))[ _]interval)\s*(?:[(\[](\w+)[)\]])?\s*[=:]\s*"
    rf"(\d+,\d+|{NUMBER})(?:\s*/\s*(\d+))?[ \t]*([^\W\d]*)",
    re.IGNORECASE,
)


def seconds(times: Series) -> Array:
    """A time column in seconds, which is its unit unless it states another."""
    with blaming("the time column"):
        factor = unit_factor(times.unit, "s") if times.unit else 1.0
    return times.values * factor


def even_step(times: Array) -> float | None:
    """The step of times that are evenly spaced but for rounding."""
    if times.size < 2 or times[-1] <= times[0]:
        return None
    even, step = np.linspace(times[0], times[-1], times.size, retstep=True)
    rounded = np.abs(times - even).max() <= _ROUNDING * step and np.diff(times).max() < 1.6 * step
    return float(f"{step:.12g}") if rounded else None


def stated_step(remarks: Iterable[str]) -> float | None:
    """The step in a remark such as "dt = 0.02 s"."""
    for remark in remarks:
        if match := _STEP_REMARK.search(remark[:500]):
            unit = next((word for word in (match[1], match[4]) if word and converts(word, "s")), "s")
            number, divisor = to_number(match[2].replace(",", ".")), float(match[3] or 1) or 1
            return number / divisor * unit_factor(unit, "s")
    return None


def settle_step(stated: float | None, given: float | None, option: str) -> float | None:
    """The step that the file states or the user gives with `option`; they may differ by rounding only."""
    if given is not None and not 0 < given < math.inf:
        raise InputError(f"{option} must be positive, not {given:g}.")
    if stated is not None and stated <= 0:
        raise InputError(f"the file states a time step of {stated:g} s. Correct it.")
    if stated and given and not math.isclose(stated, given, rel_tol=1e-3):
        raise InputError(f"the file's time step is {stated:g} s, not {given:g} s. Leave out {option}.")
    return given or stated
