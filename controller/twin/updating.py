"""A campaign's twins, brought up to date after each test. Their state is plain JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, Protocol

import numpy as np

from ...emulators.compiling import Array
from ...emulators.laws import Law
from ..results import History
from ..study import Study
from ..study.fields import to_plain
from ..study.specimens import SpecimenSpec
from .evidence import Evidence, Record, thinned
from .families import principal_directions
from .fitting import Fit, refined, searched
from .model import Model
from .posterior import sample, summary
from .selection import Part, Selector
from .surprise import surprise

State = dict[str, Any]

MOST_HISTORIES = 64
MOST_AUTOMATIC_CHANNELS = 6
_POINTS = 200
_HISTORIES_TO_CHOOSE_ON = 6
_GROWTH = 2.0
_DRAWS = 200


class Test(Protocol):
    @property
    def history(self) -> History | None: ...


def update_twins(
    study: Study, tests: Sequence[Test], previous: Mapping[str, State], seed: int | Sequence[int]
) -> dict[str, State]:
    """Each specimen's twin, given all `tests` so far in their order and the result of the last call.

    The keys of a twin's state are listed in docs/twin.md. A specimen with nothing to learn from has none.
    """
    wanted = [name for name, specimen in study.specimens.items() if has_twin(specimen)]
    records = _records(study, tests, wanted) if wanted else {}
    twins = {}
    for index, (name, found) in enumerate(records.items()):
        before = previous.get(name, {})
        if len(before.get("errors", ())) == max(found) + 1:
            twins[name] = before | {"surprise": ""}
        else:
            rng = np.random.default_rng([*np.atleast_1d(seed), index])
            state = _updated(study.specimens[name], found, before, rng)
            twins[name] = state | {"own_family": _own_family(study.specimens[name], state)}
    return twins


def has_twin(specimen: SpecimenSpec) -> bool:
    if specimen.twin == "auto":
        return specimen.channels <= MOST_AUTOMATIC_CHANNELS
    return bool(specimen.twin)


def _records(study: Study, tests: Sequence[Test], names: list[str]) -> dict[str, dict[int, Record]]:
    """By specimen and position in `tests`. A long campaign is represented by an even selection."""
    records: dict[str, dict[int, Record]] = {}
    stride = -(-len(tests) // MOST_HISTORIES)
    for number, test in enumerate(tests):
        history = test.history if number % stride == 0 or number == len(tests) - 1 else None
        for name in names if history is not None else ():
            signals = (history.displacement, history.velocity, history.force)
            record = Record(*(np.asarray(each[:, study.channel_slices[name]], float) for each in signals))
            if _is_usable(record):
                records.setdefault(name, {})[number] = thinned(record, _POINTS)
    return records


def _is_usable(record: Record) -> bool:
    finite = len(record.force) >= 20 and all(np.isfinite(signal).all() for signal in record)
    return finite and bool((record.displacement * record.force).any())


def _updated(specimen: SpecimenSpec, records: dict[int, Record], before: State, rng: Any) -> State:
    evidence, count, warm = Evidence(list(records.values())), max(records) + 1, before.get("warm_start", {})
    alarm = surprise([Law(**law) for law in before["laws"]], evidence) if before else ""
    examine = not before or bool(alarm) or count >= _GROWTH * warm["examined"] or _outgrown(evidence, warm)
    if examine:
        fit, parts = _examined(specimen, evidence, warm, rng)
        warm = warm | {"examined": count, "stroke": _stroke(evidence).tolist(), "parts": parts}
    else:
        fit = refined(Model(before["priors"]), evidence, np.array(warm["point"]))
    laws = fit.model.laws(fit.point)
    own_peaks = np.array([np.abs(record.force / evidence.peak).max() for record in evidence.records])
    errors = dict(zip(records, (evidence.errors(laws) / own_peaks).tolist(), strict=True))
    offsets = np.array(warm["offsets"]) if before.get("priors") == fit.model.tables else None
    chain = (
        sample(fit, min(len(records), 2) if examine else 0, _DRAWS, offsets, rng) if len(fit.model) else None
    )
    return {
        "laws": [asdict(law) for law in laws],
        "priors": fit.model.tables,
        "automatic": specimen.twin == "auto",
        "posterior": summary(fit, chain) if chain else {},
        "problem": chain.problem if chain else None,
        "histories": len(records),
        "errors": [errors.get(number) for number in range(count)],
        "surprise": alarm,
        "warm_start": warm
        | {
            "point": fit.point.tolist(),
            "offsets": (chain.last - fit.point).tolist() if chain else [],
            "emulated": _emulated(fit, warm.get("emulated")),
        },
    }


def _stroke(evidence: Evidence) -> Array:
    return np.abs(evidence.whole.displacement).max(axis=0)


def _outgrown(evidence: Evidence, warm: State) -> bool:
    return bool((_stroke(evidence) > 1.3 * np.array(warm["stroke"])).any())


def _examined(specimen: SpecimenSpec, evidence: Evidence, warm: State, rng: Any) -> tuple[Fit, list[Any]]:
    """Look afresh for the law, or for a stated law's best parameters."""
    few = _representative(evidence)
    if isinstance(specimen.twin, list):
        known = np.array(warm["point"]) if warm else None
        fit, parts = searched(Model([to_plain(law) for law in specimen.twin]), few, known, rng), []
    else:
        selector = Selector(few, principal_directions(specimen.stiffness_matrix), rng)
        parts, fit = selector.select([Part(*part) for part in warm.get("parts", [])])
    return refined(fit.model, evidence, fit.point), [list(part) for part in parts]


def _representative(evidence: Evidence) -> Evidence:
    """Histories from the smallest to the largest, and the newest."""
    order = np.argsort([np.abs(record.displacement).max() for record in evidence.records])
    ranks = np.linspace(0, len(order) - 1, _HISTORIES_TO_CHOOSE_ON).round().astype(int)
    chosen = np.unique([*order[ranks], len(order) - 1])
    return Evidence([evidence.records[index] for index in chosen], evidence.peak)


def _emulated(fit: Fit, old: State | None) -> State:
    """The twin that the trend emulates. It is kept until the posterior's forces have moved away from it."""
    if old is not None:
        forces = fit.evidence.forces(Model(old["priors"]).laws(np.array(old["point"])))[:, 0]
        moved = forces - fit.evidence.measured - fit.residuals
        if moved @ moved < 0.1 * fit.squares + 1e-6 * len(moved):
            return old
    return {"priors": fit.model.tables, "point": fit.point.tolist(), "covariance": fit.covariance.tolist()}


def _own_family(specimen: SpecimenSpec, state: State) -> bool:
    """Whether the twin holds every kind of law that the emulator is made of."""

    def kinds(names: list[str]) -> set[str]:
        return {"bilinear" if name == "iwan" else name for name in names} - {"elastic"}

    twin = kinds([law["name"] for law in state["laws"]])
    return bool(specimen.emulator) and kinds([law.law for law in specimen.emulator]) <= twin
