"""Every command and its Python counterpart, on a usual input and on one ten times its size. POSIX only."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import numpy as np

from benchmarks.support.figures import print_section
from benchmarks.support.timed_command import time_command
from hybridlab.controller.calibration import calibrate, read_force_record
from hybridlab.controller.campaign import (
    Campaign,
    export,
    predict,
    read_status,
    record,
    run_campaign,
    run_test,
)
from hybridlab.controller.examples import write_example
from hybridlab.controller.loop import check
from hybridlab.controller.report import write_report
from hybridlab.controller.simulation import emulate, sweep
from hybridlab.controller.study import load_study
from hybridlab.substructures.files.writing import write_csv
from hybridlab.substructures.motions import read_motion, synthetic_motion

STUDY = """
[structure]
building = {{ storeys = 3, mass = "$mass", stiffness = "$storey" }}
damping = {{ ratio = 0.03 }}
[specimens.brace]
between = [0, 1]
stiffness = "45 kN/mm"
emulator = {{ law = "iwan", k = 3e6, stiffnesses = [2.5e7, 1.5e7], yield_displacements = [0.003, 0.008] }}
[motion]
file = "{record}"
pga = "$pga"
[parameters]
mass = {{ distribution = "normal", mean = "90 t", sd = "9 t" }}
storey = {{ distribution = "lognormal", mean = "60 kN/mm", cov = 0.15 }}
pga = {{ distribution = "uniform", low = "0.1 g", high = "0.4 g" }}
[responses]
stroke = {{ peak = "deformation", of = "brace", limit = "20 mm" }}
roof = {{ peak = "acceleration", of = 3 }}
"""


class Job(NamedTuple):
    size: str
    command: str
    python: Callable[[], object]


def write_inputs(times: int) -> None:
    shaking = np.concatenate(
        [synthetic_motion(1.5, 9, 7, 2.5, 0, 0.4, seed).acceleration[:2000] for seed in range(times)]
    )
    write_csv("long.csv", {"time (s)": 0.01 * np.arange(len(shaking)), "acceleration (m/s2)": shaking})
    write_csv("short.csv", {"time (s)": 0.01 * np.arange(2000), "acceleration (m/s2)": shaking[:2000]})
    for name in ("long", "short"):
        Path(f"{name}.toml").write_text(STUDY.format(record=f"{name}.csv"))
    study = load_study("short.toml")
    for name, count in (("few", 1000 * times), ("many", 100_000 * times)):
        write_csv(f"{name}.csv", dict(zip(study.parameters, study.inputs.draw(count, 1).T, strict=True)))
    history = emulate(load_study("long.toml"), study.medians).history
    signals = {"displacement (m)": history.displacement[:, 0], "force (N)": history.force[:, 0]}
    write_csv("forces.csv", {"time (s)": history.dt * np.arange(history.steps)} | signals)


def ask(folder: str, tests: int) -> None:
    with Campaign(folder, tests=tests) as campaign:
        campaign.ask()


def tell(folder: str) -> None:
    with Campaign(folder) as campaign:
        record(campaign, {"stroke": 0.02, "roof": 5.0}, emulated=True)
        campaign.conclude()


def jobs(times: int) -> Iterator[Job]:
    study, length, tests = load_study("short.toml"), f"{20 * times} s record", 12 * times
    few, many = (np.loadtxt(f"{name}.csv", delimiter=",", skiprows=1) for name in ("few", "many"))
    yield Job("", "init by-command", lambda: write_example("by-python"))
    yield Job(length, "motion long.csv", lambda: read_motion("long.csv"))
    yield Job(length, "check long.toml", lambda: check(load_study("long.toml")))
    yield Job(length, "test long.toml", lambda: run_test("long.toml"))
    yield Job(length, "calibrate forces.csv", lambda: calibrate(read_force_record("forces.csv")))
    yield Job(f"{len(few):,} points", "sweep short.toml few.csv", lambda: sweep(study, few))
    yield Job(
        f"6 tests, {length}",
        "run long.toml --out long-a --tests 6",
        lambda: run_campaign("long.toml", "long-b", tests=6),
    )
    held = f"{tests} tests"
    yield Job(held, f"run short.toml --out a --tests {tests}", lambda: run_campaign(study, "b", tests=tests))
    yield Job(held, "status a", lambda: read_status("b"))
    yield Job(held, "report a", lambda: write_report("b"))
    yield Job(held, "export a", lambda: export("b"))
    yield Job(f"{held}, {len(many):,} points", "predict a many.csv", lambda: predict("b", many))
    yield Job(held, f"next a --tests {tests + 1}", lambda: ask("b", tests + 1))
    yield Job(held, "record a stroke=0.02 roof=5 --emulated", lambda: tell("b"))


def measure(times: int) -> list[tuple[str, str, str]]:
    rows = []
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_inputs(times)
        for job in jobs(times):
            seconds, megabytes = time_command(*job.command.split())
            began = perf_counter()
            job.python()
            figures = f"{seconds:.1f}, {megabytes:.0f}, {perf_counter() - began:.2f}"
            rows.append((job.command.split()[0], job.size, figures))
            print(*rows[-1], file=sys.stderr)
    return rows


def main() -> None:
    rows = [
        [f"`{name}`", *usual, *large[1:]]
        for (name, *usual), large in zip(measure(1), measure(10), strict=True)
    ]
    print_section(
        "Commands at ten times the size",
        "A three-storey building with an Iwan brace, three parameters, two responses and default settings, on both "
        "cores. Each cell has the command's seconds from start to exit, its peak megabytes, and the seconds of its "
        "Python counterpart in a running process. `run_campaign` writes no report.",
        ["Command", "Usual input", "s, MB, s in Python", "Ten times", "s, MB, s in Python"],
        rows,
    )


if __name__ == "__main__":
    main()
