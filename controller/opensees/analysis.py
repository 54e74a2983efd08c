"""One run of an OpenSees model, from its start to what it returns."""

import socket
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from ...drivers.openfresco import wire
from ...emulators.compiling import Array
from ..results import History
from ..study import Study
from .elements import POLL, Elements
from .errors import Disconnected, ModelFailed, Silent, Unfinished
from .listening import listening
from .outputs import as_array
from .responses import RETURNED
from .script import Script
from .steps import Order, Steps

# How long a model that was started by hand may still ask for forces after its last step.
_LINGER = 2.0


class Analysis:
    """Go through `starting`, then carry out each of `orders` on `target` and `force`, then `close`.

    Neither blocks for more than a moment, and both raise `ModelFailed`. With `listeners`, the user starts the model.
    """

    def __init__(
        self,
        study: Study,
        parameters: Mapping[str, float],
        amplitude: float = 1.0,
        *,
        trials: bool = True,
        real_time: bool = False,
        listeners: Sequence[socket.socket] | None = None,
    ) -> None:
        assert study.opensees is not None
        self._study, self._spec = study, study.opensees
        self._parameters, self._amplitude = parameters, amplitude
        self._listeners, self._elements = listeners, Elements(study, study.opensees.units)
        self._steps = Steps(study, self._elements, trials, real_time)
        self.target, self.force = self._steps.target, self._steps.force
        self._script: Script | None = None
        self._returned: dict[str, Array] = {}
        self._written: dict[str, bytes] = {}
        self._to_let_down = False

    def starting(self) -> Iterator[None]:
        """Ends once every element has connected."""
        if self._listeners is not None:
            try:
                yield from (None for _ in self._elements.accepting(self._listeners))
            except Disconnected:
                raise ModelFailed("the model ended before its first step") from None
            self._to_let_down = True
        elif self._spec.script is None:
            raise ModelFailed("the study names no opensees.script; add one, or use `hybridlab opensees`")
        else:
            yield from self._start_script()

    def orders(self) -> Iterator[Order]:
        """A failure of the model is looked into only after a `STOP`."""
        script, steps = self._script, self._steps
        try:
            yield from self._serve()
        except Disconnected:
            self._to_let_down = False
            yield Order.STOP
        except Silent as silence:
            self._to_let_down = False
            yield Order.STOP
            if script or not steps.finished:
                raise self._hung(f"{silence} after {steps.done} steps") from None
        if script:
            yield from (Order.WAIT for _ in self._ending(script))
        if not steps.finished:
            advice = script.last_words() if script else "; look at its own output, and at opensees.duration"
            raise Unfinished(
                f"{self._name} ended after {steps.done} of {steps.planned} steps of {self._study.dt:g} s{advice}"
            )
        if script:
            self._take_responses(script)

    def history(self, recorded: History) -> History:
        """With a row for each step, and with iterations and what the script returned or wrote as extras."""
        extras = {RETURNED + name: values for name, values in self._returned.items()}
        extras |= {f"file.{name}": as_array(content) for name, content in self._written.items()}
        rows = [row for row in self._steps.committed if row < recorded.steps]
        if not rows or rows[-1] == len(rows) - 1:
            return replace(recorded, extras=recorded.extras | extras)
        arrays = {
            name: values[rows] if np.shape(values)[:1] == (recorded.steps,) else values
            for name, values in recorded.to_arrays().items()
        }
        thinned = History.from_arrays(arrays)
        thinned.extras |= {
            "iterations.displacement": recorded.displacement,
            "iterations.force": recorded.force,
        }
        thinned.extras |= extras
        return thinned

    def close(self) -> None:
        script, self._script = self._script, None
        with ExitStack() as closing:
            closing.callback(self._elements.close)
            if script:
                self._written = script.close()
            elif self._to_let_down:
                self._to_let_down = False
                self._elements.let_down()

    @property
    def _name(self) -> str:
        return self._script.name if self._script and self._script.name else "the OpenSees model"

    def _start_script(self) -> Iterator[None]:
        study, deadline = self._study, time.monotonic() + self._spec.start_timeout
        with listening([0] * len(study.specimens)) as listeners:
            ports = [listener.getsockname()[1] for listener in listeners]
            script = self._script = Script(study, self._spec, self._parameters, self._amplitude, ports)
            name = ""
            try:
                for name in self._elements.accepting(listeners):
                    if script.has_ended():
                        raise Disconnected
                    if time.monotonic() > deadline:
                        raise self._hung(f"opensees.start_timeout passed with no element for '{name}'")
                    yield
            except Disconnected:
                yield from self._ending(script)
                raise ModelFailed(
                    f"{script.name} made no genericClient element on test.ports[{name!r}]{script.last_words()}"
                ) from None

    def _serve(self) -> Iterator[Order]:
        elements, steps, quiet_since = self._elements, self._steps, 0.0
        while True:
            if (element := elements.receive()) is None:
                quiet_since = quiet_since or time.monotonic()
                self._require_life(time.monotonic() - quiet_since)
                yield Order.WAIT
                continue
            quiet_since, command = 0.0, element.command
            if command == wire.SET_TRIAL:
                steps.update()
            elif command == wire.COMMIT:
                yield from steps.commit()
            else:
                if command == wire.GET_FORCE:
                    yield from steps.find_force()
                element.answer(steps.answer)

    def _require_life(self, quiet: float) -> None:
        if self._script and self._script.has_ended():
            raise Disconnected
        key = "timeout" if self._steps.done and not self._steps.finished else "start_timeout"
        patience = _LINGER if self._steps.finished and not self._script else getattr(self._spec, key)
        if quiet > patience:
            raise Silent(f"it was silent for opensees.{key}, {patience:g} s,")

    def _ending(self, script: Script) -> Iterator[None]:
        deadline = time.monotonic() + self._spec.start_timeout
        while not script.has_ended(POLL):
            if time.monotonic() > deadline:
                raise self._hung("opensees.start_timeout passed after its analysis had ended")
            yield
        script.require_success()

    def _hung(self, evidence: str) -> ModelFailed:
        last_words = ""
        if self._script:
            self._script.interrupt()
            last_words = self._script.last_words()
        return ModelFailed(f"{self._name} hangs: {evidence}{last_words}")

    def _take_responses(self, script: Script) -> None:
        returned = self._returned = script.returned()
        for name in (name for name, response in self._study.responses.items() if response.returned):
            if not len(returned.get(name, ())):
                given = ", ".join(f"'{key}'" for key, values in returned.items() if len(values)) or "nothing"
                raise ModelFailed(f"{script.name} must return the response '{name}', but returned {given}")
            if not np.isfinite(returned[name]).all():
                raise Unfinished(f"{script.name} returned a '{name}' that is not a finite number")
