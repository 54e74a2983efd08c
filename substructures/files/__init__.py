"""Users' data files. Only the units are re-exported: the readers' modules import numpy, which is slow."""

from .units import GRAVITY, readable_unit, split_quantity, to_si, unit_factor

__all__ = ["GRAVITY", "readable_unit", "split_quantity", "to_si", "unit_factor"]
