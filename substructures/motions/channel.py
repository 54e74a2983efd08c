"""What a record file says about one of its components."""

from collections.abc import Callable
from dataclasses import dataclass

from ..errors import InputError
from ..files.table import Array

DT_OPTION = "--dt (motion.dt in a study)"
UNITS_OPTION = "--units (motion.units in a study)"
CHANNEL_OPTION = "--channel (motion.channel in a study)"


@dataclass(frozen=True)
class Channel:
    """`load` gives the values in the file's own `units`, which, like `dt`, the file may leave unsaid."""

    load: Callable[[], Array]
    dt: float | None
    units: str
    title: str
    name: str = ""


def not_acceleration(quantity: str) -> InputError:
    return InputError(
        f"this record holds {quantity}, not an acceleration. Use the corrected acceleration record "
        "of the same station."
    )
