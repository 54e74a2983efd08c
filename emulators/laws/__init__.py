"""Force-deformation laws."""

from .catalogue import LAWS, Law
from .kernels import restoring_forces
from .specimens import LawSet, PythonLaws, Specimen

__all__ = ["LAWS", "Law", "LawSet", "PythonLaws", "Specimen", "restoring_forces"]
