"""Whether a twin can match its emulator by construction, in which case a dry run flatters it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ...emulators.laws import Law
from ..study.laws import LawSpec

_FEATURES = (
    "delta_a",
    "delta_nu",
    "delta_eta",
    "pinching",
    "pinching_widening",
    "gap",
    "asymmetry",
    "hardening",
)
_AS_GOOD_AS_EXACT = 0.002
# The same parts along other directions are another law, which only this error tells.
_MISFIT = 0.05


def own_family(emulator: Sequence[LawSpec], twin: Sequence[Law], error: float) -> bool:
    """The twin has every part that the emulator has, or fits it better than any real specimen could be."""
    stated, fitted = ((law.law, law.values) for law in emulator), ((law.name, law.parameters) for law in twin)
    return bool(emulator) and (
        error < _AS_GOOD_AS_EXACT or (error < _MISFIT and _parts(stated) <= _parts(fitted))
    )


def _parts(laws: Iterable[tuple[str, Mapping[str, Any]]]) -> Counter[str]:
    parts: Counter[str] = Counter()
    for name, values in laws:
        if name == "iwan":
            parts["bilinear"] += len(values["stiffnesses"])
        elif name not in ("elastic", "damper"):
            parts.update([name, *(f"{name} {key}" for key in _FEATURES if values.get(key))])
        parts["damper"] += bool(values.get("c"))
    return parts
