"""A rig file that names a site, and no specimens."""

import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, model_validator

from ...substructures.files.text import read_text
from ..rig.mqtt import BrokerKeys
from ..study.fields import Interval, Misplaced, Section
from ..study.loading import LARGEST_FILE, load_file
from .messages import check_name
from .station import TIMEOUT, RemoteStation

if TYPE_CHECKING:
    from ..study import Study


class SiteKeys(BrokerKeys):
    name: Annotated[str, AfterValidator(check_name)]
    """As given to `hybridlab site --name`."""
    timeout: Interval = TIMEOUT
    """The silence after which the site counts as lost."""
    emulated: bool | None = None
    """If stated, the site must say the same of itself."""


class SiteRig(Section):
    site: SiteKeys

    @model_validator(mode="before")
    @classmethod
    def _overrides_nothing(cls, table: dict[str, Any]) -> Any:
        for key in table:
            if key.lower() != "site":
                raise Misplaced(
                    key, "nothing may stand beside [site]; this belongs in the site's own rig file"
                )
        return table


def names_site(path: str | Path) -> bool:
    """Whether a rig file has a `[site]` table."""
    try:
        return "site" in map(str.lower, tomllib.loads(read_text(path, "rig file", LARGEST_FILE)))
    except tomllib.TOMLDecodeError, RecursionError:
        return False


def load_station(path: str | Path, study: Study) -> RemoteStation:
    """The station for the site that a rig file names. Nothing is connected until it is opened."""
    keys = load_file(SiteRig, path).site
    return RemoteStation(keys.name, keys.build_broker(), study, timeout=keys.timeout, emulated=keys.emulated)
