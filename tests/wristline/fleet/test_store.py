import random
import stat
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support.fleet import at, fill, minute, query, random_timeline
from wristline.errors import WristlineError
from wristline.fleet import store
from wristline.fleet.database import open_database
from wristline.fleet.records import figures, read_minute

START = at("2027-01-03T09:10:00Z")


def disagreeing_minutes():
    rng = np.random.default_rng(1)
    return [
        minute(START + n, random_timeline(rng), wearer, gateway)
        for n in range(10)
        for wearer in ("w-1", "w-2")
        for gateway in ("depot-1", "depot-2", "van-3")
    ]


def contents(url):
    return [
        query(url, f"SELECT * FROM {table} ORDER BY 1, 2, 3") for table in ("minutes", "quarters", "wearers")
    ]


def test_any_order_and_any_repetition_store_the_same(database_url, tmp_path):
    messages, clean = disagreeing_minutes(), f"sqlite:///{tmp_path}/clean.db"
    fill(clean, messages)
    shuffled = random.Random(0).sample(messages * 2, len(messages) * 2)
    for start in range(0, len(shuffled), 11):
        fill(database_url, shuffled[start : start + 11])
    assert contents(database_url) == contents(clean)
    with open_database(database_url) as database:
        _, packed = store.read_minutes(database, "w-1", "live", [(START, START + 10)])
        quarters = store.read_quarters(database, "w-1", "live", START, START + 10)
    assert quarters[:, :2].tolist() == [[START, START + 4], [START + 5, START + 9]]
    assert quarters[:, 2:].sum(axis=0).tolist() == figures(packed).sum(axis=0).tolist()


def test_writers_side_by_side_lose_and_double_nothing(postgres, sqlite_url):
    messages, url = disagreeing_minutes(), postgres.new_database()
    fill(sqlite_url, messages)

    def write(seed):
        with open_database(url, create=True) as database:
            arrivals = [read_minute(message) for message in messages[seed::3]]
            for start in range(0, len(arrivals), 2):
                store.add_minutes(database, arrivals[start : start + 2][:: (-1) ** seed])

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, range(3)))
    assert contents(url) == contents(sqlite_url)


def test_a_replay_stays_apart_from_the_real_record(sqlite_url, report):
    fill(sqlite_url, [minute(START, "s" * 60), minute(START, "r" * 60, source="replay")])
    rows = report(sqlite_url)
    assert [(row["source"], row["steps"]) for row in rows] == [("live", 0), ("replay", 162)]
    assert report(sqlite_url, "--source", "live") == rows[:1]


def test_set_aside_messages_are_counted_for_ever_and_kept_up_to_a_limit(database_url, monkeypatch):
    monkeypatch.setattr(store, "MAX_SET_ASIDE", 3)
    with open_database(database_url, create=True) as database:
        counts = [
            store.set_aside(database, [store.Malformed("t", "why", bytes([0, n]))] * 2) for n in range(3)
        ]
    assert counts == [2, 4, 6]
    assert query(database_url, "SELECT payload FROM set_aside ORDER BY number") == [
        (b"\0\1",),
        (b"\0\2",),
        (b"\0\2",),
    ]


def test_a_newer_schema_is_refused(database_url):
    fill(database_url, [])
    query(database_url, "UPDATE wristline SET version = 2")
    with pytest.raises(WristlineError, match="schema version 2"):
        fill(database_url, [])


def test_the_files_are_private(sqlite_url, tmp_path):
    with open_database(sqlite_url, create=True):
        assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {0o600}


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        ("sqlite:///{tmp}/missing.db", "no database at"),
        ("sqlite://{tmp}/minutes.db", "write sqlite:////"),
        ("sqlite:///{tmp}/notes.txt", "not a database"),
        ("sqlite://minutes.db", "must be sqlite:///FILE"),
        ("mysql://me:hunter2@127.0.0.1/x", "must be sqlite:///FILE"),
        ("host=127.0.0.1 password=hunter2", "must be sqlite:///FILE"),
    ],
)
def test_a_wrong_database_is_explained(url, advice, tmp_path):
    (tmp_path / "notes.txt").write_text("Some notes, long enough to be taken for a header. " * 9)
    with pytest.raises(WristlineError, match=advice) as error:
        open_database(url.format(tmp=tmp_path))
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize("password", ["hunter2", "x@hunter2", "hunter2/x", "hunter2%zz"])
def test_no_error_shows_the_password(postgres, password):
    with pytest.raises(WristlineError) as error:
        open_database(f"postgresql://nobody:{password}@127.0.0.1:{postgres.port}/missing")
    assert "hunter2" not in str(error.value)
