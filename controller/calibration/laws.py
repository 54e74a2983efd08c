"""The law to calibrate: by name, with priors scaled to the record, or as a study's `twin` states it."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...substructures.errors import InputError
from ..study.fields import Section, references, suggest, to_plain
from ..study.laws import Laws
from ..study.loading import load_file, validate
from ..twin.families import FAMILIES, Scales, between
from ..twin.model import Table

MOST_PARTS = 4
_SLIDERS = 4
_NEEDS_TIMES = "a damper needs velocities, and the record has no times. Give --time or --dt."


def _with_hardening(family: str) -> Callable[[Scales], Table]:
    return lambda scales: FAMILIES[family](scales) | {"alpha": between(0.0, 0.9)}


def _sc_vd(scales: Scales) -> Table:
    rings = FAMILIES["slack flag"](scales) | {"k2": FAMILIES["spring"](scales)["k"]}
    return (FAMILIES["damper"](scales) if scales.speed else {}) | rings


def _iwan(scales: Scales) -> Table:
    """Each slider yields within a range of its own, so that they cannot trade places."""
    ends = [scales.stroke * 4.0 ** (index - _SLIDERS) for index in range(_SLIDERS + 1)]
    return FAMILIES["spring"](scales) | {
        "law": "iwan",
        "stiffnesses": [between(1e-6 * scales.force / low, scales.force / low) for low in ends[:-1]],
        "yield_displacements": [between(*ends[index : index + 2]) for index in range(_SLIDERS)],
    }


NAMED_LAWS: dict[str, Callable[[Scales], Table]] = {
    "bouc-wen": _with_hardening("bouc-wen"),
    "degrading-bouc-wen": _with_hardening("degrading bouc-wen"),
    "pinching-bouc-wen": _with_hardening("pinching bouc-wen"),
    "peak-oriented": _with_hardening("peak-oriented"),
    "bilinear": _with_hardening("slider"),
    "friction": _with_hardening("loose slider"),
    "iwan": _iwan,
    "sc-vd": _sc_vd,
    "damper": FAMILIES["damper"],
    "elastic": FAMILIES["spring"],
}


def named_tables(law: str, scales: Scales) -> list[Table]:
    """`law` is a name, or names joined by plus signs for laws in parallel."""
    names = [re.sub(r"[\s_]+", "-", each.strip().lower()) for each in law.split("+")]
    if len(names) > MOST_PARTS:
        raise InputError(f"a sum of {len(names)} laws is too long; the limit is {MOST_PARTS}.")
    for name in names:
        if name not in NAMED_LAWS:
            raise InputError(f"there is no law '{name:.60}'; {suggest(name, ['auto', *NAMED_LAWS])}")
    if "damper" in names and not scales.speed:
        raise InputError(_NEEDS_TIMES)
    return [NAMED_LAWS[name](scales) for name in names]


class Priors(Section):
    twin: Laws


def read_priors(path: str | Path) -> list[Table]:
    """The `twin` of a TOML file that holds nothing else, such as one that `calibrate` printed."""
    return to_plain(load_file(Priors, path, data_only=True).twin)


def stated_tables(twin: Any, scales: Scales) -> list[Table]:
    laws = validate(Priors, {"twin": twin}, "the priors", data_only=True).twin
    for key, _ in references(laws, "twin"):
        raise InputError(f"{key}: a twin takes numbers and distributions, not uncertain parameters")
    if not any(any(law.priors()) for law in laws):
        raise InputError("the twin has nothing to calibrate; give some of its parameters a distribution.")
    if any(law.along for law in laws):
        raise InputError("a record has one channel; remove `along` from the twin.")
    if not scales.speed and any(law.c for law in laws):
        raise InputError(_NEEDS_TIMES)
    return to_plain(laws)
