"""The report's sections, in its order. Each is a function of the campaign, and is left out if it is empty."""

from . import (
    accuracy,
    answer,
    distributions,
    posterior,
    reproduction,
    sensitivity,
    sites,
    surface,
    tests,
    twin,
)

SECTIONS = (
    answer.answer,
    distributions.distributions,
    sensitivity.sensitivity,
    surface.surface,
    tests.untested,
    accuracy.accuracy,
    posterior.posterior,
    twin.twin,
    sites.sites,
    tests.tests,
    reproduction.reproduction,
)
