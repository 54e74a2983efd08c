"""Child processes, and the keys of the terminal that their parent runs in."""

import subprocess
import sys

import pytest

from hybridlab.controller.processes import start_child, tree_killer

ECHO = """
import sys
from hybridlab.controller.processes import take_parent_pipe
pipe = take_parent_pipe()
print("\\N{OHM SIGN}", repr(sys.stdin.read()), file=sys.stderr, flush=True)
for line in pipe:
    print(line.decode().strip(), flush=True)
"""
# It presses each key at its own terminal, which sends the signal to all who share that.
HOST = """
import os, signal, subprocess, sys, time
from hybridlab.controller.processes import start_child

def echoes(word):
    child.stdin.write(word + b"\\n")
    child.stdin.flush()
    return child.stdout.readline().strip() == word

pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
with start_child([sys.executable, "-c", sys.argv[1]], same_session=sys.argv[2] == "True", **pipes) as child:
    assert echoes(b"ready")
    for key in [signal.SIGBREAK] if sys.platform == "win32" else [signal.SIGINT, signal.SIGTSTP]:
        heard = []
        signal.signal(key, lambda *_: heard.append(key))
        os.kill(0, signal.CTRL_BREAK_EVENT if sys.platform == "win32" else key)
        while not heard:
            time.sleep(0.01)
        time.sleep(0.2)
        assert echoes(b"alive")
"""


@pytest.mark.parametrize("same_session", [False, True])
def test_the_keys_that_stop_and_pause_a_test_do_not_reach_a_child(same_session):
    apart = (
        {"creationflags": subprocess.CREATE_NO_WINDOW} if sys.platform == "win32" else {"process_group": 0}
    )
    command = [sys.executable, "-X", "utf8", "-c", HOST, ECHO, str(same_session)]
    ran = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, **apart)
    assert (ran.returncode, ran.stderr.strip()) == (0, "\N{OHM SIGN} ''")


def test_a_child_is_killed_with_what_it_has_started():
    sleeper = "import time; print(flush=True); time.sleep(600)"
    parent = f"import subprocess, sys; input(); subprocess.run([sys.executable, '-c', {sleeper!r}], stdout=1)"
    with start_child([sys.executable, "-c", parent], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        kill = tree_killer(child)
        child.stdin.write(b"\n")
        child.stdin.flush()
        assert child.stdout.readline().strip() == b""
        kill()
        # The pipe ends only once the sleeper has gone too.
        assert child.stdout.read() == b"" and child.returncode is not None
