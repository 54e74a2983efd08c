"""The study file: what to find out."""

from .fields import Section, quantity
from .laws import Laws, LawSpec, build_specimen
from .loading import load_file
from .reading import load_study, study_from_json
from .study import Study

__all__ = [
    "LawSpec",
    "Laws",
    "Section",
    "Study",
    "build_specimen",
    "load_file",
    "load_study",
    "quantity",
    "study_from_json",
]
