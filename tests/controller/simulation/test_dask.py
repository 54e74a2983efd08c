import numpy as np
import pytest
from distributed import LocalCluster

from hybridlab.controller.simulation import sweep
from tests.studies import build, two_masses


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_cluster_gives_the_same_numbers_though_a_worker_is_lost():
    study = build(two_masses())
    points = study.inputs.draw(2000, 0)
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "processes": False}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        doomed = [next(iter(cluster.workers.values()))]

        def lose_a_worker(_):
            while doomed:
                cluster.sync(doomed.pop().close)

        spread = sweep(study, points, scheduler=cluster.scheduler_address, progress=lose_a_worker)
    assert not doomed
    np.testing.assert_array_equal(spread["sway"], sweep(study, points, workers=1)["sway"])
