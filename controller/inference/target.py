"""The density to sample, whichever way it was given."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import is_jitted

from ...emulators.compiling import compiled
from .priors import Prior
from .stepping import Block, Components, Walkers, advance, evaluate_rows, run_compiled

LARGEST_CALL = 4096  # points, so that a vectorised density's own arrays stay small
_DENSITY_SIGNATURE = numba.float64(numba.float64[::1])


class Target:
    """Likelihood times prior, on rows of points. Whatever is not finite counts as zero density."""

    def __init__(self, log_density: Callable[..., Any], prior: Prior, vectorized: bool) -> None:
        self.prior = prior
        self.evaluations = 0
        self._log_density = log_density
        self._vectorized = vectorized
        self._compiled = not vectorized and _callable_from_numba(log_density)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        values = np.full(len(points), -np.inf)
        inside = np.flatnonzero(self.prior.contains(points))
        for first in range(0, len(inside), LARGEST_CALL):
            rows = inside[first : first + LARGEST_CALL]
            values[rows] = self._evaluate_inside(points.take(rows, axis=0))
        values[~np.isfinite(values)] = -np.inf
        return values

    def run(self, walkers: Walkers, block: Block, mixture: Components) -> None:
        """Take every chain through a block."""
        points, answers = np.empty_like(walkers.position), np.empty_like(walkers.value)
        arguments = (walkers, block, mixture, points, answers)
        if self._compiled and self.prior.flat:
            self.evaluations += _call_compiled(run_compiled, self._log_density, *arguments)
            return
        while asked := advance(*arguments):
            answers[:asked] = self._evaluate_inside(points[:asked].copy())

    def _evaluate_inside(self, points: np.ndarray) -> np.ndarray:
        self.evaluations += len(points)
        if self.prior.flat:
            return self._likelihood(points)
        return self.prior.log_density(points) + self._likelihood(points)

    def _likelihood(self, points: np.ndarray) -> np.ndarray:
        if self._compiled:
            values = np.empty(len(points))
            _call_compiled(evaluate_rows, self._log_density, points, values)
            return values
        answer = self._log_density(points) if self._vectorized else [self._log_density(x) for x in points]
        values = np.asarray(answer, dtype=float)
        if values.size != len(points):
            raise ValueError(
                f"log_density gave {values.size} values for {len(points)} points; it must give one number "
                "for a point, or with vectorized=True one for each row of a (points, dimensions) array"
            )
        return values.reshape(-1)


def _callable_from_numba(function: Any) -> bool:
    if not is_jitted(function):
        return False
    if not function.signatures:
        function.compile(_DENSITY_SIGNATURE.args)
    return _DENSITY_SIGNATURE in function.nopython_signatures


_LOOPS: dict[Callable[..., Any], Any] = {}


def _call_compiled(loop: Callable[..., Any], density: Any, *arguments: Any) -> Any:
    """The density goes in as a function pointer, so that one cached loop serves every density."""
    if loop not in _LOOPS:
        signature = (numba.types.FunctionType(_DENSITY_SIGNATURE), *map(numba.typeof, arguments))
        _LOOPS[loop] = compiled(signature)(loop)
    return _LOOPS[loop](density, *arguments)
