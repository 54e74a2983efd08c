import gc
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from hybridlab.controller.loop import Connection, Movement, latest_journal, perform, read_journal
from hybridlab.controller.loop.journal import Journal
from hybridlab.controller.rig import Rig
from hybridlab.substructures.errors import InputError
from tests.studies import build, two_masses

PATH = 0.01 * np.sin(np.arange(40) / 5)


async def record(path, steps=40):
    study = build(two_masses())
    connection, movement = Connection(rig := Rig.emulated(study)), Movement(0.004, steps)
    await connection.connect(rig.mount(study, study.point()))

    async def drive(connection):
        for displacement in PATH:
            await connection.exchange(np.array([[displacement], [0], [0]]), np.zeros(1))

    return await perform(connection, movement, drive, Journal(path, connection.describe(movement)))


async def test_a_test_longer_than_the_ring_waits_for_the_writer_and_loses_no_row(tmp_path, monkeypatch):
    monkeypatch.setattr("hybridlab.controller.loop.journal.RING_ROWS", 17)
    recording = await record(path := tmp_path / "a.journal")
    assert np.array_equal(recording["target"][:, 0], PATH)
    assert np.array_equal(read_journal(path).rows, recording.rows)
    assert np.array_equal(read_journal(path, first=30).rows, recording.rows[30:])
    assert latest_journal(tmp_path) == path and latest_journal(tmp_path / "none") is None


async def test_a_model_cannot_write_past_the_reserved_space(tmp_path):
    recording = await record(tmp_path / "a.journal", steps=10)
    assert len(recording) == 10 and "more than the 10 steps" in recording.notes["reason"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
async def test_the_ring_has_no_name_to_leave_behind_and_goes_with_its_last_user(tmp_path):
    def rings():
        return [line for line in Path("/proc/self/maps").read_text().splitlines() if "/dev/shm/psm_" in line]

    gc.collect()
    before = rings()
    journal = Journal(
        tmp_path / "a.journal", {"steps": 9, "channels": ["a"], "actuators": ["a"], "extras": []}
    )
    (ring,) = set(rings()) - set(before)
    assert ring.endswith("(deleted)")
    rows = journal.ring[1:]
    journal.close()
    del journal
    gc.collect()
    assert not rows.any()
    del rows
    assert rings() == before


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux grants memory that it lacks")
async def test_a_ring_that_does_not_fit_is_refused(tmp_path, monkeypatch):
    usage = shutil.disk_usage
    monkeypatch.setattr(
        shutil,
        "disk_usage",
        lambda path: usage(path)._replace(free=100) if path == "/dev/shm" else usage(path),
    )
    with pytest.raises(OSError, match="/dev/shm has no room"):
        await record(tmp_path / "a.journal")
    assert not list(tmp_path.iterdir())


async def test_a_torn_journal_gives_its_whole_rows_and_another_file_is_refused(tmp_path):
    await record(path := tmp_path / "a.journal")
    path.write_bytes(path.read_bytes()[:-60])
    assert np.array_equal(read_journal(path)["target"][:, 0], PATH[:38])
    for content in (b"", b"time,force\n" * 10):
        path.write_bytes(content)
        with pytest.raises(InputError, match="not a journal"):
            read_journal(path)
