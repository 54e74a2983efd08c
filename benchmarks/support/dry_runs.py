"""Emulated campaigns in a real folder, one test at a time."""

import os
from collections.abc import Iterator
from pathlib import Path

from hybridlab.controller.campaign import Campaign
from hybridlab.controller.simulation import emulate
from hybridlab.controller.study import Study, load_study


def reference_case(name: str) -> Study:
    return load_study(Path(os.environ["HYBRIDLAB_TEST_DATA"], "cases", f"{name}.toml"))


def told_tests(campaign: Campaign) -> Iterator[int]:
    """Gives each test's number once its result is stored, and before it is learnt."""
    while test := campaign.ask():
        campaign.tell(test.number, emulate(campaign.study, test.parameters))
        yield test.number
