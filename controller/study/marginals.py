"""A distribution's table as a `scipy.stats` distribution."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import stats

if TYPE_CHECKING:
    from .distributions import Distribution


class _TruncatedLognormal(stats.rv_continuous):
    """Its support, `a` to `b`, is the truncation."""

    def _parent(self, log_mean: Any, log_sd: Any) -> tuple[Any, Any, Any]:
        parent = stats.lognorm(log_sd, scale=np.exp(log_mean))
        below = parent.cdf(self.a)
        return parent, below, parent.cdf(self.b) - below

    def _argcheck(self, *shapes: Any) -> Any:
        return shapes[1] > 0

    def _pdf(self, x: Any, *shapes: Any) -> Any:
        parent, _, mass = self._parent(*shapes)
        return parent.pdf(x) / mass

    def _cdf(self, x: Any, *shapes: Any) -> Any:
        parent, below, mass = self._parent(*shapes)
        return (parent.cdf(x) - below) / mass

    def _ppf(self, q: Any, *shapes: Any) -> Any:
        parent, below, mass = self._parent(*shapes)
        return parent.ppf(below + q * mass)


def marginal(table: Distribution) -> Any:
    low = -math.inf if table.low is None else table.low
    high = math.inf if table.high is None else table.high
    if table.distribution == "uniform":
        return stats.uniform(low, high - low)
    if table.distribution == "log-uniform":
        return stats.loguniform(low, high)
    centre, spread = table.normal_form
    if table.low is None and table.high is None:
        normal = table.distribution == "normal"
        return stats.norm(centre, spread) if normal else stats.lognorm(spread, scale=math.exp(centre))
    if table.distribution == "normal":
        return stats.truncnorm((low - centre) / spread, (high - centre) / spread, centre, spread)
    return _TruncatedLognormal(a=max(low, 0.0), b=high, shapes="log_mean, log_sd")(centre, spread)
