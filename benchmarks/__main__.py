"""Prints the page of figures: `python -m benchmarks > docs/figures.md`."""

import argparse
import os
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path

BENCHMARKS = {
    "Campaigns": [
        "tests_needed",
        "default_campaigns",
        "samplers",
        "learning_speed",
        "calibration_recovery",
        "calibration_records",
    ],
    "Real time": ["real_time", "step_cost", "serial_exchange", "deadlines", "watching", "opensees_steps"],
    "Remote sites": ["mqtt_exchange", "sites_accuracy", "sites_busy", "dask_sweep"],
    "Surrogates and inference": [
        "kriging_speed",
        "chaos_speed",
        "drop_wave",
        "dram_speed",
        "tds_accuracy",
        "tds_speed",
    ],
    "Commands": ["sweep_speed", "start_up", "commands"],
}
INTRODUCTION = """# Figures

Measured on {cores} cores of an {processor}, with {system} and Python {python}. Each ratio comes from one run, side by
side. Every actuator is emulated.

`python -m benchmarks` prints this page, and the command under a heading prints that section. They need Linux, the
`peers` extra, Mosquitto and Chromium, and for real records `HYBRIDLAB_TEST_DATA`. The whole takes some hours;
`--sections DIR` keeps each finished section there, and goes on from them."""


def section(name: str, folder: Path) -> str:
    path = folder / f"{name}.md"
    if not path.exists():
        print(f"Running {name}", file=sys.stderr)
        plain = {key: value for key, value in os.environ.items() if not key.startswith("OPENBLAS_")}
        threads = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "RAYON_NUM_THREADS"), "1")
        path.write_bytes(
            subprocess.check_output([sys.executable, "-m", f"benchmarks.{name}"], env=plain | threads)
        )
    text = path.read_text(encoding="utf-8").strip()
    return re.sub(r"^## (.*)", rf"### \1\n\n`python -m benchmarks.{name}`", text, flags=re.MULTILINE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--sections", type=Path, metavar="DIR", help="keep finished sections here, and reuse them"
    )
    kept = parser.parse_args().sections
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    print(
        INTRODUCTION.format(
            cores=os.process_cpu_count(),
            processor=processor[0],
            system=system,
            python=platform.python_version(),
        )
    )
    with tempfile.TemporaryDirectory() as scratch:
        (folder := kept or Path(scratch)).mkdir(parents=True, exist_ok=True)
        for title, names in BENCHMARKS.items():
            print(f"\n## {title}")
            for name in names:
                print(f"\n{section(name, folder)}", flush=True)


if __name__ == "__main__":
    main()
