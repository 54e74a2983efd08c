"""The posterior of a model's inputs, given observations of its outputs."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .chain import Chain
from .sampler import dram

Prediction = np.ndarray | tuple[np.ndarray, np.ndarray]


class _Effort(NamedTuple):
    search: int
    chains: int
    warm_up: int
    draws: int


_EFFORTS = {
    "quick": _Effort(search=500, chains=16, warm_up=24, draws=200),
    "full": _Effort(search=4000, chains=32, warm_up=300, draws=1250),
    "thorough": _Effort(search=8000, chains=32, warm_up=2000, draws=10_000),
}
_NOISE_RANGE = (1e-6, 10.0)  # of an unknown noise, relative to the largest observation


def infer_inputs(
    predict: Callable[[np.ndarray], Prediction],
    distributions: Sequence[Any],
    observed: ArrayLike,
    noise_sd: ArrayLike | None = None,
    *,
    noise_groups: Sequence[str] | None = None,
    effort: Literal["quick", "full", "thorough"] = "full",
    seed: int | Sequence[int] | np.random.SeedSequence | np.random.Generator | None = 1,
    names: Sequence[str] | None = None,
) -> Chain:
    """Sample the inputs that explain `observed`, under independent Gaussian errors.

    Args:
        predict: Maps (points, inputs) to a mean, or to (mean, sd), each (points, outputs). That variance is
            added to the noise variance.
        distributions: The prior of each input, from `scipy.stats`.
        observed: (outputs,)
        noise_sd: One number, or one for each output. Where it is None or NaN it is inferred, and the chain
            gains a last dimension named `noise_sd`.
        noise_groups: A label for each output. Each label has its own unknown noise, `noise_sd[label]`.
        effort: "quick" for a running update, "full" for a result, "thorough" for a hard posterior.
        names: Of the inputs.
    """
    if effort not in _EFFORTS:
        raise ValueError(f"effort is {effort!r}; choose from {', '.join(_EFFORTS)}")
    likelihood = _Likelihood(predict, len(distributions), observed, noise_sd, noise_groups)
    names = [f"x{index}" for index in range(len(distributions))] if names is None else names
    chain = dram(
        likelihood,
        seed=seed,
        priors=[*distributions, *likelihood.log_noise_priors()],
        vectorized=True,
        names=[*names, *likelihood.unknown],
        **_EFFORTS[effort]._asdict(),
    )
    log_noise = chain.samples[:, :, len(distributions) :]
    np.exp(log_noise, out=log_noise)
    return chain


class _Likelihood:
    """Of points that hold the inputs, then the logarithm of each unknown noise."""

    def __init__(
        self,
        predict: Callable[[np.ndarray], Prediction],
        inputs: int,
        observed: ArrayLike,
        noise_sd: ArrayLike | None,
        groups: Sequence[str] | None,
    ) -> None:
        self._predict, self._inputs = predict, inputs
        self._observed = np.array(observed, dtype=float, ndmin=1)
        if self._observed.ndim > 1 or not self._observed.size or not np.isfinite(self._observed).all():
            raise ValueError("observed must be a list of finite numbers, one for each output")
        noise = _read_noise(noise_sd, len(self._observed))
        if groups is not None and len(groups) != len(noise):
            raise ValueError(f"noise_groups has {len(groups)} labels for {len(noise)} observations")
        labels = np.array(["noise_sd"] * len(noise) if groups is None else [f"noise_sd[{g}]" for g in groups])
        self.unknown: list[str] = list(dict.fromkeys(labels[np.isnan(noise)].tolist()))
        members = [np.isnan(noise) & (labels == label) for label in self.unknown]
        self._members = np.array(members, dtype=float).reshape(-1, len(noise))
        self._known_variance = np.nan_to_num(noise) ** 2

    def log_noise_priors(self) -> list[Any]:
        from scipy.stats import uniform

        low, high = np.log(_NOISE_RANGE)
        sizes = np.abs(self._members * self._observed).max(axis=1)
        return [uniform(low + np.log(size or 1.0), high - low) for size in sizes]

    def __call__(self, points: np.ndarray) -> np.ndarray:
        prediction = self._predict(np.ascontiguousarray(points[:, : self._inputs]))
        mean, sd = prediction if isinstance(prediction, tuple) else (prediction, None)
        variance = self._known_variance
        if self.unknown:
            variance = variance + np.exp(2 * points[:, self._inputs :]) @ self._members
        if sd is not None:
            variance = variance + self._by_output(sd, len(points)) ** 2
        misfit = (self._by_output(mean, len(points)) - self._observed) ** 2 / variance
        return -0.5 * (misfit + np.log(variance)).sum(axis=1)

    def _by_output(self, values: ArrayLike, points: int) -> np.ndarray:
        array, wanted = np.asarray(values, dtype=float), (points, len(self._observed))
        if array.shape == (points,):
            array = array[:, None]
        if array.shape != wanted:
            raise ValueError(f"predict gave shape {array.shape}; it must be (points, observations), {wanted}")
        return array


def _read_noise(noise_sd: ArrayLike | None, outputs: int) -> np.ndarray:
    noise = np.array(noise_sd, dtype=float, ndmin=1)  # None reads as NaN
    if noise.shape not in ((1,), (outputs,)):
        raise ValueError(f"noise_sd has shape {noise.shape}; give one number, or {outputs}")
    if (noise <= 0).any() or np.isinf(noise).any():
        raise ValueError("noise_sd must be positive and finite; leave it out to have it inferred")
    return np.broadcast_to(noise, outputs)
