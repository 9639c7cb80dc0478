import json
import re

import numpy as np
import pytest

from tests.support.fleet import at, fill, minute, on_the_wire, query, random_timeline
from wristline.errors import WristlineError
from wristline.fleet import privacy, store
from wristline.fleet.database import open_database
from wristline.messages import encode

START = at("2025-01-03T09:00:00Z")
LEAVER = "leaver-77"


@pytest.fixture
def url(database_url):
    rng = np.random.default_rng(3)
    wearers = (LEAVER, "leaver-770", "w-1")
    fill(database_url, [minute(START + n, random_timeline(rng), who) for n in range(100) for who in wearers])
    fill(database_url, [minute(START, wearer=LEAVER, source="replay")])
    _, payload = on_the_wire(minute(START, wearer=LEAVER))
    with open_database(database_url) as database:
        topics = (f"wristline/{LEAVER}/minute", "wristline/w-1/minute")
        store.set_aside(database, [store.Malformed(topic, "cut off", payload[:-9]) for topic in topics])
    return database_url


def test_an_export_is_the_merged_messages(database_url, command):
    halves = [
        minute(START, "w" * 30 + "-" * 30, gateway="a"),
        minute(START, "-" * 30 + "u" * 30, gateway="b"),
    ]
    fill(database_url, [*halves, minute(START, wearer="w-2")])
    whole = json.loads(encode(minute(START, "w" * 30 + "u" * 30, gateway="a")))
    exported = json.loads(command("wearer", "export", "w-1", "--db", database_url))
    assert exported == whole | {"gateways": ["a", "b"], "models": ["m"]}


def test_an_export_holds_everything_of_one_wearer_only(url, command, monkeypatch):
    monkeypatch.setattr(privacy, "_PAGE", 7)
    lines = [json.loads(line) for line in command("wearer", "export", LEAVER, "--db", url).splitlines()]
    assert [line.get("source", "aside") for line in lines] == ["live"] * 100 + ["replay", "aside", "aside"]
    assert LEAVER not in command("wearer", "export", "w-1", "--db", url)


def test_erased_data_is_gone_from_the_files(url, command, report, request, tmp_path):
    def files_naming_them():
        folder = tmp_path
        if url.startswith("postgresql"):
            query(url, "CHECKPOINT")
            [(number,)] = query(url, "SELECT oid FROM pg_database WHERE datname = current_database()")
            folder = request.getfixturevalue("postgres").folder / "data" / "base" / str(number)
        return [path for path in folder.iterdir() if re.search(rb"leaver-77(?!0)", path.read_bytes())]

    others = report(url)[2:]
    with open_database(url) as held_open_like_a_collector:
        held_open_like_a_collector.query("UPDATE wearers SET latest = latest + 1")
        assert files_naming_them()
        assert "Erased 101 minutes" in command("wearer", "erase", LEAVER, "--yes", "--db", url)
        assert not files_naming_them()
    assert report(url) == others


def test_a_backlog_does_not_bring_erased_minutes_back(url, command, report):
    command("wearer", "erase", LEAVER, "--yes", "--db", url)
    fill(url, [minute(START, wearer=LEAVER)])
    assert not report(url, "--wearer", LEAVER)
    fill(url, [minute(store.this_minute() + 2, wearer=LEAVER)])
    assert report(url, "--wearer", LEAVER)[0]["steps"] == 108


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (("erase", "w-1"), "--yes"),
        (("erase", "w-9", "--yes"), "nothing of w-9"),
        (("export", "w-9"), "nothing of"),
    ],
)
def test_a_slip_erases_nothing(sqlite_url, command, report, words, advice):
    fill(sqlite_url, [minute(START)])
    with pytest.raises(WristlineError, match=advice):
        command("wearer", *words, "--db", sqlite_url)
    assert len(report(sqlite_url)) == 1


def test_expiry_keeps_minutes_and_totals_in_step(url, report):
    kept = report(url, "--from", "2025-01-03T09:30Z")
    with open_database(url) as database:
        list(privacy.expire(database, START + 40))
    assert report(url) == kept
    assert query(url, "SELECT min(minute), count(DISTINCT source) FROM minutes") == [(START + 30, 1)]
