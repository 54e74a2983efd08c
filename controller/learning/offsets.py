"""How far the sites of one campaign disagree at the point that they all run."""

from collections.abc import Sequence

import numpy as np

from ..store import TestRecord

type Offsets = dict[str, dict[str, float]]
_NOTABLE = 0.02


def site_offsets(records: Sequence[TestRecord]) -> Offsets:
    """By site and response: how far its result lies from all sites' mean, as a share of that."""
    points = [each.parameters for each in records if each.purpose == "common"]
    common = {each.station: each.responses for each in records if each.sound and each.parameters in points}
    if len(common) < 2:
        return {}
    names = [name for name in next(iter(common.values())) if all(name in each for each in common.values())]
    means = {name: float(np.mean([each[name] for each in common.values()])) for name in names}
    return {
        site: {name: each[name] / mean - 1 if mean else 0.0 for name, mean in means.items()}
        for site, each in common.items()
    }


def offset_warnings(records: Sequence[TestRecord], offsets: Offsets) -> list[str]:
    warnings, sites = [], {each.station for each in records if each.sound}
    if len(sites) > 1 and (unknown := sorted(sites - offsets.keys())):
        warnings.append(
            f"The tests of {len(sites)} sites are pooled, and for want of a result at a common point the offset "
            f"is unknown for: {', '.join(unknown)}."
        )
    for name in next(iter(offsets.values()), {}):
        ranked = sorted((each[name], site) for site, each in offsets.items())
        (least, lowest), (most, highest) = ranked[0], ranked[-1]
        if (gap := most - least) > _NOTABLE:
            warnings.append(
                f"At the common point, {name} is {gap:.1%} higher at {highest} than at {lowest}. "
                "The surrogate pools the sites, and takes such differences for noise."
            )
    return warnings
