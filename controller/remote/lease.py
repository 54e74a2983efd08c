"""Which controller a site serves."""

import secrets
from time import monotonic

from .messages import Question


class Lease:
    """Held by one controller until it leaves, or is silent for `duration` seconds."""

    def __init__(self, duration: float) -> None:
        self.duration = duration
        self.release()

    def release(self) -> None:
        self.holder: str | None = None
        self.token = secrets.token_hex(8)
        self.beats = self._newest = 0
        self._heard = monotonic()

    @property
    def expired(self) -> bool:
        return self.holder is not None and monotonic() > self._heard + self.duration

    def admits(self, question: Question) -> bool:
        if question.token != self.token:
            return False
        # Only a harmless question may open a lease, since it may have been on its way for any time.
        if self.holder is None and question.kind == "status":
            self.holder = question.controller
        if self.holder != question.controller:
            return False
        self._heard = monotonic()
        self.beats += 1
        return True

    def overtaken(self, question: Question) -> bool:
        """Whether the controller has moved on since it asked this."""
        if question.kind in ("status", "piece"):
            return False
        self._newest = max(self._newest, question.sequence)
        return question.sequence < self._newest
