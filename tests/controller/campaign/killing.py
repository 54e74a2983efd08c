"""Runs a campaign unbroken, and then again and again under SIGKILL. Forks, to save twenty start-ups."""

import json
import os
import random
import signal
import sys
import time
from pathlib import Path

from hybridlab.controller.campaign import read_status, run_campaign
from hybridlab.controller.study import load_study


def run_for(seconds, study, folder):
    """The tests that the process announced as finished, and whether it was killed before its end."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        status = 1
        try:
            run_campaign(study, folder, on_result=lambda test: os.write(writing, b"%d " % test.number))
            status = 0
        finally:
            os._exit(status)
    os.close(writing)
    time.sleep(seconds)
    os.kill(child, signal.SIGKILL)
    ending = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert ending in (0, -signal.SIGKILL), "resuming failed"
    with os.fdopen(reading) as announced:
        return set(map(int, announced.read().split())), ending != 0


def main(study_file, root, kills):
    study, chance = load_study(study_file), random.Random(1)
    run_campaign(study, root / "warm-up", tests=3)
    began = time.monotonic()
    run_campaign(study, root / "unbroken")
    lasted, folder, lost = time.monotonic() - began, 0, set()
    for _ in range(kills):
        while True:
            path = root / f"broken-{folder}"
            finished, killed = run_for(chance.uniform(0, lasted / 5), study, path)
            if finished:
                lost |= finished - {test["number"] for test in read_status(path)["tests"]}
            if killed:
                break
            folder += 1
    run_campaign(study, path)
    print(json.dumps(sorted(lost)))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
