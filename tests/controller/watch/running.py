"""A page's server in this process, and a test that waits wherever it is told to."""

import asyncio
import queue
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np

from hybridlab.controller.loop import Connection, Movement, perform
from hybridlab.controller.loop.journal import Journal
from hybridlab.controller.rig import load_rig
from hybridlab.controller.watch.server import PageServer

RIG = """
clock = "real-time"
[specimens.link]
driver = "emulator"
limits = { stroke = "50 mm", velocity = "1 m/s", force = "100 kN" }
actuator = { lag = "2 ms" }
"""
STEPS, DT = 30_000, 0.001


@contextmanager
def served(folder):
    with PageServer(folder) as server, ThreadPoolExecutor(1) as thread:
        thread.submit(server.serve_forever, 0.02)
        try:
            yield server.url
        finally:
            server.shutdown()


@contextmanager
def swaying(campaign, test):
    """Gives `sway(amplitude, cycles)`, which moves the specimen at 1 Hz, on a simulated clock."""
    study, folder = campaign.study, campaign.folder.path
    (folder / "rig.toml").write_text(RIG)
    rig, orders, done = load_rig(folder / "rig.toml", study), queue.Queue(), threading.Semaphore(0)

    async def drive(connection):
        force = np.zeros(1)
        for amplitude, cycles in iter(orders.get, None):
            for phase in 2 * np.pi * DT * np.arange(round(cycles / DT)):
                shape = [1 - np.cos(phase), 2 * np.pi * np.sin(phase), 4 * np.pi**2 * np.cos(phase)]
                await connection.exchange(amplitude / 2 * np.array(shape)[:, None], force)
            done.release()

    async def run():
        connection, movement = Connection(rig), Movement(DT, STEPS)
        try:
            await connection.connect(rig.mount(study, test.parameters))
            notes = connection.describe(movement) | {"number": test.number}
            await perform(connection, movement, drive, Journal(folder / "journals" / "test.journal", notes))
        finally:
            done.release(100)
            await connection.close()

    def sway(amplitude, cycles):
        orders.put((amplitude, cycles))
        done.acquire()

    campaign.start(test.number, "local", physical=False, emulated=True)
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(asyncio.run, run())
        try:
            yield sway
        finally:
            orders.put(None)
            running.result()
