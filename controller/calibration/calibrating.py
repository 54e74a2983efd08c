"""From a record to a calibrated law, with the twin's own selection, likelihood and sampling."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ...substructures.errors import InputError
from ...substructures.files.force_records import ForceRecord
from ..inference import Chain
from ..twin.evidence import Evidence, Record
from ..twin.families import Scales
from ..twin.fitting import Fit, refined, searched
from ..twin.model import Model
from ..twin.posterior import sample
from ..twin.selection import Selector
from .laws import named_tables, stated_tables
from .preparing import condensed, first_held_out, prepared
from .result import Calibration, Check

LawChoice = str | Mapping[str, Any] | Sequence[Mapping[str, Any]]

MOST_PARAMETERS = 30
_ONE_CHANNEL = np.ones((1, 1))
_SELECTIONS = 3
_SEARCHES = 4
_DRAWS = (600, 3000)  # of each chain; the second only if the first are too few


def calibrate(
    record: ForceRecord,
    law: LawChoice = "auto",
    *,
    zero: bool = False,
    flip: bool = False,
    check: bool = True,
    seed: int = 1,
) -> Calibration:
    """Sample the parameters of a law, given the forces that it should reproduce.

    Args:
        record: From `read_force_record`, or `ForceRecord(displacement, force, time)` in SI.
        law: "auto", a name such as "bouc-wen" or "bilinear+damper", or a `twin` as a study states it.
        zero: Take the first sample as the origin of displacement and force.
        flip: Reverse the sign of the force.
        check: First fit without the last cycles, to see how well those are predicted.
    """
    measured = prepared(record, zero, flip)
    fitting, checking = np.random.default_rng(seed).spawn(2)
    with threadpool_limits(1, "blas"):
        fit = _fitted(measured, law, fitting)
        held_out = _checked(measured, law, checking) if check else None
        return Calibration(measured, record.unitless, fit, _sampled(fit, fitting), held_out)


def _fitted(record: Record, law: LawChoice, rng: np.random.Generator) -> Fit:
    evidence = Evidence([condensed(record)])
    if isinstance(law, str) and law.strip().lower() == "auto":
        fits = [Selector(evidence, _ONE_CHANNEL, rng).select().fit for _ in range(_SELECTIONS)]
    else:
        scales = Scales.of(evidence, _ONE_CHANNEL, 0)
        model = Model(named_tables(law, scales) if isinstance(law, str) else stated_tables(law, scales))
        if len(model) > MOST_PARAMETERS:
            raise InputError(f"{len(model)} parameters are too many; the limit is {MOST_PARAMETERS}.")
        try:
            fits = [searched(model, evidence, None, rng) for _ in range(_SEARCHES)]
        except ValueError as error:
            raise InputError(f"the priors: {error}") from None
    best = min(fits, key=lambda fit: fit.squares)
    return refined(best.model, evidence, best.point, 1e-6, 100)


def _checked(record: Record, law: LawChoice, rng: np.random.Generator) -> Check | None:
    """The cycles left out take no part, not even in choosing the law or scaling its priors."""
    first = first_held_out(record)
    if first is None or not np.ptp(record.force[:first]):
        return None
    fit = _fitted(record.rows(slice(first)), law, rng)
    return Check(first, fit.model.laws(fit.point))


def _sampled(fit: Fit, rng: np.random.Generator) -> Chain:
    chain = sample(fit, 1, _DRAWS[0], None, rng)
    return chain if chain.converged else sample(fit, 1, _DRAWS[1], chain.last - fit.point, rng)
