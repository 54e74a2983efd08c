"""Whole tests at other laboratories, over MQTT. docs/remote.md describes the protocol."""

from .board import posting_states
from .naming import load_station, names_site
from .serving import emulated_sites, open_site
from .station import RemoteStation, SiteState

__all__ = [
    "RemoteStation",
    "SiteState",
    "emulated_sites",
    "load_station",
    "names_site",
    "open_site",
    "posting_states",
]
