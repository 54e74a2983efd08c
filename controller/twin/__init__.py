"""The twin: a law calibrated on a specimen's measured forces."""

from .updating import update_twins

__all__ = ["update_twins"]
