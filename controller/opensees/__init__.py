"""An OpenSees model as the numerical substructure, through its `genericClient` element."""

from .analysis import Analysis
from .emulation import emulate_with_script
from .errors import ModelFailed, Unfinished
from .listening import listening
from .responses import history_responses, history_signals, holds_responses
from .steps import Order

__all__ = [
    "Analysis",
    "ModelFailed",
    "Order",
    "Unfinished",
    "emulate_with_script",
    "history_responses",
    "history_signals",
    "holds_responses",
    "listening",
]
