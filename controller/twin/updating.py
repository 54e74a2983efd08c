"""A campaign's twins, brought up to date after each test. Their state is plain JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from ...emulators.compiling import Array
from ...emulators.laws import Law
from ..inference import Chain
from ..study import Study
from ..study.fields import to_plain
from ..study.specimens import SpecimenSpec
from .evidence import Evidence, Record
from .families import principal_directions
from .fitting import Fit, refined, searched
from .kinship import own_family
from .model import Model
from .posterior import sample, summary
from .records import Test, specimen_records
from .selection import Part, Selector
from .surprise import Forecast

type State = dict[str, Any]

MOST_AUTOMATIC_CHANNELS = 6
_HISTORIES_TO_CHOOSE_ON = 6
_MOST_REPLAYED_PARAMETERS = 8


def update_twins(
    study: Study, tests: Sequence[Test], previous: Mapping[str, State], seed: int
) -> dict[str, State]:
    """Each specimen's twin, given all `tests` so far in their order and the result of the last call.

    The keys of a twin's state are listed in docs/twin.md. A specimen with nothing to learn from has none,
    and one whose law cannot be fitted has only `failure`.
    """
    wanted = [name for name, specimen in study.specimens.items() if has_twin(specimen)]
    twins = {}
    for index, (name, records) in enumerate(specimen_records(study, tests, wanted).items()):
        before = previous[name] if "laws" in previous.get(name, ()) else {}
        if before.get("tests") == list(records):
            twins[name] = before | {"surprise": ""}
            continue
        rng = np.random.default_rng([seed, index])
        try:
            twins[name] = _updated(study.specimens[name], records, before, rng)
        except ValueError as error:
            twins[name] = {"failure": str(error)}
    return twins


def has_twin(specimen: SpecimenSpec) -> bool:
    if specimen.twin == "auto":
        return specimen.channels <= MOST_AUTOMATIC_CHANNELS
    return bool(specimen.twin)


def _updated(
    specimen: SpecimenSpec, records: dict[int, Record], before: State, rng: np.random.Generator
) -> State:
    evidence, warm = Evidence(list(records.values())), before.get("warm_start", {})
    seen = {*warm.get("seen", ()), *records}
    forecast = Forecast([Law(**law) for law in before.get("laws", ())], records, warm.get("seen", ()))
    if not before or forecast.missed or len(seen) >= 2 * warm["examined"] or _outgrown(evidence, warm):
        fit, parts = _examined(specimen, evidence, warm, rng)
        warm = warm | {"examined": len(seen), "stroke": _stroke(evidence).tolist(), "parts": parts}
    else:
        fit = refined(Model(before["priors"]), evidence, np.array(warm["point"]))
    offsets = np.array(warm["offsets"]) if before.get("priors") == fit.model.tables else None
    chain = _sampled(fit, specimen.twin != "auto", offsets, rng) if len(fit.model) else None
    covariance = np.atleast_2d(np.cov(chain.pooled.T)) if chain and chain.converged else fit.covariance
    laws, error = fit.model.laws(fit.point), float(np.sqrt(np.mean(fit.residuals**2)))
    alarms = forecast.surprises(laws)
    scatter = np.sqrt(np.mean(fit.residuals.reshape(-1, evidence.channels) ** 2, axis=0)) * evidence.peak
    surprises = [{"test": number, "reason": reason} for number, reason in alarms.items()]
    warm = warm | {
        "seen": sorted(seen),
        "point": fit.point.tolist(),
        "covariance": covariance.tolist(),
        "scatter": scatter.tolist(),
        "offsets": (chain.last - fit.point).tolist() if chain else [],
        "emulated": _emulated(fit, covariance, warm.get("emulated")),
    }
    return {
        "laws": [asdict(law) for law in laws],
        "priors": fit.model.tables,
        "automatic": specimen.twin == "auto",
        "posterior": summary(fit, chain) if chain and chain.converged else {},
        "problem": chain.problem if chain else None,
        "tests": list(records),
        "errors": evidence.errors(laws).tolist(),
        "error": error,
        "surprise": "; ".join(f"test {number}: {reason}" for number, reason in alarms.items()),
        "surprises": before.get("surprises", []) + surprises,
        "own_family": own_family(specimen.emulator, laws, error),
        "warm_start": warm,
    }


def _sampled(fit: Fit, stated: bool, offsets: Array | None, rng: np.random.Generator) -> Chain:
    """Replaying a history at every draw is affordable only for a few parameters."""
    size = len(fit.model)
    replayed = int(stated and size <= _MOST_REPLAYED_PARAMETERS)
    draws = 40 * size + 40 if replayed else min(max(10 * size**2, 300), 10_000)
    chain = sample(fit, replayed, draws, offsets, rng)
    return chain if chain.converged else sample(fit, replayed, 3 * draws, chain.last - fit.point, rng)


def _stroke(evidence: Evidence) -> Array:
    return np.abs(evidence.whole.displacement).max(axis=0)


def _outgrown(evidence: Evidence, warm: State) -> bool:
    return bool((_stroke(evidence) > 1.3 * np.array(warm["stroke"])).any())


def _examined(
    specimen: SpecimenSpec, evidence: Evidence, warm: State, rng: np.random.Generator
) -> tuple[Fit, list[Any]]:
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


def _emulated(fit: Fit, covariance: Array, old: State | None) -> State:
    """The twin that the trend emulates. It is kept until the posterior's forces have moved away from it."""
    if old is not None:
        forces = fit.evidence.forces(Model(old["priors"]).laws(np.array(old["point"])))[:, 0]
        moved = forces - fit.evidence.measured - fit.residuals
        if moved @ moved < 0.1 * fit.squares + 1e-6 * len(moved):
            return old
    return {"priors": fit.model.tables, "point": fit.point.tolist(), "covariance": covariance.tolist()}
