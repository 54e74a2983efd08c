"""The states of a connection, and the only ways between them."""

from enum import StrEnum


class State(StrEnum):
    CLOSED = "closed"
    READY = "ready"
    ARMED = "armed"
    RUNNING = "running"
    PAUSED = "paused"
    STOPPED = "stopped"


class Event(StrEnum):
    CONNECT = "connect"
    ARM = "arm"
    STEP = "step"
    PAUSE = "pause"
    RESUME = "resume"
    FINISH = "finish"
    STOP = "stop"
    CLOSE = "close"


MAY_MOVE = (State.ARMED, State.RUNNING, State.PAUSED)

TRANSITIONS: dict[tuple[State, Event], State] = {
    (State.CLOSED, Event.CONNECT): State.READY,
    (State.READY, Event.CONNECT): State.READY,
    (State.READY, Event.ARM): State.ARMED,
    (State.ARMED, Event.STEP): State.RUNNING,
    (State.ARMED, Event.FINISH): State.READY,
    (State.RUNNING, Event.STEP): State.RUNNING,
    (State.RUNNING, Event.PAUSE): State.PAUSED,
    (State.RUNNING, Event.FINISH): State.READY,
    (State.PAUSED, Event.RESUME): State.RUNNING,
    **{(state, Event.STOP): State.STOPPED for state in MAY_MOVE},
    **{(state, Event.CLOSE): State.CLOSED for state in State},
}


class IllegalTransition(RuntimeError):
    """The caller asked for something that the connection's state does not allow. Nothing has moved."""


def after(state: State, event: Event) -> State:
    if (state, event) not in TRANSITIONS:
        raise IllegalTransition(f"a connection that is {state} cannot {event}")
    return TRANSITIONS[state, event]


class Stopped(Exception):
    """A movement ended early, and the actuators hold where they came to rest."""

    def __init__(self, reason: str, out_of_range: bool = False) -> None:
        super().__init__(reason)
        self.out_of_range = out_of_range
