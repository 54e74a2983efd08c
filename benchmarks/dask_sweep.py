"""A large sweep on a local Dask cluster, one of whose workers is killed."""

import logging
import os
import signal
from time import perf_counter

import numpy as np
from distributed import Client, LocalCluster

from benchmarks.support.figures import print_section
from hybridlab.controller.examples import example_study
from hybridlab.controller.simulation import sweep
from hybridlab.controller.study import load_study

POINTS = 100_000


def main() -> None:
    study = load_study(example_study())
    points, began = study.inputs.draw(POINTS, 1), perf_counter()
    local = sweep(study, points)
    rows = [[f"This machine's {os.process_cpu_count()} cores", f"{perf_counter() - began:.1f}", ""]]
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        doomed, done = [next(iter(client.run(os.getpid).values()))], []

        def kill_a_worker_a_third_in(count: int) -> None:
            done.append(count)
            if doomed and sum(done) > POINTS / 3:
                os.kill(doomed.pop(), signal.SIGKILL)

        began = perf_counter()
        spread = sweep(study, points, scheduler=cluster.scheduler_address, progress=kill_a_worker_a_third_in)
        seconds = perf_counter() - began
    differing = sum(np.count_nonzero(spread[name] != local[name]) for name in local)
    rows += [["Two Dask workers, one killed a third of the way in", f"{seconds:.1f}", differing]]
    method = f"{POINTS:,} points of the bundled two-mass study, of {study.steps:,} steps each."
    print_section("A sweep on Dask", method, ["Where", "Seconds", "Numbers that differ"], rows)


if __name__ == "__main__":
    main()
