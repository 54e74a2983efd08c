"""Force-deformation laws."""

from .catalogue import LAWS, ImpossibleLaw, Law
from .kernels import restoring_forces
from .specimens import LawSet, PythonLaws, Specimen

__all__ = ["LAWS", "ImpossibleLaw", "Law", "LawSet", "PythonLaws", "Specimen", "restoring_forces"]
