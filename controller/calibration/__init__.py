"""Calibrating a law on one measured force-displacement record, outside any campaign."""

from ...substructures.files.force_records import ForceRecord, read_force_record
from .calibrating import calibrate
from .laws import NAMED_LAWS, read_priors
from .result import Calibration

__all__ = ["NAMED_LAWS", "Calibration", "ForceRecord", "calibrate", "read_force_record", "read_priors"]
