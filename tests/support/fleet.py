"""Simulated minutes, a PostgreSQL cluster of our own, and Debian's Chromium."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from paho.mqtt import client as paho

from tests.support.broker import free_port, wait_for
from wristline.fleet import store
from wristline.fleet.database import open_database
from wristline.fleet.records import read_minute
from wristline.messages import GatewayHealth, State, build_minute, encode, format_time, parse_time
from wristline_inference import minutes
from wristline_inference.activities import LETTERS

# By letter: MET in tenths, level, cadence.
TYPICAL = {
    "-": (0, 0, 0),
    "n": (0, 0, 0),
    "s": (13, 1, 0),
    "t": (15, 1, 0),
    "o": (25, 2, 0),
    "w": (35, 2, 108),
    "r": (85, 3, 162),
    "u": (68, 4, 90),
    "d": (35, 4, 96),
}


def at(text):
    return int(parse_time(text) // 60)


def seconds_of(timeline):
    met, level, cadence = np.array([TYPICAL[letter] for letter in timeline]).T
    codes = ["".join(LETTERS.values()).index(letter) for letter in timeline]
    return minutes.Seconds(minutes.pack(met, codes, level, cadence, np.zeros(60)))


def minute(start, timeline="w" * 60, wearer="w-1", gateway="depot-1", source="live"):
    seconds = seconds_of(timeline) if isinstance(timeline, str) else timeline
    return build_minute(seconds, wearer=wearer, gateway=gateway, start_s=start * 60, model="m", source=source)


def state(second, activity="walk", wearer="w-1", source=None):
    met, level, cadence = TYPICAL[LETTERS.get(activity, "o")]
    return State(wearer, format_time(second), activity, 0.9, level or None, met / 10, cadence, source)


def health(*wrists, gateway="depot-1", backlog=0, problems=()):
    return GatewayHealth(
        gateway,
        format_time(0),
        "0.1.0",
        "m",
        not problems,
        backlog,
        backlog * 60.0,
        list(problems),
        list(wrists),
    )


def random_timeline(rng, length=60):
    letters = rng.choice(list("sstttwwwwoudr-n"), length)
    return "".join(np.repeat(letters, rng.integers(3, 25, length))[:length])


def fill(url, messages):
    arrivals = [read_minute(message) for message in messages]
    with open_database(url, create=True) as database:
        for start in range(0, len(arrivals), store.BATCH):
            store.add_minutes(database, arrivals[start : start + store.BATCH])


def query(url, sql, *values):
    with open_database(url) as database:
        return database.query(sql, *values)


def on_the_wire(message):
    return f"wristline/{message.wearer}/minute", encode(message)


def publish(port, messages, qos=1):
    """Returns when the broker has taken every (topic, payload)."""
    client = paho.Client(paho.CallbackAPIVersion.VERSION2)
    client.max_inflight_messages_set(0)
    client.connect("127.0.0.1", port)
    client.loop_start()
    wait_for(client.is_connected, "the publisher to connect")
    for start in range(0, len(messages), 1000):
        sent = [client.publish(topic, payload, qos) for topic, payload in messages[start : start + 1000]]
        sent[-1].wait_for_publish(60)
    client.disconnect()
    client.loop_stop()


def postgres_programs():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    return Path(found[-1]).resolve().parent if found[-1] else None


class Postgres:
    def __init__(self, folder, fsync):
        self.folder, self.fsync, self.port = folder, fsync, free_port()
        # PostgreSQL refuses to run as root.
        self.user = "postgres" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(folder, self.user)
        self._run(
            "initdb", "--no-sync", "--auth=trust", "--username=tester", "--encoding=UTF8", "--no-locale"
        )

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -c fsync={self.fsync}"
        self._run("pg_ctl", "start", "--wait", "-o", options, "-l", self.folder / "log")

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=fast")

    def new_database(self):
        import psycopg

        name, server = f"test_{uuid.uuid4().hex}", f"postgresql://tester@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run(self, program, *arguments):
        command = [postgres_programs() / program, *arguments, "-D", self.folder / "data"]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def postgres_cluster(fsync="off"):
    # Not under pytest's own folder, which the postgres user cannot enter.
    with tempfile.TemporaryDirectory() as folder:
        cluster = Postgres(Path(folder), fsync)
        cluster.start()
        try:
            yield cluster
        finally:
            cluster.stop()


@contextmanager
def chromium(path):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        arguments = ["--disable-background-networking", "--disable-gpu"]
        yield playwright.chromium.launch(executable_path=path, args=arguments)
