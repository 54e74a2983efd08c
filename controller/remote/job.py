"""One test at a site, from its preparation to its stored result."""

import asyncio
from collections.abc import Callable
from typing import Protocol

from .messages import Declaration, Order, Stage


class LaboratoryError(Exception):
    """The laboratory could not do what it was asked. The message is plain and complete."""


class Laboratory(Protocol):
    """What runs a site's tests, one call at a time."""

    declaration: Declaration
    emulated: bool
    """Whether every device of the prepared test says so of itself."""

    async def prepare(self, order: Order, waiting: Callable[[str], None]) -> bytes | None:
        """Check and arm. A packed result says that the test would pass a limit.

        `waiting` is told what the operator is being asked, and "" once they have answered.
        """

    async def run(self, order: Order) -> None:
        """Run the prepared test and store its result."""

    async def salvage(self, order: Order) -> None:
        """Store what is left of a test that a crash cut off."""

    def stop(self, reason: str) -> None:
        """End the present call soon. It returns once the actuators are at rest."""


class Job:
    """Without an `attempt`, the job is to salvage."""

    def __init__(
        self, laboratory: Laboratory, order: Order, attempt: str, changed: Callable[[Job], None]
    ) -> None:
        self.order, self.attempt = order, attempt
        self.stage: Stage = "preparing" if attempt else "running"
        self.detail, self.declined = "", b""
        self._laboratory, self._changed = laboratory, changed
        self._go, self._given_up = asyncio.Event(), False
        self.task = asyncio.create_task(self._work())

    @property
    def active(self) -> bool:
        return self.stage not in ("unknown", "declined", "failed")

    def start(self) -> None:
        self._go.set()
        self._enter("running")

    def stop(self, reason: str) -> None:
        """A test that has not begun is given up, and one that has is stopped."""
        if self.stage in ("preparing", "waiting", "ready"):
            self.stage, self._given_up = "busy", True
            self._go.set()
        if self.active:
            # Behind the call that `start` may just have set going.
            asyncio.get_running_loop().call_soon(self._laboratory.stop, reason)

    async def _work(self) -> None:
        try:
            if self.attempt:
                await self._test()
            else:
                await self._laboratory.salvage(self.order)
        except (LaboratoryError, OSError) as error:
            self._enter("unknown" if self._given_up else "failed", str(error))
        else:
            self._enter("declined" if self.declined else "unknown")

    async def _test(self) -> None:
        if not self._given_up:
            self.declined = await self._laboratory.prepare(self.order, self._wait) or b""
        if not (self._given_up or self.declined):
            self._enter("ready")
            await self._go.wait()
        if self.stage == "running":
            await self._laboratory.run(self.order)

    def _wait(self, question: str) -> None:
        if not self._given_up:
            self._enter("waiting" if question else "preparing", question)

    def _enter(self, stage: Stage, detail: str = "") -> None:
        self.stage, self.detail = stage, detail
        self._changed(self)
