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


async def test_a_torn_journal_gives_its_whole_rows_and_another_file_is_refused(tmp_path):
    await record(path := tmp_path / "a.journal")
    path.write_bytes(path.read_bytes()[:-60])
    assert np.array_equal(read_journal(path)["target"][:, 0], PATH[:38])
    for content in (b"", b"time,force\n" * 10):
        path.write_bytes(content)
        with pytest.raises(InputError, match="not a journal"):
            read_journal(path)
