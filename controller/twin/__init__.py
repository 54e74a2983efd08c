"""The twin: a law calibrated on a specimen's measured forces."""

from .replaying import replay_twin
from .updating import update_twins
from .warning import POOR_FIT, twin_warnings

__all__ = ["POOR_FIT", "replay_twin", "twin_warnings", "update_twins"]
