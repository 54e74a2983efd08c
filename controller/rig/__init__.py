"""The rig file: what is in the lab."""

from .drivers import DRIVERS
from .fixture import Fixture
from .model import Rig, load_rig
from .mounting import Mounting
from .setup import Setup

__all__ = ["DRIVERS", "Fixture", "Mounting", "Rig", "Setup", "load_rig"]
