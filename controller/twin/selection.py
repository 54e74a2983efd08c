"""Picking a law: parts are added while they earn their parameters, and dropped when they no longer do."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...emulators.compiling import Array
from .dispersion import SMALLEST_ERROR, correlation_length
from .evidence import Evidence
from .families import FAMILIES, FORCE_POWERS, Scales
from .fitting import Fit, refined
from .model import Model, Table

MOST_PARAMETERS = 24
_SHAPES_TRIED = 24
_FINALISTS = 3
_ROUGH = 0.02
# However long the record, a parameter must take this share off the squared error.
_LEAST_PRICE = 0.015


class Part(NamedTuple):
    family: str
    direction: int
    values: list[float]
    """Of the family's uncertain parameters, in SI."""


class Choice(NamedTuple):
    parts: list[Part]
    fit: Fit


class Selector:
    def __init__(self, evidence: Evidence, directions: Array, rng: np.random.Generator) -> None:
        self._evidence, self._directions, self._rng = evidence, directions, rng
        every = {index: Scales.of(evidence, directions, index) for index in range(len(directions))}
        self._scales = {index: each for index, each in every.items() if each.stroke > 0 and each.force > 0}
        if not self._scales:
            raise ValueError("the specimen has neither moved nor carried force")
        self._floor = len(evidence.measured) * (2 * SMALLEST_ERROR) ** 2

    def select(self, known: Sequence[Part] = (), rounds: int = 8) -> Choice:
        """Improve on the `known` parts, or start from springs."""
        springs = [Part("spring", index, [0.0]) for index in self._scales]
        choice = self._fitted([*known, *springs[len([p for p in known if p.family == "spring"]) :]])
        for _ in range(rounds * len(self._scales)):
            price = self._price(choice.fit)
            options = [self._fitted(parts) for parts in self._additions(choice, price)]
            best = min(options, key=lambda option: self._cost(option, price), default=choice)
            best = self._pruned(self._fitted(best.parts, _ROUGH / 5), price)
            if self._cost(best, price) > self._cost(choice, price) - price / 2:
                break
            if len(best.fit.model) > MOST_PARAMETERS + 8 * (len(self._scales) - 1):
                break
            choice = best
        return self._pruned(self._fitted(choice.parts, 1e-3), self._price(choice.fit))

    def _table(self, family: str, direction: int) -> Table:
        along = {"along": self._directions[direction].tolist()} if len(self._directions) > 1 else {}
        return FAMILIES[family](self._scales[direction]) | along

    def _fitted(self, parts: Sequence[Part], tolerance: float = _ROUGH) -> Choice:
        model = Model([self._table(part.family, part.direction) for part in parts])
        start = model.point([value for part in parts for value in part.values])
        fit = refined(model, self._evidence, start, tolerance)
        values = model.values(fit.point)
        placed = zip(parts, model.places, strict=True)
        return Choice([part._replace(values=values[place].tolist()) for part, place in placed], fit)

    def _price(self, fit: Fit) -> float:
        """Of a parameter, in log squared error: BIC's, with the independent points only."""
        length = correlation_length(fit.residuals.reshape(-1, self._evidence.channels))
        independent = max(len(fit.residuals) / length, 60.0)
        return max(math.log(independent) / independent, _LEAST_PRICE)

    def _cost(self, choice: Choice, price: float) -> float:
        return math.log(choice.fit.squares + self._floor) + price * len(choice.fit.model)

    def _additions(self, choice: Choice, price: float) -> Iterator[list[Part]]:
        """The most promising new parts, each beside the present ones."""
        fit = choice.fit
        if fit.squares < self._floor:
            return
        # Present parts may give way to a new one, so only what they cannot imitate counts.
        values, axes = np.linalg.eigh(fit.jacobian.T @ fit.jacobian)
        basis = fit.jacobian @ (axes / np.sqrt(values.clip(0.0) + 3 * fit.squares))
        missing = basis @ (basis.T @ fit.residuals) - fit.residuals
        scored = []
        for direction, scales in self._scales.items():
            for family in FAMILIES:
                if family != "spring" and (family != "damper" or scales.speed > 0):
                    gain, part = self._best_shape(family, direction, basis, missing)
                    left = max(fit.squares - gain, 0.0) + self._floor
                    scored += [(math.log(left) + price * len(part.values), part)] if gain > 0 else []
        for _, part in sorted(scored)[:_FINALISTS]:
            yield [*choice.parts, part]

    def _best_shape(self, family: str, direction: int, basis: Array, missing: Array) -> tuple[float, Part]:
        """Among random shapes, each at its best size, the one that takes most off the squared error."""
        model = Model([self._table(family, direction)])
        levels = np.tile(np.arange(_SHAPES_TRIED)[:, None], len(model))
        points = (self._rng.permuted(levels, axis=0) + self._rng.random(levels.shape)) / _SHAPES_TRIED
        values = model.values(points)
        _plausible(values, model.names, self._scales[direction], self._rng)
        forces = self._evidence.forces(model.laws(model.point(values)), len(points))
        overlap = missing @ forces
        novelty = np.einsum("ij,ij->j", forces, forces) - ((basis.T @ forces) ** 2).sum(axis=0)
        sizes = overlap.clip(0.0) / (novelty.clip(0.0) + 1e-12)
        best = int(np.nan_to_num(sizes * overlap).argmax())
        powers = np.array([FORCE_POWERS.get(name, 0) for name in model.names])
        resized = model.values(model.point(values[best])) * max(sizes[best], 1e-6) ** powers
        return float(sizes[best] * overlap[best]), Part(family, direction, resized.tolist())

    def _pruned(self, choice: Choice, price: float) -> Choice:
        """Drop the part that the others could best stand in for, as long as that pays."""
        while True:
            fit, losses = choice.fit, []
            laws = fit.model.laws(fit.point)
            gram = fit.jacobian.T @ fit.jacobian + fit.squares * np.eye(len(fit.model))
            for index, place in enumerate(fit.model.places):
                if choice.parts[index].family != "spring":
                    force = self._evidence.forces([laws[index]])[:, 0]
                    others = np.delete(np.arange(len(fit.model)), place)
                    overlap = (force @ fit.jacobian)[others]
                    loss = force @ force - overlap @ np.linalg.solve(gram[np.ix_(others, others)], overlap)
                    saved = price * (place.stop - place.start)
                    losses.append((math.log1p(loss / (fit.squares + self._floor)) / saved, index))
            if not losses or min(losses)[0] > 3:
                return choice
            index = min(losses)[1]
            smaller = self._fitted(choice.parts[:index] + choice.parts[index + 1 :])
            if self._cost(smaller, price) > self._cost(choice, price):
                return choice
            choice = smaller


def _plausible(values: Array, names: Sequence[str], scales: Scales, rng: np.random.Generator) -> None:
    """Give each trial shape about the measured strength, so that rates per energy mean what they should."""
    if "yield_displacement" in names:
        values[:, names.index("k")] = 0.5 * scales.force / values[:, names.index("yield_displacement")]
    if "preload" in names:
        values[:, names.index("preload")] = 0.5 * scales.force
        values[:, names.index("k1")] = 0.5 * scales.force / scales.stroke * 100 ** rng.random(len(values))
