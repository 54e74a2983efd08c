"""Where to evaluate next: space-filling designs and adaptive sampling, on plain arrays."""

from .designs import latin_hypercube, mipt_design, sobol_design
from .inputs import Inputs
from .proposal import METHODS, next_point

__all__ = ["METHODS", "Inputs", "latin_hypercube", "mipt_design", "next_point", "sobol_design"]
