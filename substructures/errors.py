"""The error that users see as one plain message."""


class InputError(ValueError):
    """Something that the user supplied cannot be used. The message names the cause and the remedy."""
