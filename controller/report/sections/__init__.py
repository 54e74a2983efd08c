"""The report's sections, in its order. Each is a function of the campaign, and is left out if it is empty."""

from .accuracy import accuracy
from .answer import answer
from .distributions import distributions
from .posterior import posterior
from .reproduction import reproduction
from .sensitivity import sensitivity
from .sites import sites
from .surface import surface
from .tests import tests, untested
from .twin import twin

SECTIONS = (
    answer,
    distributions,
    sensitivity,
    surface,
    untested,
    accuracy,
    posterior,
    twin,
    sites,
    tests,
    reproduction,
)
