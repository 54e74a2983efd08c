"""What goes into a test and what comes out, wherever it runs."""

from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Literal, Protocol, Self

if TYPE_CHECKING:
    from ..emulators.compiling import Array


@dataclass
class History:
    """A test's channels in the structure's own scale and SI. Each array is (steps, channels).

    Row i belongs to time i * dt, and row 0 is the state of rest. `force` is what the structure was given,
    so replaying it reproduces the test.
    """

    dt: float
    target: Array
    displacement: Array
    velocity: Array
    force: Array
    extras: dict[str, Array] = field(default_factory=dict)
    """Anything else worth keeping, of any shape: commands, extra sensors, the probe."""

    @property
    def steps(self) -> int:
        return len(self.force)

    def to_arrays(self) -> dict[str, Any]:
        core = {each.name: getattr(self, each.name) for each in fields(self) if each.name != "extras"}
        return core | {f"extra.{name}": values for name, values in self.extras.items()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> Self:
        extras = {name[6:]: values for name, values in arrays.items() if name.startswith("extra.")}
        signals = (arrays[name] for name in ("target", "displacement", "velocity", "force"))
        return cls(float(arrays["dt"]), *signals, extras=extras)


@dataclass(frozen=True)
class TestRequest:
    __test__ = False

    parameters: dict[str, float]
    number: int = 1
    campaign: str = ""
    """With `number`, this names the test everywhere, so that it runs at most once."""
    amplitude: float = 1.0
    """A factor on the ground motion, below 1 in a shakedown."""
    twin: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    """Calibrated laws by specimen, each as the keywords of `Law`, to predict the demand with."""
    carried: dict[str, Any] = field(default_factory=dict)
    """What the same station's last result carried."""
    seed: int = 0
    """Seeds emulated noise."""
    emulated: dict[str, bool] = field(default_factory=dict)
    """By specimen, whether it was emulated in the campaign's earlier tests. It must be so again."""


@dataclass
class TestResult:
    __test__ = False

    status: Literal["completed", "stopped"]
    parameters: dict[str, float]
    responses: dict[str, float] = field(default_factory=dict)
    """Of a stopped test, the peaks so far: lower bounds."""
    reason: str = ""
    """Why the test was stopped."""
    emulated: bool = True
    site: str = ""
    timing: dict[str, Any] = field(default_factory=lambda: {"steps": 0, "missed": 0})
    quality: dict[str, Any] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)
    """Why the result is too poor to learn from."""
    specimens: dict[str, Any] = field(default_factory=dict)
    """By specimen: serial number, cumulative travel and energy."""
    carried: dict[str, Any] = field(default_factory=dict)
    """What the station wants back with its next request, such as the identified compensator."""
    pause: str = ""
    """Why the campaign must wait for an operator before its next test."""
    out_of_range: bool = False
    """The test was stopped because these parameters ask more than the rig can give, not by a fault."""
    history: History | None = None

    def to_json(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self) if each.name != "history"}


class StationUnavailable(Exception):
    """The station cannot take a test (not armed, link down, failed probe). No test has begun."""


class OutcomeUnknown(Exception):
    """A test may have run, but its station fell silent. It must not be run again unasked."""


class Station(Protocol):
    """A place that runs whole tests: the local rig, or a remote site. Open it with `async with`."""

    name: str
    physical: bool
    """Whether something may move."""
    memory: str
    """Names the place that remembers its tests and its specimens' wear. Empty if `name` says as much."""

    @property
    def emulated(self) -> bool:
        """Whether every device is emulated or says that it is. Valid once a test is prepared."""
        ...

    async def __aenter__(self) -> Self: ...

    async def __aexit__(self, *exception: Any) -> None: ...

    async def prepare(self, request: TestRequest) -> TestResult | None:
        """Check the test and get it armed, or raise `StationUnavailable`. The test itself does not begin.

        Returns a stopped, out-of-range result if the test is predicted to pass a limit, and otherwise None.
        """

    async def run(self, request: TestRequest) -> TestResult:
        """Run a prepared test. Whatever stops it, Ctrl-C included, gives a stopped result."""
        ...

    async def recover(self, request: TestRequest) -> TestResult | None:
        """What became of a test that an earlier process started; None if no trace of it is left."""

    def discard(self, request: TestRequest) -> None:
        """The test's result is safely stored, so the station need not keep its working files."""
