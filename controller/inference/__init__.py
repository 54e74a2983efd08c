"""Bayesian inference on plain arrays: DRAM, its diagnostics, and posteriors through a surrogate."""

from .chain import Chain, NotConvergedError
from .inputs import infer_inputs
from .regions import highest_density_region
from .sampler import dram

__all__ = ["Chain", "NotConvergedError", "dram", "highest_density_region", "infer_inputs"]
