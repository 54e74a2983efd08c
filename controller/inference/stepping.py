"""The Markov step, compiled once for plain, vectorised and compiled densities.

`advance` never calls the density. It runs every chain until that chain needs a value, and hands back the
points. Chains do not wait for each other, so first and second tries share a call.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...emulators.compiling import compiled

# What a chain is waiting for, and the columns of `Walkers.accepted`.
NOTHING, FIRST_TRY, SECOND_TRY = 0, 1, 2
JUMP = 0


class Walkers(NamedTuple):
    """The state of every chain."""

    position: np.ndarray  # (chains, dimensions)
    value: np.ndarray  # log density at the position
    weight: np.ndarray  # that less the mixture's log density; NaN until a jump needs it
    trial: np.ndarray  # (chains, dimensions)
    rejected: np.ndarray  # log density of the rejected first try
    waiting: np.ndarray
    step: np.ndarray
    accepted: np.ndarray  # counts of jumps, first tries and second tries
    support: np.ndarray  # (2, dimensions)


class Block(NamedTuple):
    """The random choices for a run of steps, and room for their results."""

    is_jump: np.ndarray  # (steps,)
    slot: np.ndarray  # (steps,) each step's place among the jumps, or among the walks
    thresholds: np.ndarray  # (chains, steps, 2) logarithms of uniform numbers
    offsets: np.ndarray  # (chains, walks, 2, dimensions)
    proposal_ratio: np.ndarray  # (chains, walks) log q(y2 -> y1) / q(x -> y1)
    landings: np.ndarray  # (chains, jumps, dimensions)
    landing_value: np.ndarray
    landing_weight: np.ndarray
    samples: np.ndarray  # (chains, steps, dimensions)
    values: np.ndarray


class Components(NamedTuple):
    """A mixture of Student-t densities, up to a constant factor."""

    heights: np.ndarray
    means: np.ndarray
    whiteners: np.ndarray  # lower triangular, with the degrees of freedom folded in


@compiled(inline="always", error_model="numpy")
def _log_mixture(mixture: Components, points: np.ndarray, row: int) -> float:
    heights, means, whiteners = mixture
    dimensions = points.shape[1]
    total = 0.0
    for k in range(len(heights)):
        distance = 1.0
        for i in range(dimensions):
            whitened = 0.0
            for j in range(i + 1):
                whitened += whiteners[k, i, j] * (points[row, j] - means[k, j])
            distance += whitened * whitened
        # With d + 4 degrees of freedom the exponent is whole, which spares a logarithm and an exponential.
        term, decay = heights[k], 1.0 / distance
        for _ in range(dimensions + 2):
            term *= decay
        total += term
    return math.log(total)


@compiled(error_model="numpy")
def log_mixture(mixture: Components, points: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(points)):
        out[row] = _log_mixture(mixture, points, row)


@compiled(inline="always", error_model="numpy")
def _second_try_ratio(here: float, first: float, second: float) -> float:
    """Log of p(y2) (1 - a1(y2, y1)) / (p(x) (1 - a1(x, y1)))."""
    if second <= first:
        return -math.inf
    return second - here + math.log(math.expm1(first - second) / math.expm1(first - here))


@compiled(error_model="numpy")
def advance(
    walkers: Walkers, block: Block, mixture: Components, points: np.ndarray, answers: np.ndarray
) -> int:
    """Take `answers` for the last `points`, write the next, and return their number: 0 ends the block."""
    position, value, weight, trial, rejected, waiting, step, accepted, support = walkers
    is_jump, slots, thresholds, offsets, proposal_ratio, landings, landing_value, landing_weight = block[:8]
    samples, values = block.samples, block.values
    chains, dimensions = position.shape
    read = asked = 0
    for c in range(chains):
        answer = -math.inf
        if waiting[c] != NOTHING:
            if math.isfinite(answers[read]):
                answer = answers[read]
            read += 1
        while step[c] < len(is_jump):
            now, slot, stage = step[c], slots[step[c]], waiting[c]
            if is_jump[now]:
                if math.isnan(weight[c]):
                    weight[c] = value[c] - _log_mixture(mixture, position, c)
                if landing_weight[c, slot] - weight[c] > thresholds[c, now, 0]:
                    for i in range(dimensions):
                        position[c, i] = landings[c, slot, i]
                    value[c], weight[c] = landing_value[c, slot], landing_weight[c, slot]
                    accepted[JUMP] += 1
            else:
                ratio = answer - value[c]
                if stage == SECOND_TRY:
                    ratio = _second_try_ratio(value[c], rejected[c], answer) + proposal_ratio[c, slot]
                if stage != NOTHING and ratio >= thresholds[c, now, stage - 1]:
                    for i in range(dimensions):
                        position[c, i] = trial[c, i]
                    value[c], weight[c] = answer, math.nan
                    accepted[stage] += 1
                elif stage != SECOND_TRY:
                    rejected[c], waiting[c], answer = answer, stage + 1, -math.inf
                    inside = True
                    for i in range(dimensions):
                        trial[c, i] = points[asked, i] = position[c, i] + offsets[c, slot, stage, i]
                        inside &= support[0, i] < trial[c, i] < support[1, i]
                    if not inside:
                        continue
                    asked += 1
                    break
            for i in range(dimensions):
                samples[c, now, i] = position[c, i]
            values[c, now], waiting[c], step[c] = value[c], NOTHING, now + 1
    return asked


def evaluate_rows(density: Callable[[np.ndarray], float], points: np.ndarray, out: np.ndarray) -> None:
    """Call a compiled density on each point."""
    for row in range(len(points)):
        out[row] = density(points[row])


def run_compiled(
    density: Callable[[np.ndarray], float],
    walkers: Walkers,
    block: Block,
    mixture: Components,
    points: np.ndarray,
    answers: np.ndarray,
) -> int:
    """Run a whole block without returning to Python, and count the evaluations."""
    evaluations = 0
    while True:
        asked = advance(walkers, block, mixture, points, answers)
        if not asked:
            return evaluations
        for row in range(asked):
            answers[row] = density(points[row])
        evaluations += asked
