"""Missed deadlines and memory in real-time tests against `hybridlab emulate`. Linux only."""

import argparse
import json
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

from benchmarks.support.bay import HYBRIDLAB, LAGGING, emulating, running, serial_keys, write_files
from benchmarks.support.figures import if_missed, print_section
from hybridlab.controller.loop import read_journal
from hybridlab.substructures.errors import InputError

RATES = (1024, 4096)


def polling_misses(rate: int, seconds: float) -> float:
    """The share of its steps in which an empty loop does not get to run."""
    steps, start, missed = round(rate * seconds), time.perf_counter(), 0
    for step in range(1, steps + 1):
        due = start + step / rate
        while (now := time.perf_counter()) < due:
            pass
        missed += now > due + 1 / rate
    return missed / steps


def is_under_way(out: Path) -> bool:
    for path in out.glob("journals/*-0001.journal"):
        with suppress(InputError, FileNotFoundError):
            notes = read_journal(path, first=2**30).notes
            return "began" in notes and "reason" not in notes
    return False


def run_test(rate: int, seconds: float) -> tuple[float, list[float]]:
    """The share of missed deadlines, and the host's resident megabytes while the test ran."""
    print(f"{seconds:g} s at {rate} Hz", file=sys.stderr)
    memory = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        study, rig = write_files(
            folder, seconds, rate, "real-time", serial_keys(folder) + LAGGING + "\nunload = false"
        )
        command = (*HYBRIDLAB, "test", study, "--rig", rig, "--out", folder / "out", "--arm", "--json")
        with emulating(study, rig), running(*command) as host:
            while host.poll() is None:
                pages = int(Path(f"/proc/{host.pid}/statm").read_text().split()[1])
                if is_under_way(folder / "out"):
                    memory.append(pages * os.sysconf("SC_PAGESIZE") / 1e6)
                time.sleep(min(seconds / 6, 2))
            result = json.loads(host.communicate()[0])
    assert result["status"] == "completed", result["reason"]
    return result["timing"]["missed"] / result["timing"]["steps"], memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60.0, help="the length of each test")
    seconds, rows = parser.parse_args().seconds, []
    for rate, length in [*((rate, seconds) for rate in RATES), (RATES[-1], seconds / 10)]:
        # Half before and half after, since the machine's mood changes.
        polling = polling_misses(rate, length / 2) / 2
        missed, memory = run_test(rate, length)
        polling += polling_misses(rate, length / 2) / 2
        with ProcessPoolExecutor(2) as pair:
            both = sum(pair.map(polling_misses, [rate] * 2, [length / 3] * 2))
        target = 2 * polling + 0.001
        shares = [f"{share:.3%}" for share in (polling, missed, target, both)]
        shares[2] += if_missed(missed > target)
        rows.append([f"{length:g} s at {rate} Hz", *shares, f"{memory[0]:.1f}", f"{memory[-1]:.1f}"])
    print_section(
        "Missed deadlines and memory in real time",
        "`hybridlab test` against `hybridlab emulate` over a pseudo-terminal, with a lagging actuator, noisy "
        "sensors, the default compensation and the journal. A stall of the emulator counts as well as one of the "
        "host. The target is twice the empty polling loop's share, plus 0.1%. One loop leaves a core free for the "
        "system's own work, which host and emulator at 4096 Hz do not; so the summed shares of two empty loops at "
        "once stand beside it. Memory is the host's resident set "
        "early and late in the test, and should not grow.",
        [
            "Test",
            "Empty loop missed",
            "Test missed",
            "Target",
            "Two empty loops",
            "Memory early, MB",
            "Memory late, MB",
        ],
        rows,
    )


if __name__ == "__main__":
    main()
