"""The process that `serving` starts. It ends when its input closes, and so never outlives its parent."""

import os
import signal
import sys
import threading

from .process import serve


def _end_with_parent() -> None:
    os.read(0, 1)
    os._exit(0)


# Ctrl-C at the terminal is for the test, whose stopping the page should still show.
signal.signal(signal.SIGINT, signal.SIG_IGN)
threading.Thread(target=_end_with_parent, daemon=True).start()
serve(sys.argv[1], announce=lambda url: print(url, flush=True))
