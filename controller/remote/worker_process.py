"""A worker as a process: `python -m ... RIG FOLDER TESTS ARMED`, with lines of JSON on its standard streams."""

import json
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from ...substructures.errors import InputError
from ..processes import take_parent_pipe
from ..rig import load_rig
from .laboratory import Note
from .ledger import Ledger
from .worker import Worker


def main(rig: str, folder: str, tests: str, armed: str) -> None:
    # What a laboratory's own driver prints must not be taken for ours.
    pipe = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)
    orders = take_parent_pipe()

    def say(note: Note) -> None:
        with suppress(OSError):
            pipe.write(json.dumps(note).encode() + b"\n")

    with pipe:
        try:
            worker = Worker(load_rig(rig), Ledger(Path(folder)), say, int(tests), armed == "True")
        except InputError as error:
            return say({"error": str(error)})
        threading.Thread(target=_listen, args=(worker, orders), daemon=True).start()
        return worker.serve()


def _listen(worker: Worker, orders: BinaryIO) -> None:
    with orders:
        for line in orders:
            worker.post(json.loads(line))
    # Without the site's terminal, nobody could stop a test.
    worker.post({"stop": "the site has ended", "end": True})


if __name__ == "__main__":
    main(*sys.argv[1:])
