"""A campaign's folder, read for display. Another process may be writing it."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from ...emulators.compiling import Array
from ...emulators.laws import Law, LawSet
from ..campaign.opening import stored_study
from ..learning import Knowledge
from ..learning.learner import unpack
from ..store import Folder, TestRecord, read_status
from .blocks import Block, Section
from .signals import Channel
from .units import campaign_units

MOST_RESPONSES = 12
"""How many get charts and columns."""
MOST_CHANNELS = 6
_LEVELS = 33


class Subject:
    def __init__(self, folder: Folder) -> None:
        self.folder, self.knowledge = folder, Knowledge.load(folder)
        self.status = read_status(self.folder)
        self.study = stored_study(self.folder)
        self.units = campaign_units(self.status)
        self.emulated = bool(self.status["emulated"])
        self.parameters = list(self.study.parameters)
        responses = self.study.responses
        self.responses = sorted(responses, key=lambda name: responses[name].limit is None)[:MOST_RESPONSES]
        """Those to draw, with the ones that have a limit first."""
        self.finished = [test for test in self.folder.tests.values() if test.result]
        self._sweeps: dict[str, Array] = {}

    def section(self, key: str, title: str, blocks: list[Block]) -> Section:
        return Section(key, title, blocks, self.emulated)

    def title(self, name: str) -> str:
        return self.units[name].title(name)

    def shown(self, name: str, values: Any) -> Array:
        """A parameter's or response's values, in its unit."""
        return np.asarray(values, dtype=float) / self.units[name].size

    @cached_property
    def estimates(self) -> dict[str, Any]:
        return {
            name: self.status["estimates"][name]
            for name in self.responses
            if name in self.status["estimates"]
        }

    @cached_property
    def posterior_samples(self) -> Array | None:
        content = self.folder.ledger.document("posterior") if self.status["up_to_date"] else None
        return unpack(content)["samples"] if content else None

    def point(self, parameters: Mapping[str, float]) -> Array:
        return np.array([parameters[name] for name in self.parameters])

    def sweeps(self, response: str) -> Array:
        """(parameters, levels): the surrogate as each parameter crosses its range, with the others at their medians."""
        if response not in self._sweeps and (predictor := self.knowledge.predictor):
            count, inputs = len(self.parameters), self.study.inputs
            points = np.tile(self.point(self.study.medians), (count, _LEVELS, 1))
            points[range(count), :, range(count)] = np.linspace(inputs.low, inputs.high, _LEVELS).T
            self._sweeps[response] = predictor.mean(points.reshape(-1, count), response).reshape(count, -1)
        return self._sweeps[response]

    def by_influence(self, response: str) -> list[int]:
        """The parameters' columns, with the one that moves the response most first."""
        if self.knowledge.predictor is None:
            return list(range(len(self.parameters)))
        return np.argsort(-np.ptp(self.sweeps(response), axis=1), kind="stable").tolist()

    def channels(self, test: TestRecord, specimen: str | None = None) -> list[Channel]:
        """With the twin's force where there is a twin. Raises `InputError` if the history is damaged."""
        history, found = test.history, []
        if history is None or not history.steps:
            return []
        time = history.dt * np.arange(history.steps, dtype=np.float64)
        for name, place in self.study.channel_slices.items():
            if specimen not in (None, name) or len(found) >= MOST_CHANNELS:
                continue
            target, displacement, velocity, force = (
                each[:, place].T
                for each in (history.target, history.displacement, history.velocity, history.force)
            )
            twin = self._twin_force(name, displacement, velocity)
            for index in range(len(force)):
                label = f"{name}, channel {index + 1}" if len(force) > 1 else name
                signals = target[index], displacement[index], velocity[index], force[index], twin[index]
                found.append(Channel(label, time, *signals, emulated=self.emulated))
        return found if specimen else found[:MOST_CHANNELS]

    def _twin_force(self, specimen: str, displacement: Array, velocity: Array) -> Any:
        if not (laws := self.status["twins"].get(specimen, {}).get("laws")):
            return [None] * len(displacement)
        twin = LawSet([Law(**law) for law in laws], len(displacement))
        return twin.follow(displacement.T, velocity.T)[:, :, 0].T
