"""A law of the user's own, whose faults are told as theirs."""

import pkgutil
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...substructures.errors import InputError


class OwnLaw:
    """An instance of the class that `"module:Class"` names."""

    def __init__(self, name: str, options: Mapping[str, Any]) -> None:
        self._name = name
        try:
            factory = pkgutil.resolve_name(name)
        except (ModuleNotFoundError, AttributeError, ValueError) as error:
            remedy = "install its module, or put it beside the file that names it"
            raise InputError(f"cannot import '{name}' ({error}); {remedy}") from None
        except Exception as error:
            raise InputError(f"cannot import '{name}': {_described(error)}") from error
        try:
            self._law = factory(**options)
        except Exception as error:
            raise InputError(f"cannot construct '{name}': {_described(error)}; check its options") from error
        if not callable(getattr(self._law, "force", None)):
            raise InputError(f"'{name}' is not a law; give it a method force(displacement, velocity)")

    def force(self, displacement: float, velocity: float) -> float:
        try:
            force = self._law.force(displacement, velocity)
        except Exception as error:
            raise InputError(f"'{self._name}' failed at {displacement:.4g} m: {_described(error)}") from error
        try:
            return float(force)
        except TypeError, ValueError:
            raise InputError(f"force() of '{self._name}' must return one number, not {force!r:.40}") from None


def _described(error: Exception) -> str:
    last = traceback.extract_tb(error.__traceback__)[-1]
    theirs = last.filename != __file__ and not last.filename.startswith("<")
    place = f" ({Path(last.filename).name}, line {last.lineno})" if theirs else ""
    return f"{type(error).__name__}: {error}{place}"
