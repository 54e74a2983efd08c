"""Results of tests that ran on another system."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...substructures.errors import InputError
from ...substructures.files.columns import read_columns
from ...substructures.files.force_records import read_force_record
from ...substructures.files.text import blaming
from ..results import History, TestResult
from ..store import TestRecord
from ..study import Study
from ..study.assembly import check_signs
from ..study.fields import parse_number, suggest
from ..study.settings import MOST_TESTS
from .campaign import Campaign
from .plausibility import check_history, check_parameters, check_peaks, check_record

ELSEWHERE = "elsewhere"
_BARE = re.compile(r"[-+\d.,eE\s]+")


def record(
    campaign: Campaign,
    values: Mapping[str, float | str],
    *,
    test: int | None = None,
    history: History | None = None,
    stopped: str = "",
    emulated: bool = False,
) -> TestRecord:
    """Store the responses of the test that `ask` gave. `values` may also hold the parameters that were really used."""
    study = campaign.study
    campaign.require_kind(not emulated, emulated)
    parameters, responses = _sorted_out(study, values)
    if stopped.isspace():
        raise InputError("say why the test was stopped")
    if not stopped and (missing := [name for name in study.responses if name not in responses]):
        raise InputError(
            f"a completed test needs every response; add {', '.join(f'{name}=...' for name in missing)}"
        )
    waiting = [each for each in campaign.tests if each.status == "proposed" and not each.station]
    asked = campaign.test(test) if test is not None else next(iter(waiting), None)
    if asked is None and parameters.keys() < study.parameters.keys():
        raise InputError(
            "no test is waiting for its result; ask for one with `next`, or give every parameter too"
        )
    point = study.point((asked.parameters if asked else {}) | parameters)
    check_signs(study, point)
    if not stopped:
        bare = {name.casefold() for name, value in values.items() if _BARE.fullmatch(str(value))}
        check_peaks(
            campaign, point, {name: each for name, each in responses.items() if name.casefold() in bare}
        )
    if history and not stopped:
        check_history(study, history, responses)
    status, steps = "stopped" if stopped else "completed", history.steps if history else 0
    result = TestResult(
        status,
        point,
        responses,
        stopped,
        emulated,
        ELSEWHERE,
        {"steps": steps, "missed": 0},
        history=history,
    )
    return campaign.tell((asked or campaign.add(point, "imported")).number, result)


def import_tests(campaign: Campaign, path: str | Path, *, emulated: bool = False) -> list[TestRecord]:
    """A table with a column for each parameter and response. Rows that the campaign already holds are left out."""
    study = campaign.study
    campaign.require_kind(not emulated, emulated)

    def usable(cells: Mapping[str, str]) -> bool:
        """By the columns that `export` writes."""
        if cells.get("kind") == "emulated" and not emulated:
            raise InputError(
                "these tests are emulated; import them with --emulated, into an emulated campaign"
            )
        return cells.get("usable") != "no"

    table = read_columns(path, campaign.folder.about["units"], keep=usable)
    rows = [dict(zip(table, row, strict=True)) for row in np.column_stack(list(table.values())).tolist()]
    with blaming(path):
        if len(rows) + len(campaign.tests) > MOST_TESTS:
            raise InputError(f"a campaign holds at most {MOST_TESTS} tests")
        check_signs(study, table)
        tests = [_sorted_out(study, row) for row in rows]
        for parameters, responses in tests:
            check_peaks(campaign, parameters, responses)
    held = [(each.parameters, each.responses) for each in campaign.tests if each.result]
    return [
        campaign.tell(
            campaign.add(parameters, "imported").number,
            TestResult("completed", study.point(parameters), responses, emulated=emulated, site=ELSEWHERE),
        )
        for parameters, responses in tests
        if (parameters, responses) not in held
    ]


def read_history(study: Study, paths: Sequence[str | Path], **reading: Any) -> History:
    """One force-displacement record for each of the study's channels, in order, on the study's time step."""
    if len(paths) != study.channels:
        raise InputError(f"give one history for each of the study's {study.channels} channels, in its order")
    channels = [_channel(study, path, reading) for path in paths]
    steps = min(channel.shape[1] for channel in channels)
    displacement, velocity, force = np.stack([channel[:, :steps] for channel in channels], axis=2)
    return History(study.dt, displacement, displacement, velocity, force)


def _channel(study: Study, path: str | Path, reading: dict[str, Any]) -> Any:
    measured = read_force_record(path, **reading)
    if measured.time is None:
        raise InputError(f"{path}: there is no time column; add one, or give --dt")
    with blaming(path):
        check_record(study, measured)
    time = measured.time
    velocity = np.gradient(measured.displacement, time) if measured.velocity is None else measured.velocity
    signals = np.array([measured.displacement, velocity, measured.force])
    steps = np.arange(min(round(time[-1] / study.dt) + 1, study.steps)) * study.dt
    if len(steps) <= len(time) and np.allclose(steps, time[: len(steps)], rtol=0, atol=1e-6 * study.dt):
        return signals[:, : len(steps)]
    return np.array([np.interp(steps, time, signal) for signal in signals])


def _sorted_out(study: Study, values: Mapping[str, float | str]) -> tuple[dict[str, float], dict[str, float]]:
    known = {**study.parameters, **study.responses}
    spelling, parsed = {name.casefold(): name for name in known}, {}
    for written, value in values.items():
        if (name := spelling.get(written.casefold())) is None:
            raise InputError(f"there is no response or parameter '{written}'; {suggest(written, known)}")
        if name in parsed:
            raise InputError(f"'{name}' is given twice")
        sign = study.responses[name].sign if name in study.responses else "any"
        try:
            parsed[name] = parse_number(value, known[name].unit, sign)
        except ValueError as error:
            raise InputError(f"{name}: {error}") from None
    parameters, responses = (
        {name: parsed[name] for name in names if name in parsed}
        for names in (study.parameters, study.responses)
    )
    check_parameters(study, parameters)
    return parameters, responses
