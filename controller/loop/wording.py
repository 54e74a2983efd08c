"""Quantities as messages show them."""

import math
from collections.abc import Mapping

from ...substructures.files import readable_unit


def amount(value: float, si_unit: str) -> str:
    if not math.isfinite(value):
        return "none"
    unit, size = readable_unit(si_unit, value)
    return f"{value / size:.4g} {unit}"


def amounts(values: Mapping[str, float], units: Mapping[str, str]) -> str:
    return ", ".join(f"{name} = {amount(value, units[name]).strip()}" for name, value in values.items())


def duration(seconds: float) -> str:
    if not math.isfinite(seconds):
        return "unbounded"
    sizes = (("days", 86400.0, 2), ("h", 3600.0, 2), ("min", 60.0, 2), ("s", 1.0, 1))
    unit, size = next(((unit, size) for unit, size, least in sizes if seconds >= least * size), ("ms", 1e-3))
    return f"{seconds / size:.3g} {unit}"
