"""Making an actuator follow its target, and judging how well it did."""

from .compensator import KINDS, Compensator, compensate, observe
from .energy import EnergyMonitor, watch_energy, watch_ringing
from .excitation import identification_signal, safe_amplitude
from .identification import identify, model_fits
from .modes import StructureModes
from .quality import Quality, assess
from .stability import critical_delay, structure_damping

__all__ = [
    "KINDS",
    "Compensator",
    "EnergyMonitor",
    "Quality",
    "StructureModes",
    "assess",
    "compensate",
    "critical_delay",
    "identification_signal",
    "identify",
    "model_fits",
    "observe",
    "safe_amplitude",
    "structure_damping",
    "watch_energy",
    "watch_ringing",
]
