"""The sites' states as a file in the campaign's folder, for a live page in another process."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict
from pathlib import Path

from .station import RemoteStation

BOARD = "sites.json"
_LOOK_EVERY, _WRITE_AT_LEAST_EVERY = 0.2, 5.0


@asynccontextmanager
async def posting_states(stations: Sequence[RemoteStation], folder: Path | None) -> AsyncIterator[None]:
    """The file's `updated` keeps advancing, so that a reader can tell a dead controller from a long test."""
    if folder is None:
        yield
        return
    posting = asyncio.create_task(_keep_posting(stations, folder / BOARD))
    try:
        yield
    finally:
        posting.cancel()
        await asyncio.wait([posting])
        _post(stations, folder / BOARD)


async def _keep_posting(stations: Sequence[RemoteStation], path: Path) -> None:
    posted, due = None, 0.0
    while True:
        states = [station.state for station in stations]
        if states != posted or time.monotonic() > due:
            _post(stations, path)
            posted, due = states, time.monotonic() + _WRITE_AT_LEAST_EVERY
        await asyncio.sleep(_LOOK_EVERY)


def _post(stations: Sequence[RemoteStation], path: Path) -> None:
    sites = [asdict(station.state) | {"specimens": station.specimens} for station in stations]
    # No test may suffer for a display, so nothing is flushed. On Windows a reader can be in the way for a moment.
    with suppress(OSError):
        draft = path.with_suffix(".draft")
        draft.write_text(json.dumps({"updated": time.time(), "sites": sites}))
        draft.replace(path)
