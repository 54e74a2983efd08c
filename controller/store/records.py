"""What the ledger's events say about each test."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from ..results import History, Station, TestResult
from .ledger import Event

Purpose = Literal["shakedown", "common", "starter", "adaptive", "validation", "manual", "repeat", "imported"]


@dataclass
class TestRecord:
    __test__ = False

    number: int
    history_path: Path
    parameters: dict[str, float]
    purpose: Purpose
    amplitude: float = 1.0
    station: str = ""
    memory: str = ""
    """That of the station which began it."""
    once: bool = False
    """It is for the command that proposed it, and for no later one."""
    prediction: dict[str, Any] = field(default_factory=dict)
    """By response, the `mean` and `sd` that were predicted before the test ran."""
    status: Literal["proposed", "started", "completed", "stopped", "skipped"] = "proposed"
    result: TestResult | None = None
    withdrawn: str = ""
    """Why an operator excluded it."""
    notes: list[str] = field(default_factory=list)
    times: dict[str, str] = field(default_factory=dict)

    @property
    def responses(self) -> dict[str, float]:
        return self.result.responses if self.result else {}

    @property
    def history(self) -> History | None:
        """Read from disk each time, so that a long campaign's memory stays flat."""
        from .histories import read_history

        return read_history(self.history_path) if self.history_path.exists() else None

    @property
    def pending(self) -> bool:
        return self.status in ("proposed", "started")

    @property
    def counts(self) -> bool:
        """Toward the campaign's number of tests."""
        return self.purpose != "shakedown" and self.status != "skipped" and not self.withdrawn

    @property
    def sound(self) -> bool:
        """Its responses can be trusted."""
        return (
            self.counts and self.status == "completed" and self.result is not None and not self.result.flags
        )

    @property
    def proves_the_rig(self) -> bool:
        """After such a test, its station needs no shakedown."""
        return self.status == "completed" and not self.withdrawn

    def belongs_to(self, station: Station) -> bool:
        """A station that is renamed keeps its tests."""
        return self.station == station.name or (bool(self.memory) and self.memory == station.memory)

    def apply(self, event: Event) -> None:
        self.times[event.kind] = event.time
        match event.kind:
            case "started":
                self.status, self.station = "started", event.data["station"]
                self.memory = event.data.get("memory", "")
            case "completed" | "stopped":
                self.result = TestResult(**event.data)
                self.status, self.parameters = self.result.status, self.result.parameters
            case "recomputed" if self.result:
                self.result.responses = event.data["responses"]
            case "skipped":
                self.status = "skipped"
                self.notes.append(event.data["reason"])
            case "withdrawn":
                self.withdrawn = event.data["reason"]
            case "annotated":
                self.notes.append(event.data["note"])

    def to_json(self) -> dict[str, Any]:
        own = ("number", "status", "purpose", "parameters", "responses", "amplitude", "station", "prediction")
        outcome = self.result.to_json() if self.result else {}
        outcome.pop("carried", None)
        return {name: getattr(self, name) for name in (*own, "withdrawn", "notes", "times")} | outcome
