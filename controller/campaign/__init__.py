"""Campaigns: a study's tests, and what was learnt from them."""

from ..store import read_status
from .campaign import Campaign
from .exporting import export
from .launching import run_campaign, run_test
from .predicting import predict
from .recording import import_tests, read_history, record
from .running import Outcome, run_on

__all__ = [
    "Campaign",
    "Outcome",
    "export",
    "import_tests",
    "predict",
    "read_history",
    "read_status",
    "record",
    "run_campaign",
    "run_on",
    "run_test",
]
