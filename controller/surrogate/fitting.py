"""Fitting one process: the data choose the kernel, the nugget and the trend."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.blas import dtrsm  # pyright: ignore[reportAttributeAccessIssue]

from .arrays import Floats, Integers
from .expansion import sparse_expansion
from .kernels import GAUSSIAN, KERNELS, MATERN32, MATERN52, cross_correlation, polynomial_columns
from .likelihood import Likelihood, Trial
from .marginals import MAX_DEGREE, bounding_box, legendre_recurrence
from .process import Process
from .regression import choice_cost, useful_columns
from .search import cross_validated, fast_search, thorough_search

MAX_POINTS = 4_000
_MAX_TERMS = 120
_ANGLE_PRICE = 1.5


@dataclass(frozen=True)
class Settings:
    kernel: str = "auto"
    nugget: float | str = "auto"
    search: str = "fast"
    seed: int = 0
    polynomial: str = "never"
    degree: int = 12
    q: float = 0.75

    def __post_init__(self) -> None:
        for name, allowed in [
            ("kernel", ("auto", *KERNELS)),
            ("search", ("fast", "thorough")),
            ("polynomial", ("auto", "always", "never")),
        ]:
            if getattr(self, name) not in allowed:
                raise ValueError(f"{name} is {getattr(self, name)!r}; choose from {', '.join(allowed)}")
        if self.nugget != "auto" and (isinstance(self.nugget, str) or not 0.0 <= self.nugget < np.inf):
            raise ValueError(f"nugget is {self.nugget!r}; give 'auto' or a number that is not negative")
        check_truncation(self.degree, self.q)


def check_truncation(degree: int, q: float) -> None:
    if degree not in range(1, MAX_DEGREE + 1):
        raise ValueError(f"degree is {degree!r}; give a whole number from 1 to {MAX_DEGREE}")
    if not 0.0 < q <= 1.0:
        raise ValueError(f"q is {q!r}; it must be above 0 and at most 1")


@dataclass(frozen=True, eq=False)
class Data:
    """One output's training data. `noise` holds standard deviations, and `trend` the caller's columns."""

    points: Floats
    values: Floats
    noise: Floats | None = None
    trend: Floats | None = None

    def subset(self, rows: np.ndarray) -> Data:
        noise, trend = (None if array is None else array[rows] for array in (self.noise, self.trend))
        return Data(self.points[rows], self.values[rows], noise, trend)


@dataclass(frozen=True, eq=False)
class _Form:
    """The discrete choices of a model. `price` is what making them from the data costs in log evidence."""

    kernel: int
    axes: Floats
    terms: Integers
    kept: Integers
    price: float = 0.0


@dataclass(frozen=True, eq=False)
class _Candidate:
    form: _Form
    likelihood: Likelihood
    trial: Trial
    cost: float


def fit_process(data: Data, settings: Settings, recurrence: Floats | None = None) -> Process:
    """`recurrence` gives the trend's polynomials; by default Legendre's, on the box around the points."""
    if len(data.values) > MAX_POINTS:
        raise ValueError(
            f"{len(data.values):,} points are too many for one element (the limit is {MAX_POINTS:,}); "
            "use MultiElementPCK, which splits them"
        )
    return _Fitter(data, settings, recurrence).process()


def refit_process(process: Process, data: Data, settings: Settings) -> Process:
    """Fit other data with the kernel, axes and trend of `process`, starting from its hyperparameters."""
    return _Fitter(data, settings, process.recurrence).process_like(process)


class _Fitter:
    """Works on the unit cube, with the values and the caller's columns standardised."""

    def __init__(self, data: Data, settings: Settings, recurrence: Floats | None) -> None:
        self.points, self.settings = data.points, settings
        self.count, self.inputs = data.points.shape
        self.low, high = bounding_box(data.points)
        self.span = high - self.low
        self.unit = ((data.points - self.low) / self.span).T
        self.recurrence = legendre_recurrence(self.low, high) if recurrence is None else recurrence
        self.centre, self.spread = data.values.mean(), float(np.ptp(data.values))
        self.noise = None
        if data.noise is not None and data.noise.any():
            self.spread = max(self.spread, data.noise.min())
            self.noise = (data.noise / (self.spread or 1.0)) ** 2
        self.values = (data.values - self.centre) / (self.spread or 1.0)
        self.trend = np.empty((self.count, 0)) if data.trend is None else data.trend
        self.trend_centres = self.trend.sum(axis=0) / self.count

    def process(self) -> Process:
        automatic = self.settings.kernel == "auto"
        kernel = MATERN52 if automatic else KERNELS.index(self.settings.kernel)
        plain = _Form(
            kernel, np.eye(self.inputs), np.zeros((1, self.inputs), np.int64), np.zeros(0, np.int64)
        )
        best = self._fit(plain)
        if self.spread == 0.0:
            return self._finish(best)
        if self.trend.shape[1]:
            best = self._with_columns(best)
        if automatic:
            best = self._with_turned_axes(self._with_kernel(best))
        if self.settings.polynomial != "never":
            best = self._with_polynomial(best)
        if self.settings.search == "thorough":
            likeliest = thorough_search(best.likelihood, best.trial, self.settings.seed)
            best = replace(best, trial=cross_validated(best.likelihood, likeliest))
        return self._finish(best)

    def process_like(self, model: Process) -> Process:
        axes = model.projection * self.span
        lengths = np.linalg.norm(axes, axis=1)
        start = 2.0 * np.log(lengths)
        if self.noise is not None:
            start = np.append(start, np.log(self.spread**2 / (model.variance or self.spread**2)))
        elif self.settings.nugget == "auto":
            start = np.append(start, np.log(model.diagonal[0]))
        form = _Form(model.kernel, axes / lengths[:, None], model.terms, model.kept)
        return self._finish(self._fit(form, start))

    def _regressors(self, form: _Form) -> Floats:
        polynomials = polynomial_columns(self.points, self.recurrence, form.terms).T
        if not len(form.kept):
            return polynomials
        return np.hstack([polynomials, (self.trend - self.trend_centres)[:, form.kept]])

    def _fit(self, form: _Form, start: Floats | None = None) -> _Candidate:
        nugget = None if isinstance(self.settings.nugget, str) else self.settings.nugget
        columns = np.column_stack([self._regressors(form), self.values])
        likelihood = Likelihood(form.kernel, form.axes @ self.unit, columns, nugget, self.noise)
        trial = fast_search(likelihood, start)
        price = form.price
        if len(form.kept):
            price += float(choice_cost(self.trend.shape[1], len(form.kept)))
        return _Candidate(form, likelihood, trial, likelihood.evidence_cost(trial) + price)

    def _with_kernel(self, best: _Candidate) -> _Candidate:
        smooth = self._fit(replace(best.form, kernel=GAUSSIAN))
        if smooth.cost < best.cost:
            return smooth
        return _better(best, self._fit(replace(best.form, kernel=MATERN32), best.trial.parameters))

    def _with_turned_axes(self, best: _Candidate) -> _Candidate:
        """Length scales along the principal axes of the fitted slopes, which suits a slanting ridge."""
        angles = self.inputs * (self.inputs - 1) // 2
        if not 0 < angles <= (self.count - 8) / 4:
            return best
        sites, weights = best.trial.sites, best.trial.weights()
        correlations, slopes = np.empty((self.count, self.count)), np.empty_like(sites)
        for axis, step in enumerate(0.01 * np.eye(self.inputs)):
            cross_correlation(best.form.kernel, np.ascontiguousarray(sites.T + step), sites, correlations)
            slopes[axis] = correlations @ weights
            cross_correlation(best.form.kernel, np.ascontiguousarray(sites.T - step), sites, correlations)
            slopes[axis] -= correlations @ weights
        start = best.trial.parameters.copy()
        axes = np.linalg.eigh(np.cov(slopes))[1].T * np.exp(0.5 * start[: self.inputs])
        lengths = np.linalg.norm(axes, axis=1)
        start[: self.inputs] = 2.0 * np.log(lengths)
        form = replace(best.form, axes=axes / lengths[:, None], price=best.form.price + _ANGLE_PRICE * angles)
        return _better(best, self._fit(form, start))

    def _with_columns(self, plain: _Candidate) -> _Candidate:
        """Select as if the residuals were independent, then again under each fitted correlation."""
        best, tried = plain, {()}
        table = np.column_stack([np.ones(self.count), self.trend - self.trend_centres, self.values])
        most = min(self.count - 3, self.count // 2)
        factor = None
        for _ in range(4):
            whitened = table if factor is None else dtrsm(1.0, factor, table, 0, 1)
            kept = useful_columns(whitened[:, :1], whitened[:, 1:-1], whitened[:, -1], most)
            if tuple(kept) not in tried:
                tried.add(tuple(kept))
                best = _better(best, self._fit(replace(plain.form, kept=kept)))
            if factor is best.trial.factor:
                break
            factor = best.trial.factor
        return best

    def _with_polynomial(self, best: _Candidate) -> _Candidate:
        settings, form = self.settings, best.form
        columns = self._regressors(form)
        rest = self.values - columns @ np.linalg.lstsq(columns, self.values)[0]
        most = min((self.count - 2) // 2 - len(form.kept), _MAX_TERMS)
        found = sparse_expansion(self.points, rest, self.recurrence, settings.degree, settings.q, most)
        price = form.price + float(choice_cost(found.candidates, len(found.terms) - 1))
        form = replace(form, terms=found.terms, price=price)
        if len(found.terms) == 1 or (len(form.kept) and not _independent(self._regressors(form))):
            return best
        candidate = self._fit(form, best.trial.parameters)
        return candidate if settings.polynomial == "always" else _better(best, candidate)

    def _finish(self, best: _Candidate) -> Process:
        form, trial, size = best.form, best.trial, best.likelihood.columns.shape[1] - 1
        standardised = dtrsm(1.0, trial.triangle[:size, :size], trial.triangle[:size, size:])[:, 0]
        coefficients = self.spread * standardised
        coefficients[0] += self.centre
        return Process(
            kernel=form.kernel,
            origin=self.low,
            projection=np.exp(0.5 * trial.parameters[: len(form.axes), None]) * form.axes / self.span,
            sites=trial.sites,
            weights=self.spread * trial.weights(),
            recurrence=self.recurrence,
            terms=form.terms,
            coefficients=coefficients,
            kept=form.kept,
            kept_centres=self.trend_centres[form.kept],
            regressors=best.likelihood.columns[:, :-1],
            diagonal=trial.diagonal,
            variance=float(trial.variance * self.spread**2),
        )


def _better(first: _Candidate, second: _Candidate) -> _Candidate:
    return second if second.cost < first.cost else first


def _independent(columns: Floats) -> bool:
    pivots = np.linalg.qr(columns / np.linalg.norm(columns, axis=0)).R.diagonal()
    return bool(np.abs(pivots).min() > 1e-7)
