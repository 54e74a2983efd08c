import numpy as np
import pytest
from distributed import LocalCluster

from hybridlab.controller.campaign import read_status, run_campaign
from hybridlab.controller.simulation import sweep
from tests.studies import build, two_masses

pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
LOOPBACK = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0", "processes": False}


def test_the_twins_batches_on_a_cluster_give_the_same_campaign(tmp_path):
    table = two_masses(campaign={"tests": 3})
    table["specimens"]["link"]["twin"] = "auto"
    with LocalCluster(n_workers=1, threads_per_worker=1, **LOOPBACK) as cluster:
        run_campaign(build(table), tmp_path / "spread", scheduler=cluster.scheduler_address)
        assert cluster.scheduler.n_tasks > 0
    run_campaign(build(table), tmp_path / "local")
    assert read_status(tmp_path / "spread")["estimates"] == read_status(tmp_path / "local")["estimates"]


def test_a_cluster_gives_the_same_numbers_though_a_worker_is_lost():
    study = build(two_masses())
    points = study.inputs.draw(2000, 0)
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster:
        doomed = [next(iter(cluster.workers.values()))]

        def lose_a_worker(_):
            while doomed:
                cluster.sync(doomed.pop().close)

        spread = sweep(study, points, scheduler=cluster.scheduler_address, progress=lose_a_worker)
    assert not doomed
    np.testing.assert_array_equal(spread["sway"], sweep(study, points, workers=1)["sway"])
