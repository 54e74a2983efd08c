"""Reads a TOML file into a model, and turns any fault into one plain message."""

import tomllib
import unicodedata
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError, ValidationInfo
from pydantic_core import ErrorDetails

from ...substructures.errors import InputError
from ...substructures.files.text import MEGABYTE, quoted, read_text
from .fields import Misplaced

LARGEST_FILE = 8 * MEGABYTE


def load_file[Model: BaseModel](model: type[Model], path: str | Path, **context: Any) -> Model:
    path = Path(path)
    text = read_text(path, f"{model.__name__.lower()} file", LARGEST_FILE)
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}. {_toml_hint(error)}") from None
    except RecursionError:
        raise InputError(f"{path}: not valid TOML: its lists or tables are nested too deeply") from None
    return validate(model, table, str(path), folder=path.parent, **context)


def _toml_hint(error: tomllib.TOMLDecodeError) -> str:
    usual = 'Text, a number with a unit too, needs quotes: "5 mm"; a path takes forward slashes'
    line = error.doc.split("\n")[error.lineno - 1]
    if error.pos == len(error.doc) or "password" in line.lower():
        return usual
    if not (character := line[error.colno - 1 : error.colno]).isascii():
        return f"Retype the {unicodedata.name(character, 'character').lower()} in {quoted(line)}"
    return f"The line is {quoted(line)}. {usual}"


def validate[Model: BaseModel](model: type[Model], table: Any, source: str, **context: Any) -> Model:
    """Without a `folder` in the context, the table may name no file."""
    try:
        return model.model_validate(table, context=context)
    except ValidationError as error:
        raise InputError(f"{source}: {_explain(error.errors()[0])}") from None


def locate(name: str, info: ValidationInfo) -> Path:
    """A path as seen from the file that names it."""
    folder = (info.context or {}).get("folder")
    if folder is None:
        raise Misplaced("file", "this study must hold its data, and may not name a file")
    path = folder / Path(name).expanduser()
    if not path.is_file():
        raise Misplaced(
            "file", f"there is no file {path}; paths start from the folder of the file that names them"
        )
    return path


def _explain(fault: ErrorDetails) -> str:
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])
    cause = fault.get("ctx", {}).get("error")
    if isinstance(cause, Misplaced):
        key += f".{cause.key}"
    if cause is not None:
        message = str(cause)
    elif fault["type"] == "missing":
        message = "this key is required; add it"
    elif fault["type"] in ("model_type", "dict_type"):
        message = f"expected a table, {{ key = value }}, not {fault['input']!r:.60}"
    else:
        message = f"{fault['msg'][0].lower()}{fault['msg'][1:]}, not {fault['input']!r:.60}"
    return f"{key.lstrip('.')}: {message}" if key else message
