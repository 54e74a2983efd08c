"""The process that `serving` starts. It ends when its input closes, and so never outlives its parent."""

import os
import sys
import threading
from typing import BinaryIO

from ..processes import take_parent_pipe
from .process import serve


def _end_with_parent(pipe: BinaryIO) -> None:
    os.read(pipe.fileno(), 1)
    os._exit(0)


threading.Thread(target=_end_with_parent, args=(take_parent_pipe(),), daemon=True).start()
serve(sys.argv[1], announce=lambda url: print(url, flush=True))
