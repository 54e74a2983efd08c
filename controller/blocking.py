"""Runs a coroutine to its end, from a script or from a notebook."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any


def block_on[Result](coroutine: Coroutine[Any, Any, Result]) -> Result:
    if _loop_is_running():
        return _beside_a_running_loop(coroutine)
    # MQTT needs the selector loop, which is not the default on Windows.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        return runner.run(coroutine)


def _loop_is_running() -> bool:
    try:
        return asyncio.get_running_loop().is_running()
    except RuntimeError:
        return False


def _beside_a_running_loop[Result](coroutine: Coroutine[Any, Any, Result]) -> Result:
    """A notebook's thread has a loop already. Its interrupt must still stop the test."""
    loop = asyncio.SelectorEventLoop()
    task = loop.create_task(coroutine)
    with closing(loop), ThreadPoolExecutor(1) as thread:
        running = thread.submit(loop.run_until_complete, task)
        try:
            return running.result()
        except KeyboardInterrupt:
            loop.call_soon_threadsafe(task.cancel)
            raise
