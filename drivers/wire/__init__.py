"""The wire protocol, which is the same on every transport. docs/protocol.md describes it."""

from .driver import WireDriver
from .transport import Transport

__all__ = ["Transport", "WireDriver"]
