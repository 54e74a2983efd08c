"""The time of an OpenSees step through genericClient: hybridlab against the least server that will answer."""

import json
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.support import generic_client_steps
from benchmarks.support.figures import print_section
from hybridlab.controller.opensees.serving import serve_opensees
from hybridlab.controller.study import load_study

STEPS, ROUNDS = 8192, 7
STUDY = f"""
opensees = {{ units = {{ length = "m", force = "N" }}, duration = {STEPS / 1024} }}
integration = {{ dt = "1/1024 s" }}
responses.stroke = {{ peak = "deformation", of = "spring" }}

[specimens.spring]
between = [0, 1]
stiffness = {generic_client_steps.STIFFNESS}
emulator = {{ law = "bouc-wen", k = {generic_client_steps.STIFFNESS}, alpha = 0.1, yield_displacement = 0.01 }}
"""
RIG = """
[specimens.spring]
driver = "emulator"
limits = { stroke = "1 m", force = "10 N" }
"""


def served_steps(folder: Path, rig: str) -> list[float]:
    (folder / "study.toml").write_text(STUDY)
    (folder / "rig.toml").write_text(rig)
    clients = []

    def start_client(announcement: str) -> None:
        command = [
            sys.executable,
            generic_client_steps.__file__,
            *re.findall(r":(\d+)", announcement),
            str(STEPS),
        ]
        clients.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL))

    study = load_study(folder / "study.toml")
    result, _ = serve_opensees(study, rig=folder / "rig.toml", ports=[0], on_ready=start_client)
    times = json.loads(clients[0].communicate(timeout=60)[0])
    assert result.status == "completed", result.reason
    return times


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        servers = {
            "A minimal server": lambda: generic_client_steps.time_steps(STEPS),
            "hybridlab, with a trial and a commit": lambda: served_steps(Path(folder), RIG),
            "hybridlab, as for a physical rig": lambda: served_steps(Path(folder), RIG + "sensors = {}"),
        }
        times: dict[str, list[float]] = {name: [] for name in servers}
        for number in range(ROUNDS):
            print(f"Round {number + 1} of {ROUNDS}", file=sys.stderr)
            for name, server in servers.items():
                times[name] += server()
    medians = {name: statistics.median(each) for name, each in times.items()}
    least = next(iter(medians.values()))
    print_section(
        "An OpenSees step through genericClient",
        f"OpenSeesPy times each `analyze(1, dt)` of a one-mass model under KRAlphaExplicit, in {ROUNDS} interleaved "
        f"rounds of {STEPS} steps. The minimal server is a blocking Python loop that answers with k u. hybridlab "
        "also converts units, checks limits, runs a Bouc-Wen law behind the emulator driver, and records.",
        ["Server", "Median", "99th percentile", "Median over the minimal server's", "Target"],
        [
            [
                name,
                f"{1e6 * medians[name]:.0f} µs",
                f"{1e6 * statistics.quantiles(each, n=100)[-1]:.0f} µs",
                f"{medians[name] / least:.2f}",
                "at most 2" if index else "",
            ]
            for index, (name, each) in enumerate(times.items())
        ],
    )


if __name__ == "__main__":
    main()
