"""Ground motions: recorded, synthetic, and their spectra."""

from .motion import Motion
from .reading import read_motion
from .spectrum import spectral_acceleration
from .synthetic import synthetic_motion

__all__ = ["Motion", "read_motion", "spectral_acceleration", "synthetic_motion"]
