"""Measures the collector, the report and the live page, on simulated minutes.

    python -m benchmarks.fleet [collect] [report] [page] [--postgres] [--keep DIR]

Needs Mosquitto; `page` needs Chromium. Wall time means something only on an idle machine, so CPU time
stands beside it.
"""

import argparse
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import psutil

from benchmarks.live import cpu_s
from tests.support import fleet
from tests.support.broker import Mosquitto, wait_for
from wristline.board import Board
from wristline.fleet import store
from wristline.fleet.database import open_database
from wristline.fleet.records import Record
from wristline.messages import encode
from wristline.web.server import WebServer
from wristline_inference.activities import ACTIVITIES

WRISTLINE = [sys.executable, "-m", "wristline"]
START = fleet.at("2026-10-01T05:00:00Z")
rng = np.random.default_rng(0)
PATTERNS = [fleet.seconds_of(fleet.random_timeline(rng)) for _ in range(499)]


def collect(url, folder, wearers=2000, each=30):
    """The collector drains a backlog, ordered as a fleet sends: every wearer, then the next minute."""
    messages = [
        fleet.on_the_wire(fleet.minute(START + n, PATTERNS[(w + n) % len(PATTERNS)], f"w-{w:05}"))
        for n in range(each)
        for w in range(wearers)
    ]
    with closing(Mosquitto(shutil.which("mosquitto") or "/usr/sbin/mosquitto", folder).start()) as broker:
        command = [*WRISTLINE, "collect", "--broker", broker.url, "--db", url]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as first:
            next(line for line in first.stderr if "connected" in line)
            time.sleep(1)
            first.terminate()
        fleet.publish(broker.port, messages)
        last = "SELECT count(*) FROM wearers WHERE latest = ?"
        started = time.perf_counter()
        with (
            subprocess.Popen(command, stderr=subprocess.DEVNULL) as collector,
            open_database(url) as database,
        ):
            while database.query(last, START + each - 1)[0][0] < wearers:
                time.sleep(0.1)
            wall, cpu = time.perf_counter() - started, cpu_s(collector.pid)
            memory = psutil.Process(collector.pid).memory_info().rss
            collector.terminate()
        [(count,)] = fleet.query(url, "SELECT count(*) FROM minutes")
        if count != len(messages):
            raise SystemExit(f"only {count} of {len(messages)} minutes were stored")
        print(
            f"collect: {count:,} minutes of {np.mean([len(m[1]) for m in messages]):.0f} bytes, "
            f"start-up included: {count / wall:,.0f} a second, {count / cpu:,.0f} a CPU-second, "
            f"{memory / 1e6:.0f} MB; broker {cpu_s(broker.process.pid) / count * 1e6:.0f} µs a minute"
        )


def report(url, wearers=100, days=30, shift=480):
    with open_database(url, create=True) as database:
        records = [Record(pattern, ("depot-1",), ("wrist-1",)) for pattern in PATTERNS]
        for day in range(days * (not store.list_wearers(database))):
            for wearer in range(wearers):
                first = START + day * 1440 + wearer % 3 * 480 + wearer % 17
                keys = [(f"w-{wearer:03}", "live", first + n) for n in range(shift)]
                store.add_minutes(
                    database, [(key, records[(key[2] + wearer) % len(records)]) for key in keys]
                )
        [(count,)] = database.query("SELECT count(*) FROM minutes")
        size_sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        [(size,)] = database.query(
            "SELECT pg_database_size(current_database())" if database.shared else size_sql
        )
    print(f"report: {count:,} minutes, {size / count:.0f} bytes each; wall s (CPU s)")
    roster = ["--shift", "early=07:10-15:10", "--shift", "late=15:10-23:10", "--shift", "night=23:10-07:10"]
    modes = {f"--by {by}": ["--by", by] for by in ("wearer", "day", "shift")} | {"roster at :10": roster}
    for name, mode in modes.items():
        cells = []
        for form in ("table", "csv", "json", "html"):
            command = [*WRISTLINE, "report", "--db", url, "--tz", "Europe/Berlin", "--format", form, *mode]
            started, before = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
            cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
            cells.append(f"{form} {time.perf_counter() - started:.2f} ({cpu:.2f})")
        print(f"  {name:14}", "  ".join(cells))


def page(wearers=500, seconds=10):
    board, now = Board(), int(time.time())

    def tick(second):
        return [fleet.state(second, ACTIVITIES[(w + second // 9) % 7], f"w-{w:03}") for w in range(wearers)]

    ticks = [tick(second) for second in range(now - 120, now)]
    started = time.thread_time()
    for states in ticks:
        board.add_states(states)
    feed_us = (time.thread_time() - started) / len(ticks) / wearers * 1e6
    with closing(WebServer(":0", board)) as server, fleet.chromium(shutil.which("chromium")) as browser:
        tab = browser.new_page(viewport={"width": 1440, "height": 900})
        tab.goto(server.url)
        wait_for(lambda: tab.locator(".card").count() == wearers)
        session = tab.context.new_cdp_session(tab)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})

        def busy():
            metrics = {m["name"]: m["value"] for m in session.send("Performance.getMetrics")["metrics"]}
            return np.array([metrics["TaskDuration"], time.process_time() - time.thread_time()])

        before = busy()
        for second in range(now, now + seconds):
            board.add_states(tick(second))
            time.sleep(1)
        tab_ms, server_ms = (busy() - before) / seconds * 1e3
    print(
        f"page: {wearers} wearers: feeding the board {feed_us:.1f} µs a state; for an open tab each second, "
        f"{server_ms:.1f} ms in the server, {tab_ms:.0f} ms in the browser's main thread; "
        f"a state message is {len(encode(ticks[0][2]))} bytes"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["collect", "report", "page"])
    parser.add_argument("--postgres", action="store_true", help="in a cluster of its own, in place of SQLite")
    parser.add_argument("--keep", type=Path, help="keep the month's SQLite file here, and reuse it")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        cluster = stack.enter_context(fleet.postgres_cluster(fsync="on")) if args.postgres else None
        if "collect" in args.parts:
            collect(cluster.new_database() if cluster else f"sqlite:///{scratch}/collect.db", Path(scratch))
        if "report" in args.parts:
            report(cluster.new_database() if cluster else f"sqlite:///{args.keep or scratch}/month.db")
    if "page" in args.parts:
        page()


if __name__ == "__main__":
    main()
