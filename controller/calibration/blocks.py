"""A calibrated law as the text of a study."""

import json
import math
from collections.abc import Iterator, Sequence
from typing import Any

from ...emulators.compiling import Array
from ...substructures.files import readable_unit
from ..study.distributions import WITH_UNIT, Distribution
from ..study.fields import as_list
from ..study.laws import LawSpec
from ..twin.model import Model, Table

# The next specimen is not this one, so each prior allows for this share of the value as well.
SPECIMEN_SCATTER = 0.2


def widened(model: Model, best: Array, spread: Array) -> list[Table]:
    """The model's tables with each prior centred on the `best` point. `spread` is the posterior's sd."""
    found = iter(zip(*(model.values(best + sign * spread).tolist() for sign in (-1, 0, 1)), strict=True))

    def replaced(value: Any) -> Any:
        if isinstance(value, list):
            return [replaced(each) for each in value]
        return _prior(value, *next(found)) if isinstance(value, dict) else value

    return [{key: replaced(value) for key, value in table.items()} for table in model.tables]


def _prior(old: Table, below: float, best: float, above: float) -> Table:
    if old["distribution"].startswith("log"):
        log_sd = math.hypot(math.log(above / below) / 2, SPECIMEN_SCATTER)
        return {"distribution": "lognormal", "median": best, "log_sd": log_sd}
    ends = {end: old[end] for end in ("low", "high") if end in old}
    sd = math.hypot(above - best, SPECIMEN_SCATTER * best)
    return {"distribution": "normal", "mean": best, "sd": sd} | ends


def units(tables: Sequence[Table]) -> Iterator[str]:
    """The SI unit of each prior, in the model's order."""
    for table in tables:
        for key, value in table.items():
            yield from (_unit(table, key) for each in as_list(value) if isinstance(each, dict))


def _unit(table: Table, key: str) -> str:
    """A study states a prior's unit once it has read it. A plain number stays bare, which means SI."""
    read = getattr(LawSpec.model_validate(table), key)
    return next((each.unit for each in as_list(read) if isinstance(each, Distribution)), "")


def display_unit(unit: str, value: float) -> tuple[str, float]:
    """As `readable_unit`, but a damper's stays per m/s: with an exponent, no other speed would be right."""
    if unit != "N*s/m":
        return readable_unit(unit, value)
    force, factor = readable_unit("N", value)
    return f"{force}*s/m", factor


def block(key: str, tables: Sequence[Table], priors: Sequence[Table], unitless: bool) -> str:
    """One law as a line for each key; several as a list, since a TOML table within a list takes one line."""
    laws = [
        {name: _toml(value, "" if unitless else _unit(prior, name)) for name, value in table.items()}
        for table, prior in zip(tables, priors, strict=True)
    ]
    if len(laws) == 1:
        return "\n".join(f"{key}.{name} = {text}" for name, text in laws[0].items())
    return "\n".join([f"{key} = [", *(f"  {_inline(law)}," for law in laws), "]"])


def _toml(value: Any, unit: str, typical: float | None = None) -> str:
    if isinstance(value, list):
        return f"[{', '.join(_toml(each, unit) for each in value)}]"
    if isinstance(value, dict):
        centre = value.get("median", value.get("mean"))
        return _inline(
            {key: _toml(each, unit if key in WITH_UNIT else "", centre) for key, each in value.items()}
        )
    if isinstance(value, str):
        return json.dumps(value)
    if not unit:
        return f"{value:.4g}"
    name, factor = display_unit(unit, value if typical is None else typical)
    return f'"{value / factor:.4g} {name}"'


def _inline(texts: dict[str, str]) -> str:
    return "{ " + ", ".join(f"{key} = {text}" for key, text in texts.items()) + " }"
