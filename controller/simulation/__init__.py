"""A study's numerical side: step by step for live tests, and whole for emulated ones."""

from .batch import StandIns, demand, emulate, replay, replay_signals, replayable, require_emulators
from .stepper import Stepper
from .sweeping import sweep

__all__ = [
    "StandIns",
    "Stepper",
    "demand",
    "emulate",
    "replay",
    "replay_signals",
    "replayable",
    "require_emulators",
    "sweep",
]
