"""Each remote site's state, as the campaign last posted it."""

import json
import time
from pathlib import Path

from ..remote.board import BOARD
from ..report.blocks import Block, Cell, Section, Table, Text

_STALE = 20.0
_GRADES = {"offline": "poor", "waiting": "fair", "running": "good"}


def sites(folder: Path) -> Section:
    try:
        board = json.loads((folder / BOARD).read_text("utf-8"))
    except OSError:
        return Section("sites", "", [])
    is_stale = time.time() - board["updated"] > _STALE
    rows = [
        [
            Cell(each["site"], "" if each["physical"] else "EMULATED"),
            Cell(
                each["state"],
                grade="" if is_stale or each["detail"] == "released" else _GRADES.get(each["state"], ""),
            ),
            time.strftime("%a %H:%M:%S", time.localtime(each["since"])),
            str(each["test"] or ""),
            each["detail"],
        ]
        for each in board["sites"]
    ]
    blocks: list[Block] = [Table(["Site", "State", "Since", "Test", "Detail"], rows, words=5)]
    if is_stale:
        blocks.insert(0, Text("No campaign is running. These are the last known states."))
    return Section("sites", "Sites", blocks)
