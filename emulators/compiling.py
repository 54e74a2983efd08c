"""The decorators of every compiled function."""

import inspect
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numpy as np
from numba import njit
from numba.extending import is_jitted
from numpy.typing import NDArray

type Array = NDArray[np.float64]

# Fusing a multiply and an add is the only liberty taken: NaN must survive to be detected.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}, "nogil": True}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use and cache on disk."""
    return _cached(function)


def step_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that makes no new array. It skips reference counting, which is half the cost of a small step."""
    return _cached(function, _nrt=False)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile into each caller, so that a loop which calls the function can be vectorised."""
    return cast(Function, njit(forceinline=True, **_OPTIONS)(function))


def _cached[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    # numba notices changes to the function's own file only, but names its cache after this attribute.
    function.__qualname__ += f"_{sum(map(_checksum, _callee_files(function, set()))):x}"
    return cast(Function, njit(cache=True, **_OPTIONS, **options)(function))


def _callee_files(function: Callable[..., Any], found: set[str]) -> set[str]:
    found.add(inspect.getfile(function))
    for value in function.__globals__.values():
        if is_jitted(value) and inspect.getfile(value.py_func) not in found:
            _callee_files(value.py_func, found)
    return found


@cache
def _checksum(path: str) -> int:
    return zlib.crc32(Path(path).read_bytes())
