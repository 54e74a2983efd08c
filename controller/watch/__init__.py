"""The live, read-only page of a campaign."""

from .process import serve, serving

__all__ = ["serve", "serving"]
