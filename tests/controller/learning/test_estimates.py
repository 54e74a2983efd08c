import numpy as np
import pytest

from hybridlab.controller.campaign import Campaign, record
from tests.studies import build, two_masses


def test_estimates_match_a_response_whose_statistics_are_known(tmp_path):
    table = two_masses(
        responses={"sway": {"peak": "displacement", "of": 1, "limit": 2.5}}, campaign={"tests": 12}
    )
    table["motion"]["scale"] = "$size"
    table["parameters"]["size"] = {"distribution": "uniform", "low": 1, "high": 2}
    with Campaign(tmp_path, build(table)) as campaign:
        while test := campaign.ask():
            # U(0, 2) + U(1, 2), a trapezoid from 1 to 4.
            record(campaign, {"sway": (test.parameters["k1"] - 2e5) / 2e5 + test.parameters["size"]})
        campaign.conclude()
        found = campaign.status()["estimates"]["sway"]
    expected = [
        (found["mean"], 2.5),
        (found["sd"], np.sqrt(5 / 12)),
        (found["quantiles"]["0.95"], 4 - np.sqrt(0.2)),
        (found["exceedance"], 0.5),
        (found["sobol"]["k1"]["first"], 0.8),
        (found["sobol"]["size"]["total"], 0.2),
        (found["sobol"]["k2"]["total"], 0.0),
    ]
    for estimate, truth in expected:
        assert estimate["value"] == pytest.approx(truth, abs=0.01)
        assert estimate["low"] - 0.003 <= truth <= estimate["high"] + 0.003
    np.testing.assert_allclose(found["fragility"]["value"], np.linspace(0.25, 0.75, 21), atol=0.01)
