"""Whole tests in the compiled loop: emulated, or replayed from measured forces."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...emulators.compiling import Array
from ...emulators.laws import Law, LawSet, Specimen
from ...substructures.errors import InputError
from ...substructures.stepping import at_rest
from ..opensees import emulate_with_script, history_responses, history_signals, holds_responses
from ..results import History, TestResult
from ..study import Study, build_specimen
from ..study.assembly import assemble, law_set
from ..study.fields import Point, resolve
from ..study.laws import elastic_laws
from ..study.stability import emulator_laws, require_stable
from ..study.timeline import ground_motion, settling_weights
from .gauges import ResponseReader
from .kernels import run_batch
from .stepper import Stepper

type StandIns = Mapping[str, Sequence[Law]]
"""Laws by specimen, to take its emulator's place. Their parameters may have a value for each lane."""


class Batch:
    """One test in each lane. Construction runs them."""

    def __init__(
        self,
        study: Study,
        point: Point,
        lanes: int = 1,
        *,
        amplitude: float = 1.0,
        stand_ins: StandIns | None = None,
        measured: Array | None = None,
        traced: bool = False,
    ) -> None:
        study = study if not stand_ins else _without_emulators(study, stand_ins)
        assembly = assemble(study, point, lanes)
        placed, springs = assembly.spring_laws, assembly.springs
        if measured is None:
            require_stable(study, point, assembly)
            placed = placed + emulator_laws(study, point, springs)
            for name, laws in (stand_ins or {}).items():
                place = study.channel_slices[name]
                placed += [(slice(springs + place.start, springs + place.stop), law) for law in laws]
            measured = np.empty((study.steps, 0))
        table = law_set(placed, len(assembly.structure.ports) - measured.shape[1], lanes)
        dynamics = at_rest(assembly.structure, assembly.modes, study.integration.weights, study.dt)
        shaking, intensity = ground_motion(study, point, lanes)
        self._study, self._springs, self._reader = study, springs, ResponseReader(study, assembly)
        self._trace = np.empty((len(measured) if traced else 0, self._reader.trace_columns))
        laws = table.kinds, table.directions, table.table
        motion = shaking, intensity * amplitude, settling_weights(study)
        run_batch(dynamics, self._reader.gauges, *laws, *motion, measured, self._trace)
        diverged = ~np.isfinite(dynamics.modes).all(axis=(0, 1))
        self.responses = {
            name: np.where(diverged, np.nan, each) for name, each in self._reader.values().items()
        }

    def signal(self, response: str) -> Array:
        return self._reader.signal(response, self._trace)

    def history(self) -> History:
        ports = self._springs + self._study.channels
        displacement, velocity, force = (
            self._trace[:, first + self._springs : first + ports].copy() for first in (0, ports, 2 * ports)
        )
        return History(self._study.dt, displacement, displacement, velocity, force)


def _without_emulators(study: Study, stand_ins: StandIns) -> Study:
    bare = study.with_emulators(dict.fromkeys(stand_ins, ()))
    # The timeline does not depend on emulators, and is slow to plan again.
    vars(bare)["timeline"] = study.timeline
    return bare


def require_emulators(study: Study, stand_ins: StandIns | None = None) -> None:
    for name, specimen in study.specimens.items():
        if not specimen.emulator and name not in (stand_ins or {}):
            raise InputError(
                f"specimens.{name}.emulator: an emulated test needs a law to stand in for it; add one"
            )


def needs_python(study: Study, stand_ins: StandIns | None = None) -> bool:
    emulators = (each.emulator for name, each in study.specimens.items() if name not in (stand_ins or {}))
    return study.opensees is not None or any(law.is_own for laws in emulators for law in laws)


def _replayed(
    study: Study, parameters: Point, history: History, amplitude: float, traced: bool = False
) -> Batch:
    measured = np.ascontiguousarray(history.force[: study.steps], dtype=float)
    return Batch(study, parameters, amplitude=amplitude, measured=measured, traced=traced)


def replay(study: Study, parameters: Point, history: History, amplitude: float = 1.0) -> dict[str, float]:
    """A test's responses, from the forces that it measured. One that stopped early has no residuals."""
    if study.opensees:
        return history_responses(study, history)
    responses = _replayed(study, parameters, history, amplitude).responses
    is_whole = history.steps >= study.steps
    known = (name for name, each in study.responses.items() if is_whole or not each.residual)
    return {name: float(responses[name][0]) for name in known if np.isfinite(responses[name][0])}


def replay_signals(
    study: Study, parameters: Point, history: History, amplitude: float = 1.0
) -> dict[str, Array]:
    """The signed history behind each peak or residual response."""
    if study.opensees:
        return history_signals(study, history)
    batch = _replayed(study, parameters, history, amplitude, traced=True)
    return {name: batch.signal(name) for name, response in study.responses.items() if not response.dissipated}


def emulate(
    study: Study, parameters: Mapping[str, float], amplitude: float = 1.0, stand_ins: StandIns | None = None
) -> TestResult:
    """One test on ideal actuators, with its history, and without any driver."""
    require_emulators(study, stand_ins)
    parameters = study.point(parameters)
    if needs_python(study, stand_ins):
        history = _emulate_in_python(study, parameters, amplitude, stand_ins or {})
        responses = replay(study, parameters, history, amplitude)
    else:
        batch = Batch(study, parameters, amplitude=amplitude, stand_ins=stand_ins, traced=True)
        history, responses = batch.history(), {name: float(each[0]) for name, each in batch.responses.items()}
    timing = {"steps": history.steps, "missed": 0}
    return TestResult("completed", parameters, responses, timing=timing, history=history)


def _emulate_in_python(
    study: Study, parameters: Mapping[str, float], amplitude: float, stand_ins: StandIns
) -> History:
    specimens: list[tuple[slice, Specimen]] = []
    for name, each in study.specimens.items():
        if name in stand_ins:
            specimen = LawSet(stand_ins[name], each.channels)
        else:
            specimen = build_specimen(each.emulator, parameters, each.channels)
        specimens.append((study.channel_slices[name], specimen))
    if study.opensees:
        return emulate_with_script(study, parameters, amplitude, specimens)
    stepper = Stepper(study, parameters, amplitude)
    record = np.empty((3, study.steps, study.channels))
    for step in range(study.steps):
        for place, specimen in specimens:
            stepper.force[place] = specimen.force(stepper.target[0, place], stepper.target[1, place])
        record[:2, step], record[2, step] = stepper.target[:2], stepper.force
        stepper.advance()
    return History(study.dt, record[0], record[0], record[1], record[2])


def demand(study: Study, parameters: Mapping[str, float]) -> float:
    """The specimens' largest emulated deformation, or 0 where a specimen has no emulator.

    It runs none of the user's code, which a campaign's folder alone could not: the stated stiffness stands for a
    law of their own, and the motion's intensity for an OpenSees model.
    """
    if study.opensees:
        return abs(resolve(study.motion.intensity, parameters))
    if not all(specimen.emulator for specimen in study.specimens.values()):
        return 0.0
    own = (name for name, each in study.specimens.items() if any(law.is_own for law in each.emulator))
    linear = {name: elastic_laws(study.specimens[name].stiffness_matrix) for name in own}
    history = emulate(study, parameters, stand_ins=linear).history
    return float(np.abs(history.target).max(initial=0.0)) if history else 0.0


def replayable(study: Study, parameters: Point, history: History) -> bool:
    """Whether the history is whole, and its forces lead to its displacements, which another system's may not."""
    if study.opensees:
        return holds_responses(study, history)
    if history.steps < study.steps or history.dt != study.dt:
        return False
    again = _replayed(study, parameters, history, 1.0, traced=True).history().target
    target = history.target[: study.steps]
    return bool(np.abs(again - target).max(initial=0.0) <= 0.005 * np.abs(target).max(initial=0.0))
