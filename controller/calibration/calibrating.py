"""From a record to a calibrated law, with the twin's own selection, likelihood and sampling."""

import logging

import numpy as np
from threadpoolctl import threadpool_limits

from ...substructures.files.force_records import ForceRecord
from ..inference import Chain
from ..twin.evidence import Evidence, Record
from ..twin.fitting import Fit
from ..twin.posterior import sample
from .choosing import LawChoice, best_fit
from .preparing import condensed, first_held_out, prepared
from .result import Calibration, Check

_DRAWS = (600, 3000, 15_000)  # of each chain, until they agree
_log = logging.getLogger(__name__)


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
    return best_fit(Evidence([condensed(record)]), law, rng)


def _checked(record: Record, law: LawChoice, rng: np.random.Generator) -> Check | None:
    """The cycles left out take no part, not even in choosing the law or scaling its priors."""
    first = first_held_out(record)
    if first is None or not np.ptp(record.force[:first]):
        return None
    fit = _fitted(record.rows(slice(first)), law, rng)
    return Check(first, fit.model.laws(fit.point))


def _sampled(fit: Fit, rng: np.random.Generator) -> Chain:
    chain = sample(fit, 1, _DRAWS[0], None, rng)
    for draws in _DRAWS[1:]:
        if chain.problem:
            _log.info("Sampling %d draws a chain, since %s.", draws, chain.problem)
            chain = sample(fit, 1, draws, chain.last - fit.point, rng)
    return chain
