"""How a run of an OpenSees model can go wrong."""

from ...substructures.errors import InputError


class ModelFailed(InputError):
    """The model crashed, hung, or asked for something that cannot be done."""


class Unfinished(ModelFailed):
    """The model ended in good order but without a result, as when it does not converge."""


class Disconnected(Exception):
    """The model has closed its connection, or said that it will."""


class Silent(Exception):
    """The model has sent nothing for too long. The text says for how long."""
