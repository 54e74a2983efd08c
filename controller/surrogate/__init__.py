"""Surrogate models on plain arrays: Kriging, sparse polynomial chaos, and the two combined."""

from .base import Surrogate
from .chaos import SparsePCE
from .choice import fit_best
from .elements import MultiElementPCK
from .fitting import MAX_POINTS
from .kriging import PCK, Kriging
from .partition import Partition
from .sensitivity import Moments, SobolIndices, moments, sobol_indices
from .validation import Accuracy, accuracy

__all__ = [
    "MAX_POINTS",
    "PCK",
    "Accuracy",
    "Kriging",
    "Moments",
    "MultiElementPCK",
    "Partition",
    "SobolIndices",
    "SparsePCE",
    "Surrogate",
    "accuracy",
    "fit_best",
    "moments",
    "sobol_indices",
]
