"""Offline HTML pages."""

from .writing import write_report

__all__ = ["write_report"]
