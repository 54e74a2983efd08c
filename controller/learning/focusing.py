"""Now and then, a test where the posterior needs the surrogate most.

A sampler that lowers the error everywhere may leave it above the observations' noise just where the
posterior lies, and separate modes then get the wrong weights.
"""

import numpy as np

from ...emulators.compiling import Array
from ..study import Study
from .estimates import Coverage
from .predictor import Predictor

_FIRST, _EVERY = 20, 5
_CANDIDATES = 4096
# The surrogate's variance, as a share of the noise variance, below which the posterior does not feel it.
_NEGLIGIBLE = 0.1


def focused_point(
    study: Study, predictor: Predictor | None, tested: Array, avoided: Array, rng: np.random.Generator
) -> Array | None:
    """The next test if it is the posterior's turn, and otherwise None. `avoided` tests are stopped or pending."""
    observed = {name: each for name, each in study.observations.items() if each.times is None and each.sd}
    count, settings = len(tested) + len(avoided), study.campaign
    default = settings.sampler == "cvv-dep" and settings.surrogate != "kriging"
    if predictor is None or not (observed and default) or count < _FIRST or count % _EVERY:
        return None
    candidates = study.inputs.draw(_CANDIDATES, rng)
    values, noise = np.array([[each.value, each.sd] for each in observed.values()]).T
    mean, sd = predictor.predict(candidates, list(observed))
    doubt = (sd / noise) ** 2
    misfit = (((mean - values) / noise) ** 2 / (1 + doubt) + np.log1p(doubt)).sum(axis=1)
    weights = np.exp(-0.5 * (misfit - misfit.min()))
    needs = weights * doubt.mean(axis=1) * ~Coverage(study, tested, avoided).in_stopped_cells(candidates)
    return candidates[needs.argmax()] if needs.sum() > _NEGLIGIBLE * weights.sum() else None
