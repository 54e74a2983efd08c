"""Runs a `hybridlab` command as a user would, and measures it. POSIX only."""

import os
import subprocess
import sys
from pathlib import Path

# A child's peak memory starts from its parent's, so a small process stands between them.
_METER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
"""


def time_command(*arguments: str | Path, **variables: str) -> tuple[float, float]:
    """Seconds from start to exit, and the peak resident megabytes."""
    command = [sys.executable, "-c", _METER, Path(sys.executable).with_name("hybridlab"), *arguments]
    ran = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    if ran.returncode:
        raise RuntimeError(ran.stderr)
    seconds, megabytes = map(float, ran.stdout.split())
    return seconds, megabytes
