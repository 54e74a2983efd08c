"""A lockstep exchange through Mosquitto on this machine, beside a bare aiomqtt echo. Linux only."""

import asyncio
import os
import signal
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import aiomqtt
import numpy as np

from benchmarks.serial_exchange import DT, FRAME_BYTES, STEPS, time_exchanges
from benchmarks.support import mqtt_echo
from benchmarks.support.bay import HYBRIDLAB, running, write_files
from benchmarks.support.figures import print_section
from hybridlab.controller.loop.connection import Connection
from hybridlab.controller.rig import load_rig
from hybridlab.controller.study import load_study
from tests.brokers import BrokerProcess

ROUNDS, TARGET = 4, 1.3
KEYS = 'driver = "mqtt"\ntopic = "hybridlab/devices/bay1"\n'


async def time_echo(near: aiomqtt.Client) -> list[float]:
    frame, times, replies = bytes(FRAME_BYTES), [], near.messages
    for _ in range(STEPS):
        start = perf_counter()
        await near.publish(mqtt_echo.DOWN, frame)
        await anext(replies)
        times.append(perf_counter() - start)
    return times


async def measure(broker: BrokerProcess) -> tuple[list[float], list[float]]:
    """The echo's times, and ours."""
    echo, ours = [], []

    def files(user: str) -> tuple[Path, Path]:
        (folder := broker.folder / user).mkdir()
        return write_files(folder, 1, 1 / DT, "lockstep", KEYS + broker.keys(user))

    def login(user: str) -> tuple:
        return broker.port, user, broker.login(user).password_file, broker.login(user).ca_file or ""

    study_file, rig_file = files("controller")
    study = load_study(study_file)
    connection = Connection(rig := load_rig(rig_file, study))
    with (
        running(sys.executable, mqtt_echo.__file__, *login("bay2")) as far,
        running(*HYBRIDLAB, "emulate", study_file, "--rig", files("bay1")[1]) as device,
    ):
        assert all(each.stdout and each.stdout.readline() == b"ready\n" for each in (far, device))
        async with mqtt_echo.client(*login("controller")) as near:
            await near.subscribe(mqtt_echo.UP)
            for _ in range(ROUNDS):
                await connection.connect(rig.mount(study, study.point()))
                ours += (await time_exchanges(connection))[0]
                # The idle device's servo clock would otherwise take its share of the echo's core.
                device.send_signal(signal.SIGSTOP)
                try:
                    echo += await time_echo(near)
                finally:
                    device.send_signal(signal.SIGCONT)
        await connection.close()
    return echo, ours


def main() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    rows = []
    for label, tls in (("TLS", True), ("Plain", False)):
        with tempfile.TemporaryDirectory() as folder, BrokerProcess(folder, "mosquitto", tls=tls) as broker:
            echo, ours = (1e6 * np.percentile(times, [50, 99]) for times in asyncio.run(measure(broker)))
        figures = (f"{median:.0f} ({tail:.0f})" for median, tail in (echo, ours))
        rows.append([label, *figures, f"{ours[0] / echo[0]:.2f}", f"at most {TARGET}"])
    print_section(
        "A lockstep exchange over MQTT",
        "Mosquitto runs on loopback with the shipped configuration. The far end of an exchange is `hybridlab "
        "emulate` with a Bouc-Wen specimen, so it includes both ends' framing, limits and the recording. The echo "
        "moves a frame of the same size with aiomqtt at QoS 0 and TCP_NODELAY. All processes share one core, and "
        f"take turns for {ROUNDS} rounds of {STEPS} steps.",
        ["Link", "Bare echo: median (p99), us", "Exchange: median (p99), us", "Ratio of medians", "Target"],
        rows,
    )


if __name__ == "__main__":
    main()
