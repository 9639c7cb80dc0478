import sqlite3
import stat
import zlib

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wristline.errors import WristlineError
from wristline.gateway import outbox as outbox_module
from wristline.gateway.outbox import Outbox
from wristline.gateway.records import Record, Snapshot, seal

WALKING = 0x24326C00


def record(minute, seconds=60, on_host_clock=True):
    packed = [WALKING] * seconds + [0] * (60 - seconds)
    return seal(Record("w", "g", 60 * minute, packed, (), "m", "live", None, on_host_clock))


def waiting(outbox):
    outbox.after(0, 10**6)  # reading is what finds damage
    return [entry.record.start_s // 60 for entry in outbox.after(0, 10**6)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "outbox.sqlite"


def filled(path, count, max_mb=100):
    outbox = Outbox(path, max_mb)
    for minute in range(count):
        outbox.add(record(minute))
    outbox.commit()
    return outbox


def test_minutes_stay_in_order_until_removed_and_files_are_private(path):
    outbox = filled(path, 5)
    assert {stat.S_IMODE(file.stat().st_mode) for file in path.parent.iterdir()} == {0o600}
    for entry in outbox.after(1, 2):
        outbox.remove(entry.id)
    assert waiting(outbox) == [0, 3, 4]
    outbox.close()
    reopened = Outbox(path, 100)
    assert (waiting(reopened), reopened.depth) == ([0, 3, 4], 3)


def test_an_interrupted_minute_is_queued_once(path):
    outbox = filled(path, 1)
    outbox.note("snapshot", msgspec.msgpack.encode(Snapshot((record(1, seconds=20),), last_second=79)))
    outbox.commit()
    for _ in range(2):
        reopened = Outbox(path, 100)
        assert (waiting(reopened), reopened.last_second) == ([0, 1], 79)


def test_format_1_opens(path):
    blob = "99a177a1673cdc003cce24326c00" + "00" * 59 + "90a16da46c697665c0c3"
    sealed = bytes.fromhex(blob) + zlib.crc32(bytes.fromhex(blob)).to_bytes(4)
    with sqlite3.connect(path) as db:
        db.execute("CREATE TABLE minutes (id INTEGER PRIMARY KEY, queued_at INTEGER, record BLOB)")
        db.execute("CREATE TABLE notes (name TEXT PRIMARY KEY, value BLOB NOT NULL)")
        db.execute("PRAGMA user_version = 1")
        db.execute("INSERT INTO minutes VALUES (1, 0, ?)", (sealed,))
    [entry] = Outbox(path, 100).after(0, 10)
    [minute] = entry.record.to_messages()
    assert (minute.start, minute.timeline[:2], minute.mets[0], minute.cadences[0]) == (
        "1970-01-01T00:01:00Z",
        "w-",
        3.6,
        108,
    )


def test_a_newer_format_is_refused_and_left_alone(path):
    sqlite3.connect(path).execute("PRAGMA user_version = 2").connection.close()
    before = path.read_bytes()
    with pytest.raises(WristlineError, match="newer wristline"):
        Outbox(path, 100)
    assert path.read_bytes() == before


def test_a_full_outbox_keeps_minutes_in_memory_and_recovers(path, caplog):
    outbox = filled(path, 4000, max_mb=1)
    outbox.commit()
    assert "full" in outbox.problem
    assert [entry.levelname for entry in caplog.records] == ["ERROR"]
    assert waiting(outbox) == list(range(4000))
    for entry in outbox.after(0, 3000):
        outbox.remove(entry.id)
    outbox.close()
    assert outbox.problem is None
    assert waiting(Outbox(path, 1)) == list(range(3000, 4000))


def test_past_the_memory_limit_losses_are_counted(path, monkeypatch, caplog):
    monkeypatch.setattr(outbox_module, "MOST_IN_MEMORY", 10)
    assert filled(path, 13).lost == 3
    assert "LOST" in caplog.text


@pytest.mark.parametrize(
    ("damage", "least_rescued"),
    [
        (lambda data: b"not a database" * 1000, 0),
        (lambda data: data[:40960] + bytes(4096) + data[45056:], 480),
        (lambda data: data[:45000] + bytes([data[45000] ^ 1]) + data[45001:], 499),
        (lambda data: data[: len(data) // 2], 200),
    ],
    ids=["overwritten", "a page of zeros", "a flipped bit", "cut short"],
)
def test_a_damaged_file_is_kept_aside_and_what_is_sound_is_rescued(path, damage, least_rescued, caplog):
    filled(path, 500).close()
    damaged = damage(path.read_bytes())
    path.write_bytes(damaged)
    outbox = Outbox(path, 100)
    outbox.add(record(500))
    outbox.commit()
    minutes = waiting(outbox)
    assert least_rescued < len(minutes) == outbox.depth <= 500
    assert minutes == sorted(set(minutes))
    assert minutes[-1] == 500
    assert "damaged" in caplog.text
    assert list(path.parent.glob("outbox.sqlite.damaged-*"))


@given(st.integers(0, 59) | st.integers(64, 120) | st.integers(3800, 4095), st.integers(1, 255))
def test_no_damage_to_the_header_or_schema_stops_the_outbox(tmp_path_factory, place, flipped):
    path = tmp_path_factory.mktemp("damage") / "outbox.sqlite"
    filled(path, 30).close()
    data = bytearray(path.read_bytes())
    data[place] ^= flipped
    path.write_bytes(data)
    outbox = Outbox(path, 100)
    outbox.add(record(99))
    outbox.commit()
    outbox.close()
    assert waiting(Outbox(path, 100))[-1] == 99


def test_a_clock_correction_moves_this_runs_minutes_even_after_a_restart(path):
    outbox = filled(path, 2)
    outbox.add(record(2, on_host_clock=False))
    outbox.move(first_id=2, seconds=3615)
    outbox.add(record(70))
    outbox.close()
    entries = Outbox(path, 100).after(0, 10)
    sent = [(m.start[11:16], m.seconds["walk"]) for e in entries for m in e.record.to_messages(e.move_s)]
    assert sent == [("00:00", 60), ("01:01", 45), ("01:02", 15), ("00:02", 60), ("01:10", 60)]
