import json
import random
import re
import signal
import urllib.request
from collections import Counter
from functools import partial

import numpy as np
import pytest

from tests.support.broker import wait_for
from tests.support.fleet import at, fill, minute, on_the_wire, publish, query, random_timeline, state
from wristline.errors import WristlineError
from wristline.fleet.database import open_database
from wristline.fleet.store import this_minute
from wristline.messages import encode
from wristline_ingest.recordings import write_recording

START = at("2025-01-03T09:00:00Z")


def count(url, table="minutes"):
    try:
        return query(url, f"SELECT count(*) FROM {table}")[0][0]
    except WristlineError:
        return 0


@pytest.fixture
def collector(spawn, mosquitto):
    """Starts a collector, and returns once the broker has logged its subscription."""
    log = mosquitto.folder / "subscriptions.log"
    mosquitto.stop()
    mosquitto.start = partial(
        mosquitto.start, "allow_anonymous true", "log_type subscribe", f"log_dest file {log}"
    )
    mosquitto.start()

    def start(url, *flags):
        before = log.read_text().count("/minute")
        process = spawn("collect", "--broker", mosquitto.url, "--db", url, *flags)
        wait_for(
            lambda: log.read_text().count("/minute") > before or process.poll() is not None, "the collector"
        )
        return process

    return start


def two_gateways(length):
    """What one faultless gateway would send, and the same seconds overlapping, split and repeated."""
    rng, clean, messy = np.random.default_rng(4), [], []
    for n in range(length):
        for wearer in ("w-1", "w-2", "w-3"):
            timeline, cut = random_timeline(rng), int(rng.integers(10, 50))
            clean.append(minute(START + n, timeline, wearer))
            messy.append(minute(START + n, timeline[: cut + 5].ljust(60, "-"), wearer, "depot-1"))
            messy.append(minute(START + n, timeline[cut:].rjust(60, "-"), wearer, "depot-2"))
    messy += messy[::3]
    random.Random(0).shuffle(messy)
    return clean, [on_the_wire(message) for message in messy]


def test_overlap_duplicates_and_a_kill_give_the_totals_of_a_clean_run(
    collector, mosquitto, database_url, report, tmp_path
):
    clean, messy = two_gateways(700)
    fill(f"sqlite:///{tmp_path}/clean.db", clean)
    expected = report(f"sqlite:///{tmp_path}/clean.db", "--by", "shift")
    first = collector(database_url)
    publish(mosquitto.port, messy[:1000])
    wait_for(lambda: count(database_url), "the first commit")
    # The kill comes while the collector holds minutes that it has received and cannot commit.
    with open_database(database_url) as database, database.transaction("alone"):
        publish(mosquitto.port, messy[1000:3000])
        first.kill()
        first.wait()
    publish(mosquitto.port, messy[3000:])
    assert report(database_url, "--by", "shift") != expected
    if database_url.startswith("postgresql"):
        wait_for(lambda: not query(database_url, "SELECT 1 FROM pg_locks WHERE locktype = 'advisory'"))
    second = collector(database_url)
    wait_for(lambda: report(database_url, "--by", "shift") == expected, "the totals of the clean run")
    second.terminate()
    assert second.wait() == 0


def test_two_collectors_share_the_load_and_one_can_leave(collector, mosquitto, postgres, report, sqlite_url):
    (clean, messy), url = two_gateways(100), postgres.new_database()
    fill(sqlite_url, clean)
    first, second = collector(url), collector(url)
    log = mosquitto.folder / "subscriptions.log"
    wait_for(lambda: log.read_text().count(" 1 $share") == 2, "both to share")
    publish(mosquitto.port, messy)
    wait_for(lambda: report(url) == report(sqlite_url), "the totals of the clean run")
    second.terminate()
    second.wait()
    assert 0 < int(re.search(r"stored (\d+)", second.output())[1]) < len(messy) * 0.6

    publish(mosquitto.port, [on_the_wire(minute(START + n, wearer="w-4")) for n in range(20)])
    assert collector(url, "--leave").wait() == 0
    publish(mosquitto.port, [on_the_wire(minute(START + n, wearer="w-5")) for n in range(20)])
    wait_for(lambda: count(url) == len(clean) + 40, "every minute")

    # Alone again, it has a subscription that outlasts a restart of the broker.
    wait_for(lambda: log.read_text().count("-1 1 wristline/+/minute") == 2, "a plain subscription")
    first.terminate()
    first.wait()
    mosquitto.stop()
    mosquitto.start()
    publish(mosquitto.port, [on_the_wire(minute(START, wearer="w-6"))])
    collector(url)
    wait_for(lambda: count(url) == len(clean) + 41, "the minute sent meanwhile")


def test_minutes_outlast_a_restart_of_the_broker_while_the_collector_is_away(
    collector, mosquitto, database_url
):
    first = collector(database_url)
    first.terminate()
    first.wait()
    publish(mosquitto.port, [on_the_wire(minute(START))])
    mosquitto.stop()
    mosquitto.start()
    publish(mosquitto.port, [on_the_wire(minute(START + 1))])
    collector(database_url)
    wait_for(lambda: count(database_url) == 2, "both minutes")


def test_a_burst_arrives_whole_through_a_broker_on_its_default_limits(collector, mosquitto, sqlite_url):
    mosquitto.stop()
    mosquitto.start("max_queued_messages 1000")
    process = collector(sqlite_url)
    process.send_signal(signal.SIGSTOP)
    # Padded, so that few messages fill the socket's buffers.
    messages = [on_the_wire(minute(START + n)) for n in range(2500)]
    publish(mosquitto.port, [(topic, payload.ljust(10_000)) for topic, payload in messages])
    process.send_signal(signal.SIGCONT)
    wait_for(lambda: count(sqlite_url) == len(messages), "every minute")


def test_report_after_a_replay_gives_the_totals_of_classify(
    collector, mosquitto, sqlite_url, report, wristline_cli, real_walk, tmp_path
):
    write_recording(tmp_path / "walk.csv", real_walk)
    collector(sqlite_url)
    run = wristline_cli(
        "run", "--replay", f"w-1={tmp_path}/walk.csv", "--speed", 1000, "--broker", mosquitto.url
    )
    assert run.returncode == 0, run.stderr
    lines = wristline_cli("classify", tmp_path / "walk.csv", "--format", "jsonl").stdout.splitlines()
    states = [json.loads(line) for line in lines]
    wait_for(lambda: sum(sum(row["energy_level_seconds"]) for row in report(sqlite_url)) == len(states))
    [row] = report(sqlite_url)
    del row["seconds"]["no_data"]
    assert +Counter(row["seconds"]) == Counter(state["activity"] for state in states)
    # Each of at most five minutes is rounded.
    assert row["steps"] == pytest.approx(sum(state["cadence"] for state in states) / 60, abs=2.5)
    assert row["met_minutes"] == pytest.approx(sum(state["met"] for state in states) / 60, abs=0.0025)
    assert row["source"] == "replay"


def test_minutes_outlast_a_restart_of_the_database(collector, mosquitto, postgres):
    url = postgres.new_database()
    process = collector(url)
    postgres.stop()
    try:
        publish(mosquitto.port, [on_the_wire(minute(START + n)) for n in range(50)])
        wait_for(lambda: "Retrying" in process.output(), "the complaint")
    finally:
        postgres.start()
    wait_for(lambda: count(url) == 50, "every minute")


def test_a_malformed_message_is_set_aside_and_the_page_shows_the_rest(collector, mosquitto, database_url):
    process = collector(database_url, "--http", "127.0.0.1:0")
    topic, good = on_the_wire(minute(START))
    awkward = good.replace(b'"model":"m"', b'"model":"\\u0000\'"')
    publish(mosquitto.port, [(topic, bad) for bad in (b"", b"\0\xff", b"x" * 10**6, good[:99], awkward)])
    wait_for(lambda: count(database_url) == 1 and count(database_url, "set_aside") == 4)
    page = re.search(r"http://\S+", process.output())[0]

    def get(path):
        with urllib.request.urlopen(page + path) as response:
            return response.read().decode()

    wait_for(lambda: "wristline_collector_set_aside_total 4.0" in get("metrics"))
    assert get("healthz") == "ok\n"
    assert "<dd>108</dd>" in get("day?wearer=w-1&date=2025-01-03")
    live = ("wristline/w-2/state", encode(state(0, "run", "w-2")))
    wait_for(lambda: publish(mosquitto.port, [live]) or '"run"' in get("live.json"))
    assert '"w-1"' in get("live.json")
    assert "4 malformed" in get("live.json")


def test_nothing_expires_unless_retention_is_set(collector, mosquitto, sqlite_url):
    fill(sqlite_url, [minute(this_minute() - days * 1440) for days in (9000, 31, 29)])
    first = collector(sqlite_url)
    publish(mosquitto.port, [on_the_wire(minute(this_minute()))])
    wait_for(lambda: count(sqlite_url) == 4)
    first.terminate()
    first.wait()
    collector(sqlite_url, "--keep-days", "30")
    wait_for(lambda: count(sqlite_url) == 2)


def test_a_second_collector_on_one_sqlite_file_is_refused(collector, sqlite_url):
    collector(sqlite_url)
    second = collector(sqlite_url)
    assert second.wait() == 2
    assert "another collector" in second.output()
