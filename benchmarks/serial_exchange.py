"""A lockstep exchange over a pseudo-terminal, beside a bare echo and OpenSeesPy's genericClient. Linux only."""

import asyncio
import os
import select
import sys
import tempfile
import tty
from pathlib import Path
from time import perf_counter

import numpy as np

from benchmarks.support import echo, generic_client_steps
from benchmarks.support.bay import emulating, running, serial_keys, write_files
from benchmarks.support.figures import if_missed, print_section
from hybridlab.controller.loop.connection import Connection
from hybridlab.controller.loop.movement import Movement
from hybridlab.controller.loop.recording import Memory
from hybridlab.controller.rig import load_rig
from hybridlab.controller.study import load_study

ROUNDS, STEPS, DT = 15, 2000, 1 / 1024
TARGET_US = 15.0
FRAME_BYTES = 27


def time_echo(descriptor: int) -> list[float]:
    frame, times = bytes(FRAME_BYTES), []
    for _ in range(STEPS):
        start = perf_counter()
        os.write(descriptor, frame)
        while not select.select((descriptor,), (), (), 0.002)[0]:
            pass
        os.read(descriptor, 4096)
        times.append(perf_counter() - start)
    return times


async def time_exchanges(connection: Connection) -> tuple[list[float], list[float]]:
    """Through the whole connection, then through its driver alone."""
    phase = 10 * DT * np.arange(1, STEPS + 1)
    targets = 0.03 * np.array([np.sin(phase), 10 * np.cos(phase), -100 * np.sin(phase)]).T[:, :, None].copy()
    force, measured, extras = np.zeros(1), np.zeros((2, 1)), np.zeros(0)
    movement, driver = Movement(DT, STEPS), connection.links[0].driver
    whole, alone = [], []
    async with connection.armed(movement, Memory(connection.describe(movement))):
        for target in targets:
            start = perf_counter()
            await connection.exchange(target, force)
            whole.append(perf_counter() - start)
        for target in targets[::-1]:
            start = perf_counter()
            await driver.send(target)
            await driver.receive(measured, extras)
            alone.append(perf_counter() - start)
    return whole, alone


async def measure(folder: Path) -> dict[str, list[float]]:
    study_file, rig_file = write_files(folder, 1, 1 / DT, "lockstep", serial_keys(folder))
    study = load_study(study_file)
    connection = Connection(rig := load_rig(rig_file, study))
    far, near = os.openpty()
    tty.setraw(near)
    times: dict[str, list[float]] = {"echo": [], "whole": [], "alone": []}
    with running(sys.executable, echo.__file__, far, pass_fds=(far,)), emulating(study_file, rig_file):
        for _ in range(ROUNDS):
            await connection.connect(rig.mount(study, study.point()))
            whole, alone = await time_exchanges(connection)
            for name, more in (("whole", whole), ("alone", alone), ("echo", time_echo(near))):
                times[name] += more
        await connection.close()
    return times


def main() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as folder:
        times = asyncio.run(measure(Path(folder)))
    times["opensees"] = generic_client_steps.time_steps(5 * STEPS)
    figures = {name: 1e6 * np.percentile(values, [50, 99]) for name, values in times.items()}
    rows, missed = [], if_missed(figures["whole"][0] - figures["echo"][0] > TARGET_US)
    for name, label, target in (
        ("echo", "Bare echo", ""),
        ("alone", "Serial driver", ""),
        ("whole", "Whole exchange, with the host's limits and recording", f"at most {TARGET_US:g}{missed}"),
        ("opensees", "OpenSeesPy step: `genericClient`, minimal TCP server, linear spring", ""),
    ):
        over = f"{figures[name][0] - figures['echo'][0]:.1f}" if name in ("alone", "whole") else ""
        rows.append([label, *(f"{figure:.1f}" for figure in figures[name]), over, target])
    print_section(
        "A lockstep exchange over a pseudo-terminal",
        "The far end is `hybridlab emulate` with a Bouc-Wen specimen, so each exchange includes both ends' "
        "framing, checksums and limits, and the law. The bare echo moves a frame of the same size and waits "
        f"in the same way. All processes share one core, and take turns for {ROUNDS} rounds of {STEPS} steps.",
        ["Exchange", "Median, us", "p99, us", "Over the echo, us", "Target"],
        rows,
    )


if __name__ == "__main__":
    main()
