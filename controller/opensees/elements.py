"""All of a model's elements, as one stream of commands."""

import math
import select
import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from ...drivers.openfresco import wire
from ..study import Study
from ..study.model_units import ModelUnits
from .element import Element
from .errors import Disconnected, ModelFailed

POLL = 0.02
"""The longest that any wait blocks."""
_SENT_TO_ALL = (wire.SET_TRIAL, wire.COMMIT)
_LONGEST_FAREWELL = 5.0


class Elements:
    """OpenSees sends each trial and each commit to every element before it asks any of them for anything."""

    def __init__(self, study: Study, units: ModelUnits) -> None:
        self._study, self._units = study, units
        self._all: list[Element] = []
        self._behind: list[Element] = []
        self._due = 0
        self.trial = np.zeros((3, study.channels))
        self.time = 0.0

    def accepting(self, listeners: Sequence[socket.socket]) -> Iterator[str]:
        """Yields the specimen that it is waiting for, again and again until all have connected."""
        for name, listener in zip(self._study.specimens, listeners, strict=True):
            while not select.select([listener], [], [], POLL)[0]:
                yield name
            element = Element(listener.accept()[0], self._study, name, self._units)
            self._all.append(element)
            # A new element sends its header, and then a trial that belongs to no step.
            for read in (element.read_header, element.read):
                while not (_ready([element]) and read()):
                    yield name
            element.command = 0

    def receive(self) -> Element | None:
        """The element with the next command; None if there is none yet. A trial is written to `trial`."""
        while ready := _ready(waiting := self._behind or self._all):
            element = ready[0]
            if not element.read():
                return None
            if self._behind and element.command != self._due:
                raise ModelFailed(f"the element of '{element.name}' is out of step with the others")
            if element.command not in _SENT_TO_ALL:
                return element
            if element.command == wire.SET_TRIAL:
                self.time = element.take_trial(self.trial)
            self._due, self._behind = element.command, waiting.copy()
            self._behind.remove(element)
            if not self._behind:
                return element
        return None

    def let_down(self) -> None:
        """Answer with NaN until the model gives up. No message says "stop", and a closed port makes it spin."""
        nothing, end = np.full(self._study.channels, math.nan), time.monotonic() + _LONGEST_FAREWELL
        with suppress(Disconnected, ModelFailed):
            element = next((each for each in self._all if each.command == wire.GET_FORCE), None)
            while time.monotonic() < end:
                if element and element.command not in _SENT_TO_ALL:
                    element.answer(nothing)
                element = self.receive()

    def close(self) -> None:
        for element in self._all:
            element.link.close()


def _ready(elements: list[Element]) -> list[Element]:
    for element in elements:
        wire.acknowledge_at_once(element.link)
    return select.select(elements, (), (), POLL)[0]
