"""A calibrated law, and how far to trust it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...emulators.compiling import Array
from ...emulators.laws import Law, LawSet
from ..inference import Chain
from ..twin.evidence import Record
from ..twin.fitting import Fit
from ..twin.model import Table
from ..twin.posterior import summary
from . import blocks
from .preparing import starts_at_rest

LARGEST_ERROR = 0.1
"""A law whose RMS error is a larger share of the peak force does not fit."""
_BAND_DRAWS = 200
_NINETY_PERCENT = 1.645  # standard deviations


class Check(NamedTuple):
    """The laws that a fit to the samples before `first` gave."""

    first: int
    laws: list[Law]


class Band(NamedTuple):
    """At the points that were fitted: the best law's force, and where nine measurements in ten should lie."""

    displacement: Array
    measured: Array
    fitted: Array
    low: Array
    high: Array


@dataclass(frozen=True, eq=False)
class Calibration:
    """Numbers are SI or, if `unitless`, in the record's own units."""

    record: Record = field(repr=False)
    unitless: bool
    fit: Fit = field(repr=False)
    chain: Chain
    """Each parameter scaled to run from 0 to 1; `draws` has them in their units."""
    check: Check | None = field(repr=False)

    @property
    def laws(self) -> list[Law]:
        """The best fit, as laws in parallel."""
        return self.fit.model.laws(self.fit.point)

    @property
    def name(self) -> str:
        return _name(self.laws)

    @cached_property
    def parameters(self) -> dict[str, dict[str, Any]]:
        """By name, `best` and `unit`; if the chains converged, also the posterior with its 90% interval."""
        units = blocks.units(self.fit.model.tables)
        found = summary(self.fit, self.chain)
        hidden = () if self.chain.converged else ("mean", "sd", "low", "high")
        return {
            name: {key: each for key, each in figures.items() if key not in hidden}
            | {"unit": "" if self.unitless else unit}
            for (name, figures), unit in zip(found.items(), units, strict=True)
        }

    @property
    def draws(self) -> Array:
        """(draws, parameters)"""
        return self.fit.model.values(self.chain.pooled)

    @cached_property
    def force(self) -> Array:
        """The best fit's, at every sample."""
        return self._replayed(self.laws)

    @cached_property
    def held_out_force(self) -> Array | None:
        """The last samples' force, as predicted by a fit that never saw them."""
        return self._replayed(self.check.laws)[self.check.first :] if self.check else None

    @property
    def error(self) -> float:
        """RMS, as a share of the peak force."""
        return self._error(self.force)

    @property
    def held_out_error(self) -> float | None:
        return None if self.held_out_force is None else self._error(self.held_out_force)

    @property
    def fits(self) -> bool:
        return max(self.error, self.held_out_error or 0.0) < LARGEST_ERROR

    @cached_property
    def band(self) -> Band:
        evidence, points = self.fit.evidence, self.chain.samples.reshape(-1, len(self.fit.model))
        variance = np.full(len(evidence.measured), np.mean(self.fit.residuals**2))
        if self.chain.converged:
            drawn = points[np.linspace(0, len(points) - 1, _BAND_DRAWS).astype(int)]
            variance += evidence.forces(self.fit.model.laws(drawn), len(drawn)).var(axis=1)
        fitted, reach = evidence.measured + self.fit.residuals, _NINETY_PERCENT * np.sqrt(variance)
        forces = np.array([evidence.measured, fitted, fitted - reach, fitted + reach]) * evidence.peak
        return Band(evidence.whole.displacement[:, 0], *forces)

    @property
    def warnings(self) -> list[str]:
        found = []
        if self.error >= LARGEST_ERROR:
            found.append(
                f"This law does not fit: it misses the force by over {LARGEST_ERROR:.0%} of the peak. "
                "The force may depend on something other than the motion, or need another law."
            )
        elif self.check and not self.fits:
            found.append(
                f"A fit to the earlier cycles ({_name(self.check.laws)}) misses the last ones by over "
                f"{LARGEST_ERROR:.0%} of the peak. Do not trust the law beyond the motion of this record."
            )
        if self.chain.problem:
            found.append(
                f"No intervals are given, because the chains have not converged: {self.chain.problem}."
            )
        if pinned := self._pinned:
            found.append(
                f"The best fit lies at an end of the prior of {', '.join(pinned)}; --priors can widen it."
            )
        if not starts_at_rest(self.record):
            found.append(
                "The record does not start at rest, as the law does. If that is a sensor's offset, add --zero."
            )
        if self.unitless:
            found.append("The numbers are in the record's own units. A study would read them as SI.")
        return found

    @property
    def twin(self) -> list[Table]:
        """Priors for a campaign on a specimen of this kind."""
        fit = self.fit
        spread = self.chain.sd if self.chain.converged else np.sqrt(fit.covariance.diagonal())
        return blocks.widened(fit.model, fit.point, spread)

    @property
    def twin_block(self) -> str:
        """TOML, for a specimen's table in a study."""
        return blocks.block("twin", self.twin, self.fit.model.tables, self.unitless)

    @property
    def emulator_block(self) -> str:
        """Likewise, with the best fit as the specimen's stand-in."""
        tables = [{"law": law.name, **law.parameters} for law in self.laws]
        return blocks.block("emulator", tables, self.fit.model.tables, self.unitless)

    def to_dict(self) -> dict[str, Any]:
        names = ("parameters", "error", "held_out_error", "fits", "warnings", "unitless", "twin")
        return (
            {"law": self.name, "samples": len(self.force), "converged": self.chain.converged}
            | {name: getattr(self, name) for name in names}
            | {"twin_block": self.twin_block, "emulator_block": self.emulator_block}
        )

    def plot(self, path: str | Path, title: str = "Calibration") -> None:
        """Write an offline page with the measured and fitted loops."""
        from .page import write_calibration

        write_calibration(self, path, title)

    @property
    def _pinned(self) -> list[str]:
        """An end at zero is the law's own, and no wider prior would help."""
        model, point = self.fit.model, self.fit.point
        at_end = ((point <= 0) | (point >= 1)) & (model.values(point) != 0)
        return [name for name, pinned in zip(model.names, at_end, strict=True) if pinned]

    def _replayed(self, laws: Sequence[Law]) -> Array:
        return LawSet(laws).follow(self.record.displacement, self.record.velocity)[:, 0, 0]

    def _error(self, last_forces: Array) -> float:
        measured = self.record.force[:, 0]
        missed = last_forces - measured[-len(last_forces) :]
        return float(np.sqrt(np.mean(missed**2)) / np.abs(measured).max())


def _name(laws: Sequence[Law]) -> str:
    return " + ".join(law.name for law in laws)
