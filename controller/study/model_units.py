"""Conversion between SI and the consistent units of a program whose messages carry none."""

from typing import Any

from pydantic import ValidationInfo, field_validator

from ...substructures.files.units import converts, split_quantity, unit_factor
from .fields import Section

# The powers of length and force in each SI unit. Time is always in seconds.
_POWERS = {
    "": (0, 0),
    "rad": (0, 0),
    "s": (0, 0),
    "Hz": (0, 0),
    "Hz/s": (0, 0),
    "rad/s": (0, 0),
    "m": (1, 0),
    "m^2": (2, 0),
    "m^3": (3, 0),
    "m^4": (4, 0),
    "m/s": (1, 0),
    "m/s^2": (1, 0),
    "N": (0, 1),
    "N/m": (-1, 1),
    "N*s/m": (-1, 1),
    "N*m": (1, 1),
    "N*m^2": (2, 1),
    "N/m^3": (-3, 1),
    "J": (1, 1),
    "Pa": (-2, 1),
    "kg": (-1, 1),
    "kg/m": (-2, 1),
    "kg/m^2": (-3, 1),
    "kg/m^3": (-4, 1),
    "kg*m^2": (1, 1),
}


class ModelUnits(Section):
    length: str
    """Such as `"m"`, `"mm"` or `"in"`."""
    force: str
    """Such as `"N"`, `"kN"` or `"kip"`. Time is in seconds, and the other units follow from these."""

    @field_validator("length", "force")
    @classmethod
    def _of_that_dimension(cls, written: str, info: ValidationInfo) -> str:
        unit_factor(written, "m" if info.field_name == "length" else "N")
        return written

    def size(self, si_unit: str) -> float:
        """How many of this SI unit make one of the model's own."""
        length, force = _POWERS[si_unit]
        return unit_factor(self.length, "m") ** length * unit_factor(self.force, "N") ** force


def require_si(unit: Any) -> str:
    if not isinstance(unit, str) or unit not in _POWERS:
        raise ValueError(
            f"a script's parameter has one of the SI units {', '.join(filter(None, _POWERS))}, not {unit!r:.40}; "
            'write any other with each number, as in "36 ksi"'
        )
    return unit


def si_unit_of(quantity: str) -> str:
    """The SI unit that has the dimension of a number with a unit."""
    written = split_quantity(quantity)[1]
    if written in _POWERS:
        return written
    fitting = [unit for unit in _POWERS if converts(written, unit)]
    if not fitting:
        raise ValueError(f'a script takes no parameter in "{written}"; give a bare number in its own units')
    if len({_POWERS[unit] for unit in fitting}) > 1:
        choices = " or ".join(f'unit = "{unit}"' for unit in fitting)
        raise ValueError(f'"{written}" has several meanings; add {choices}')
    return "rad/s" if "rad/s" in fitting and "hz" not in written.lower() else fitting[0]
