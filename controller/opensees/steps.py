"""From a model's trials and commits to what the specimens must do."""

from collections.abc import Iterator
from enum import Enum, auto

import numpy as np
from scipy.linalg import block_diag

from ..study import Study
from .elements import Elements
from .errors import ModelFailed

# No actuator resolves less, in metres.
_RESOLUTION = 1e-6
# What rounding can make of a displacement that is sent again.
_ROUNDING = 1e-13
_TIME_TOLERANCE = 1e-3


class Order(Enum):
    TRY = auto()
    """Write the force that the target would give, and remember nothing."""
    MOVE = auto()
    """Impose the target for good, and write the force."""
    WAIT = auto()
    """The model is busy."""
    STOP = auto()
    """There will be no more movement."""


class Steps:
    """With `trials`, a step's only movement is its commit. Without, the specimens follow every iteration."""

    def __init__(self, study: Study, elements: Elements, trials: bool, real_time: bool) -> None:
        self._elements, self._trial = elements, elements.trial
        self._trials, self._real_time = trials, real_time
        self._dt, self.planned, self.done = study.dt, study.steps - 1, 0
        self._owners = study.channel_owners
        self.target, self.force = np.zeros((3, study.channels)), np.zeros(study.channels)
        self.answer = self.force
        """The force that the model is given."""
        self._stiffness = block_diag(*(each.stiffness_matrix for each in study.specimens.values()))
        self.committed = [0]
        """Which of the movements ended a step. The first is the state of rest."""
        self._asked, self._start = [0.0] * study.channels, np.zeros(study.channels)
        self._time, self._moves = 0.0, 0
        self._begun = self._in_motion = self._tried = self._updated = False

    @property
    def finished(self) -> bool:
        return self.done >= self.planned and not self._begun

    def update(self) -> None:
        self._updated = True

    def find_force(self) -> Iterator[Order]:
        moved = self._is_elsewhere()
        if self.finished:
            if moved:
                raise self._overrun()
        elif self._trials:
            self.target[:], self._tried, self.answer = self._trial, True, self.force
            yield Order.TRY
        elif moved:
            yield from self._follow()

    def commit(self) -> Iterator[Order]:
        if not self._updated:
            return
        if self.finished:
            raise self._overrun()
        moved = self._is_elsewhere()
        if self._trials:
            # An explicit scheme commits another velocity than the one that it was given the force for.
            yield from self._follow(as_tried=self._tried and not moved)
        elif moved or not self._begun:
            yield from self._follow()
        if self._begun:
            self.committed.append(self._moves - 1)
        else:
            self._time = self._elements.time
        self._begun = self._tried = self._updated = False
        if self.finished:
            yield Order.STOP

    def _is_elsewhere(self) -> bool:
        """Than when this was last asked. A displacement that is not a number always is."""
        before, self._asked = self._asked, self._trial[0].tolist()
        return before != self._asked and not all(
            abs(now - then) <= _ROUNDING for now, then in zip(self._asked, before, strict=True)
        )

    def _follow(self, as_tried: bool = False) -> Iterator[Order]:
        if not (self._is_worth_iterating() if self._begun else self._begin()):
            # Too small a movement to make. Its stated stiffness lets the iteration converge all the same.
            self.answer = self.force + self._stiffness @ (self._trial[0] - self.target[0])
            return
        self.answer = self.force
        if not self._moves:
            # Only now, since the first movement starts a real-time clock.
            self.target[:], self._moves, as_tried = 0.0, 1, False
            yield Order.MOVE
        if not as_tried:
            self.target[:] = self._trial
        self._moves += 1
        yield Order.MOVE

    def _begin(self) -> bool:
        """Count a step. False for a static one, as under gravity, that leaves the specimens at rest."""
        lapse, in_motion = self._elements.time - self._time, any(self._trial[1].tolist())
        if abs(lapse - self._dt) <= _TIME_TOLERANCE * self._dt:
            self.done += 1
        elif in_motion and self._in_motion:
            raise ModelFailed(
                f"the model took a step of {lapse:.6g} s, but integration.dt is {self._dt:.6g} s; make them equal"
            )
        elif lapse < self._dt or in_motion:
            # The time was set back after gravity, or an alpha method has stopped part of the way through.
            self.done = 1
        elif not self._moves and np.abs(self._trial[0]).max() <= _RESOLUTION:
            return False
        elif self._real_time:
            raise ModelFailed('a static step would move a specimen, which needs clock = "lockstep"')
        else:
            self.done = 0
        self._time, self._in_motion, self._begun = self._elements.time, in_motion, True
        self._start[:] = self.target[0]
        return True

    def _is_worth_iterating(self) -> bool:
        further, so_far = self._trial[0] - self.target[0], self.target[0] - self._start
        if np.abs(further).max() <= _RESOLUTION:
            return False
        if self._real_time:
            raise ModelFailed(
                "the model iterates, but a real-time step is one movement; use an explicit integrator, "
                'such as KRAlphaExplicit with algorithm Linear, or clock = "lockstep"'
            )
        back = -further * np.sign(so_far) * (np.abs(so_far) > _RESOLUTION)
        if back.max() > _RESOLUTION:
            raise ModelFailed(
                f"at {self._elements.time:.6g} s an iteration would reverse '{self._owners[back.argmax()]}' by "
                f"{1e3 * back.max():.2g} mm, and a specimen remembers its path; use an integrator that does not "
                "iterate, such as KRAlphaExplicit or AlphaOS with algorithm Linear"
            )
        return True

    def _overrun(self) -> ModelFailed:
        return ModelFailed(
            f"the model goes on past the study's {self.planned} steps ({self.planned * self._dt:g} s); "
            "make it take test.steps, or correct opensees.duration"
        )
