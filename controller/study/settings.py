"""How a study is integrated and how its campaign is run."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ...substructures.integrators import INTEGRATORS, Weights
from .fields import BELOW_ONE, Interval, Misplaced, Section, quantity

MOST_TESTS = 5000


class Integration(Section):
    dt: Interval = 0.001
    """The time step."""
    method: Literal["kr-alpha", "mkr-alpha", "chen-ricles", "alpha-os", "central-difference"] = "kr-alpha"
    spectral_radius: Annotated[float, Field(ge=0, le=1)] = 0.8
    """For the three alpha methods: 1 adds no numerical damping, and less damps modes that the step cannot follow."""

    @model_validator(mode="after")
    def _possible(self) -> Self:
        try:
            INTEGRATORS[self.method](self.spectral_radius)
        except ValueError as error:
            raise Misplaced("spectral_radius", str(error)) from None
        return self

    @property
    def weights(self) -> Weights:
        return INTEGRATORS[self.method](self.spectral_radius)


class CampaignSettings(Section):
    tests: Annotated[int, Field(ge=0, le=MOST_TESTS)] = 30
    """How many tests in all."""
    seed: Annotated[int, Field(ge=0)] = 1
    sampler: Literal["cvv-dep", "cv-v", "cvv-ep", "mipt", "sobol"] = "cvv-dep"
    """How each next test is picked."""
    starters: Annotated[int, Field(ge=2)] = 5
    """How many Latin-hypercube tests come first."""
    surrogate: Literal["auto", "pck", "kriging"] = "auto"
    """`"auto"` takes up multi-element PCK where it predicts better. `"kriging"` is ordinary Gaussian Kriging."""
    target_error: Annotated[float, quantity("", "positive")] | None = None
    """Stop early once every response's RMS error is below this share of its range."""
    validation: Annotated[int, Field(ge=0)] = 0
    """How many of the tests are drawn at random at the end, and used only to measure the error."""
    shakedown: Annotated[float, quantity("", "not negative"), Field(lt=1)] = 0.25
    """The amplitude of a physical campaign's first, uncounted run. 0 leaves it out."""

    @model_validator(mode="after")
    def _plausible(self) -> Self:
        if self.target_error is not None and self.target_error >= 1:
            raise Misplaced("target_error", BELOW_ONE)
        return self
