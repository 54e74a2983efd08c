"""Campaigns to show. They are told all their results at once, and so learn only once."""

from dataclasses import replace

import numpy as np

from hybridlab.controller.campaign import Campaign
from hybridlab.controller.results import TestResult
from hybridlab.controller.simulation import emulate
from tests.studies import build, two_masses

MARKUP = '<img src="x"><b>&amp;</b>%{x}</script>{{7*7}}\''
GOOD_QUALITY = {
    "delay": 0.0012,
    "amplitude_error": 0.004,
    "rms_error": 0.021,
    "tracking_indicator": -0.3,
    "energy_error": 0.01,
    "missed": 3,
}


def tell(campaign, point, purpose="manual", **changes):
    test = campaign.add(point, purpose)
    campaign.tell(test.number, replace(emulate(campaign.study, test.parameters), **changes))


def spread(study, count):
    return [dict(zip(study.parameters, row, strict=True)) for row in study.inputs.draw(count, 1).tolist()]


def eventful(path):
    """One parameter, two sites, everything that can go wrong, and markup wherever a user can put text."""
    table = two_masses(name=f"study {MARKUP}", campaign={"tests": 9, "surrogate": "kriging"})
    parameter, specimen = f"p {MARKUP}", f"s {MARKUP}"
    for spring, stiffness in zip(table["structure"]["springs"], ("400 kN/m", "900 kN/m"), strict=True):
        spring["stiffness"] = stiffness
    table["specimens"] = {specimen: table["specimens"]["link"]}
    table["motion"] |= {"pga": f"${parameter}", "description": f"motion {MARKUP}"}
    table["parameters"] = {parameter: {"distribution": "uniform", "low": "0.1 g", "high": "0.5 g"}}
    table["responses"] = {f"r {MARKUP}": {"peak": "deformation", "of": specimen, "limit": "60 mm"}}
    lab = {
        "quality": GOOD_QUALITY,
        "timing": {"steps": 1000, "missed": 3, "clock": "real-time"},
        "site": "north",
    }
    with Campaign(path, build(table)) as campaign:
        tell(campaign, {parameter: "0.2 g"}, "common", **lab)
        higher = {name: 1.1 * value for name, value in campaign.test(1).responses.items()}
        tell(
            campaign, {parameter: "0.2 g"}, "common", **lab | {"site": f"site {MARKUP}", "responses": higher}
        )
        for level in (0.1, 0.15, 0.3, 0.4, 0.25):
            tell(campaign, {parameter: f"{level} g"}, **lab)
        tell(campaign, {parameter: "0.5 g"}, status="stopped", reason=f"reason {MARKUP}", **lab)
        tell(campaign, {parameter: "0.4 g"}, flags=[f"flag {MARKUP}"], **lab)
        campaign.withdraw(7, f"withdrawal {MARKUP}")
        campaign.annotate(1, f"note {MARKUP}")
        campaign.conclude()
    return path


def observed(path):
    """Two parameters, a twin, observations and a stopped test."""
    table = two_masses(campaign={"tests": 9, "surrogate": "kriging"})
    link = table["specimens"]["link"]
    link["twin"] = link["emulator"] | {
        "k": {"distribution": "uniform", "low": "300 kN/m", "high": "700 kN/m"}
    }
    sway = emulate(build(table), {"k1": 4e5, "k2": 9e5}).responses["sway"]
    table["observations"] = {"sway": {"value": sway, "sd": 0.1 * sway}}
    with Campaign(path, build(table)) as campaign:
        for point in spread(campaign.study, 8):
            tell(campaign, point)
        tell(campaign, {"k1": 2.1e5, "k2": 1.45e6}, status="stopped", reason="the stroke limit was reached")
        campaign.conclude()
    return path


def building(storeys=8, **changes):
    """A parameter for each storey, and two specimens."""
    link, names = two_masses()["specimens"]["link"], [f"storey {number + 1}" for number in range(storeys)]
    return two_masses(
        name="A building",
        structure={
            "building": {"storeys": storeys, "mass": "2 t", "stiffness": [f"${name}" for name in names]},
            "damping": {"ratio": 0.05},
        },
        specimens={"lower": link | {"between": [0, 1]}, "upper": link},
        parameters={name: {"distribution": "lognormal", "mean": "4 kN/mm", "cov": 0.2} for name in names},
        responses={
            "drift": {"peak": "drift", "of": 1, "height": "3 m", "limit": "1.5 %"},
            "roof": {"peak": "acceleration", "of": storeys},
        },
        **changes,
    )


def tall(path, tests=20, concluded=True):
    with Campaign(path, build(building(campaign={"tests": tests, "surrogate": "kriging"}))) as campaign:
        for point in spread(campaign.study, tests):
            tell(campaign, point)
        if concluded:
            campaign.conclude()
    return path


def told_by_hand(path, tests, **changes):
    """Physical tests without histories, in which the elongation is k1 / 1e7 and the sway k2 / 1e7."""
    with Campaign(path, build(two_masses(**changes))) as campaign:
        for point in spread(campaign.study, tests):
            responses = dict(
                zip(("elongation", "sway"), np.divide([*point.values()], 1e7).tolist(), strict=True)
            )
            result = TestResult("completed", point, responses, emulated=False, site="elsewhere")
            campaign.tell(campaign.add(point, "imported").number, result)
    return path
