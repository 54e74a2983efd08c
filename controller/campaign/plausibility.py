"""Catches the slips in results that people type or export: a wrong unit, sign, clock or file."""

from collections.abc import Mapping

import numpy as np

from ...substructures.errors import InputError
from ...substructures.files.force_records import ForceRecord
from ..results import History
from ..simulation import emulate
from ..study import Study
from .campaign import Campaign


def check_parameters(study: Study, parameters: Mapping[str, float]) -> None:
    for name, (low, high) in zip(study.parameters, study.inputs.bounds, strict=True):
        value = parameters.get(name, low)
        if abs(value) > 10 * max(abs(low), abs(high)) or (low > 0 and value < low / 10):
            raise InputError(
                f"{name} = {value:g} {study.units[name]} is far outside its range, {low:g} to {high:g}; "
                "a bare number is SI, so state its unit"
            )


def check_peaks(campaign: Campaign, point: Mapping[str, float], responses: Mapping[str, float]) -> None:
    """Against the tests so far, or else an emulated one."""
    study = campaign.study
    known = [each.responses for each in campaign.tests_to_learn()]
    if not known and not study.opensees and all(each.emulator for each in study.specimens.values()):
        known = [emulate(study, point).responses]
    for name, value in responses.items():
        if study.responses[name].peak and known:
            others = [each[name] for each in known]
            if max(others) > 0 and not min(others) / 100 <= value <= 100 * max(others):
                raise InputError(
                    f"{name} = {value:g} {study.units[name]} is over 100 times off the {np.median(others):.3g} "
                    "that is to be expected; a bare number is SI, so state its unit"
                )


def check_record(study: Study, record: ForceRecord) -> None:
    assert record.time is not None
    moved, duration = record.displacement, study.steps * study.dt
    if np.abs(moved[record.time > duration] - moved[-1]).max(initial=0.0) > 0.25 * np.ptp(moved):
        raise InputError(
            f"it lasts {record.time[-1]:g} s, but a test lasts {duration:g} s; give the structure's time, "
            "not the laboratory's"
        )
    work = np.trapezoid(record.force - record.force[0], moved)
    # Coupled channels may pass energy to each other.
    if study.channels == len(study.specimens) and work < -0.25 * np.ptp(record.force) * np.ptp(moved):
        raise InputError("the specimen gives out energy; reverse the sign of its force")


def check_history(study: Study, history: History, responses: Mapping[str, float]) -> None:
    for name, each in study.responses.items():
        if each.peak and isinstance(each.of, str):
            channel = study.channels_of(each).start
            peak = np.abs((history.force if each.peak == "force" else history.displacement)[:, channel]).max()
            if not peak / 2 <= responses[name] <= 2 * peak:
                raise InputError(
                    f"{name} is given as {responses[name]:g} {each.unit}, but the history peaks at {peak:g}; "
                    "check the units and the file"
                )
