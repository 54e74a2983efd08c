"""What a campaign knows, and how that is brought up to date after a test."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from threadpoolctl import ThreadpoolController

from ...substructures.errors import InputError
from ..store import Folder, TestRecord
from ..study import Study
from ..twin import twin_warnings, update_twins
from ..twin.trend import Trend, UnusableTwin, emulated_trend
from .accuracy import assess
from .posterior import Observer
from .predictor import Predictor, fit_predictor

FEWEST_TESTS = 3


def stage_seed(seed: int, stage: str, number: int = 0) -> int:
    """A stage's own seed, so that it does not matter what ran before it in this process."""
    return int(np.random.SeedSequence([seed, number, *stage.encode()]).generate_state(1)[0])


def pack(arrays: dict[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


def unpack(content: bytes) -> dict[str, Any]:
    with np.load(io.BytesIO(content)) as arrays:
        return dict(arrays)


@dataclass(frozen=True)
class Knowledge:
    revision: int = 0
    """That of the ledger which it was learnt from."""
    tests: list[int] = field(default_factory=list)
    """The predictor's rows."""
    twins: dict[str, Any] = field(default_factory=dict)
    accuracy: dict[str, Any] = field(default_factory=dict)
    posterior: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    predictor: Predictor | None = None

    @classmethod
    def load(cls, folder: Folder) -> Self:
        stored, arrays = folder.ledger.document("learning", {}), folder.ledger.document("predictor")
        stored.pop("surrogates", None)
        return cls(**stored, predictor=Predictor.from_arrays(unpack(arrays)) if arrays else None)

    def to_documents(self) -> dict[str, Any]:
        plain = {key: value for key, value in vars(self).items() if key != "predictor"}
        if self.predictor is None:
            return {"learning": plain, "predictor": b""}
        return {
            "learning": plain | {"surrogates": self.predictor.describe()},
            "predictor": pack(self.predictor.to_arrays()),
        }


class Learner:
    """With a `scheduler`, the twin's batches run on that Dask cluster, and otherwise on this machine's cores."""

    def __init__(self, study: Study, seed: int, scheduler: str | None = None) -> None:
        self.study, self.seed, self.observer, self.scheduler = study, seed, Observer(study), scheduler
        self._pools = ThreadpoolController()

    def one_thread(self) -> Any:
        """Small matrices are faster so, and results then do not depend on the number of cores."""
        return self._pools.limit(limits=1, user_api="blas")

    def learnable(self, records: Sequence[TestRecord]) -> list[TestRecord]:
        complete = (
            each for each in records if each.sound and each.responses.keys() >= self.study.responses.keys()
        )
        return [each for each in complete if each.purpose != "validation"]

    def learn(self, tests: Sequence[TestRecord], previous: Knowledge, revision: int) -> Knowledge:
        """Depends on its arguments alone, so a resumed campaign is the same campaign."""
        numbers, seed = [test.number for test in tests], stage_seed(self.seed, "learn", revision)
        with self.one_thread():
            twins = update_twins(self.study, tests, previous.twins, seed)
            dry_run = all(test.result and test.result.emulated for test in tests)
            warnings = list(twin_warnings(self.study, twins, dry_run))
            if len(tests) < FEWEST_TESTS or not self.study.parameters:
                return Knowledge(revision, numbers, twins, warnings=warnings)
            try:
                predictor = fit_predictor(self.study, tests, self._trend(twins, len(tests), previous))
            except (UnusableTwin, InputError) as error:
                warnings.append(f"The surrogate does without the twin: {error}.")
                predictor = fit_predictor(self.study, tests)
            chain = self.observer.infer(self.observer.evidence(tests, predictor), "quick", seed)
            posterior = chain.summary() if chain is not None and chain.converged else {}
            accuracy = assess(self.study, tests, predictor)
            return Knowledge(revision, numbers, twins, accuracy, posterior, warnings, predictor)

    def _trend(self, twins: dict[str, Any], tests: int, previous: Knowledge) -> Trend | None:
        # An OpenSees script takes too long to run at hundreds of points between two tests.
        if self.study.opensees or not any("laws" in twin for twin in twins.values()):
            return None
        known = previous.predictor.trend if previous.predictor else None
        return emulated_trend(self.study, twins, tests, known, self.scheduler)
