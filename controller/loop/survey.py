"""The check of a whole campaign: its demands over the parameters' distributions, and its length."""

from dataclasses import dataclass, replace

import numpy as np

from ...emulators.laws import Law
from ..rig import Fixture, Rig
from ..rig.fixture import follow
from ..simulation import emulate
from ..study import Study
from .checking import Check
from .demand import Demand, Forecast
from .wording import duration

_DRAWS, _DRAWS_OF_A_SCRIPT = 48, 8


@dataclass(frozen=True)
class Survey:
    draws: int
    largest: list[Demand]
    refused: float
    """The share of the draws that would not be run, because a demand is over its limit."""
    tests: int
    campaign_duration: float
    """Without probes, unloading and the changing of specimens. Zero for a dry run."""

    def __str__(self) -> str:
        lines = [
            f"The largest in {self.draws} draws of the parameters:",
            *(f"  {each}" for each in self.largest),
        ]
        if self.refused:
            lines.append(f"About {self.refused:.0%} of the tests would be refused as out of range")
        if self.campaign_duration:
            lines.append(f"The campaign's {self.tests} tests will take {duration(self.campaign_duration)}")
        return "\n".join(lines)


def survey(study: Study, rig: Rig, checked: Check) -> Survey:
    """`checked` is one test's check, which has asked the devices for their places and their own limits."""
    round_trip = max(checked.round_trips.values(), default=0.0)
    tighter = {(each.actuator, each.quantity): each.limit for each in checked.demands}
    study = study.with_emulators(rig.emulators_for(study))
    draws = _DRAWS_OF_A_SCRIPT if study.opensees else _DRAWS
    points = study.inputs.draw(draws, 0) if study.parameters else np.zeros((1, 0))
    demands, durations = [], []
    for values in points.tolist():
        forecast = _forecast(study, rig, dict(zip(study.parameters, values, strict=True)))
        limits = [each for mounting in forecast.mountings for each in mounting.limits]
        found = forecast.demands(limits, checked.start)
        demands.append(
            [replace(each, limit=tighter.get((each.actuator, each.quantity), each.limit)) for each in found]
        )
        durations.append(forecast.duration(limits, round_trip))
    largest = [
        max(each, key=lambda demand: np.nan_to_num(demand.needed, nan=np.inf))
        for each in zip(*demands, strict=True)
    ]
    refused = np.mean([any(demand.exceeded for demand in each) for each in demands])
    tests = study.campaign.tests
    runs = tests + bool(rig.physical and study.campaign.shakedown)
    rest = max((setup.rest for setup in rig.specimens.values()), default=0.0)
    length = runs * float(np.mean(durations)) + max(runs - 1, 0) * rest
    return Survey(len(points), largest, float(refused), tests, length if rig.live else 0.0)


def _forecast(study: Study, rig: Rig, point: dict[str, float]) -> Forecast:
    mountings = rig.mount(study, point)
    linear = {each.name: [Law(**law) for law in each.linear_laws()] for each in mountings if not each.laws}
    history = emulate(study, point, stand_ins=linear).history
    assert history is not None
    force = history.force.copy()
    for mounting in mountings:
        if (part := mounting.numerical_part()) is not None:
            place = study.channel_slices[mounting.name]
            force[:, place] -= follow(part, history.target[:, place], history.velocity[:, place])
    fixture = Fixture.joined([mounting.fixture for mounting in mountings])
    goal = history.target @ fixture.to_laboratory.T
    return Forecast(rig, mountings, study.dt * rig.time_scale, goal, force @ fixture.to_load.T)
