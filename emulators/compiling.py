"""The decorators of every compiled function, and the key under which numba caches each one."""

import inspect
import pickle
import sys
import zlib
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

type Array = NDArray[np.float64]

# Fusing a multiply and an add is the only liberty taken: NaN must survive to be detected.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}, "nogil": True}
_kernels: list[Any] = []


def compiled[F: Callable[..., Any]](*signatures: Any, **options: Any) -> Callable[[F], F]:
    """`numba.njit` with these options. The code is cached on disk, if numba finds a folder that it may write."""

    def decorate(function: F) -> F:
        # numba notices changes to the function's own file only, but names its cache after this attribute.
        function.__qualname__ += f"_{_checksum(sys.modules[function.__module__]):08x}"
        try:
            dispatcher = njit(*signatures, cache=True, **options)(function)
        except RuntimeError:
            dispatcher = njit(*signatures, **options)(function)
        _kernels.append(dispatcher)
        return cast(F, dispatcher)

    return decorate


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile on first use and cache on disk."""
    return compiled(**_OPTIONS)(function)


def inlined[F: Callable[..., Any]](function: F) -> F:
    """Compile into each caller, so that a loop which calls the function can be vectorised."""
    return cast(F, njit(forceinline=True, **_OPTIONS)(function))


def can_cache() -> bool:
    """Whether the kernels that have been imported have a folder to be cached in."""
    return all(dispatcher.stats.cache_path for dispatcher in _kernels)


def is_first_use(package: str) -> bool:
    """Whether kernels of this package have been imported, and none of them is in the cache."""
    cached = [
        any(Path(dispatcher.stats.cache_path).glob(f"*.{dispatcher.__qualname__}-*"))
        for dispatcher in _kernels
        if dispatcher.__module__.startswith(package) and dispatcher.stats.cache_path
    ]
    return bool(cached) and not any(cached)


@cache
def _checksum(module: ModuleType) -> int:
    return zlib.crc32(b"".join(_compiled_in(module, set())))


def _compiled_in(module: ModuleType, seen: set[str]) -> Iterator[bytes]:
    """All that this module's kernels can hold: its source and constants, and those of our modules that it uses.

    An imported constant does not say where it came from, so it counts by its value.
    """
    seen.add(module.__name__)
    yield Path(inspect.getfile(module)).read_bytes()
    for value in list(vars(module).values()):
        origin = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
        if _is_constant(value):
            yield pickle.dumps(value)
        elif isinstance(origin, str) and origin.startswith("hybridlab.") and origin not in seen:
            yield from _compiled_in(sys.modules[origin], seen)


def _is_constant(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return isinstance(value, int | float | np.generic | np.ndarray)
