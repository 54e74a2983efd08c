"""What a new user waits for: the first demo, the next one, `--help` and `status`."""

import tempfile
from pathlib import Path

from benchmarks.support.figures import print_section
from benchmarks.support.timed_command import time_command


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder, cache = Path(scratch), {"NUMBA_CACHE_DIR": str(Path(scratch, "kernels"))}
        first = time_command("demo", "--out", folder / "first", **cache)
        cached = sorted(time_command("demo", "--out", folder / str(run), **cache) for run in range(3))[1]
        helping = sorted(time_command("--help") for _ in range(5))[2]
        status = sorted(time_command("status", folder / "first") for _ in range(5))[2]
    rows = [
        ("First `demo`, compiling included", first, "90 s"),
        ("`demo`, median of 3", cached, "20 s, 500 MB"),
        ("`--help`, median of 5", helping, "0.5 s"),
        ("`status`, median of 5", status, "0.5 s"),
    ]
    print_section(
        "Starting up",
        "Each command from start to exit.",
        ["Command", "Seconds", "Peak MB", "Target"],
        [(name, f"{seconds:.2f}", f"{megabytes:.0f}", target) for name, (seconds, megabytes), target in rows],
    )


if __name__ == "__main__":
    main()
