import numpy as np
import pytest

from hybridlab.controller.campaign import Campaign, predict, record
from hybridlab.controller.store import Folder
from tests.studies import build, two_masses


def gapped(k1, k2):
    """A response that jumps where a gap closes."""
    return 0.05 + 0.01 * np.sin(k2 / 2e5) + 0.02 * (np.asarray(k1) > 350e3)


def test_a_campaign_takes_up_elements_by_itself(tmp_path):
    responses = {"elongation": {"peak": "deformation", "of": "link"}}
    study = build(two_masses(responses=responses, campaign={"tests": 100}))
    with Campaign(tmp_path / "run", study) as campaign:
        while test := campaign.ask():
            record(campaign, {"elongation": float(gapped(**test.parameters))}, emulated=True)
        campaign.conclude()
    first, second = Folder(tmp_path / "run").ledger.document("learning")["surrogates"]["elongation"]
    assert first["box"][1][0] == second["box"][0][0] == pytest.approx(350e3, rel=0.01)
    beside = {"k1": np.array([345e3, 355e3]), "k2": np.array([1e6, 1e6])}
    assert predict(tmp_path / "run", beside)["elongation"] == pytest.approx(gapped(**beside), abs=1e-5)
