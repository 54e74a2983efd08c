"""Where to evaluate next: space-filling designs and adaptive sampling, on plain arrays."""

from .adaptive import Learnt, learn, learning_steps
from .designs import latin_hypercube, mipt_design, sobol_design
from .inputs import Inputs
from .proposal import METHODS, next_point
from .refinement import refine

__all__ = [
    "METHODS",
    "Inputs",
    "Learnt",
    "latin_hypercube",
    "learn",
    "learning_steps",
    "mipt_design",
    "next_point",
    "refine",
    "sobol_design",
]
