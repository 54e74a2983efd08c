"""Force errors on measured records, for cycles left out of the fit. HYBRIDLAB_TEST_DATA names their folder."""

import json
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.support.figures import print_section
from hybridlab.controller.calibration import Calibration, calibrate, read_force_record

# By file: the law that an engineer would name for such a specimen, and what the file leaves unsaid.
RECORDS: dict[str, tuple[str, dict[str, int]]] = {
    "friction_damper_1Hz36lb1in.json": ("friction", {"displacement": 2, "force": 3}),
    "rc_column_gill1979.mat": ("peak-oriented", {}),
    "ortiz_displ_daniel.txt": ("peak-oriented", {}),
    "mr_damper_dyke_first2s.csv": ("bilinear+damper", {}),
}


def row(entry: dict[str, Any], choice: str, found: Calibration) -> list[str]:
    assert found.check is not None and found.held_out_force is not None
    measured = found.record.force[:, 0]
    worst = np.abs(found.held_out_force - measured[found.check.first :]).max() / np.abs(measured).max()
    return [
        f"{entry['specimen']}; {entry['credit']}",
        f"`{choice}`",
        " + ".join(law.name for law in found.check.laws),
        f"{found.error:.1%}",
        f"{found.held_out_error:.1%}" + ("" if found.fits else " (**misses**)"),
        f"{worst:.0%}",
    ]


def main() -> None:
    if "HYBRIDLAB_TEST_DATA" not in os.environ:
        print("## Measured force records\n\nNot run: HYBRIDLAB_TEST_DATA names no folder of records.")
        return
    folder, rows = Path(os.environ["HYBRIDLAB_TEST_DATA"]) / "specimens", []
    for entry in json.loads((folder / "manifest.json").read_text(encoding="utf-8"))["files"]:
        named, columns = RECORDS[entry["file"]]
        paths = [folder / part["file"] for part in (entry, entry.get("force_file")) if part]
        record = read_force_record(*paths, unitless=True, **columns)
        for choice in ("auto", named):
            print(entry["file"], choice, file=sys.stderr)
            rows.append(row(entry, choice, calibrate(record, choice)))
    print_section(
        "Measured force records",
        "Errors are shares of the record's peak force. The cycles left out are the last ones, at least a quarter "
        "of the travel; they take no part in choosing the law or fitting it. No law fits the MR damper, whose "
        "force follows a random voltage that a law does not see. These four records were in view while the laws "
        "and the rule of `auto` were written, and the named laws were picked with their results known.",
        [
            "Record",
            "`--law`",
            "Law that predicted",
            "RMS error, all fitted",
            "RMS error, left out (aim: under 10%)",
            "Largest error, left out",
        ],
        rows,
    )


if __name__ == "__main__":
    main()
