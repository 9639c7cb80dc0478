"""Drains a week's backlog for 100 wearers beside 100 live wrists, watching memory and live latency.

python -m benchmarks.backlog [--days 7]
"""

import argparse
import contextlib
import json
import shutil
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

import numpy as np
import psutil

from benchmarks.live import WRISTLINE, latency_s, serial_wrists, started
from tests.support.broker import Mosquitto, free_port
from wristline.gateway.outbox import Outbox
from wristline.gateway.records import Record, seal
from wristline.messages import parse_time
from wristline_inference.minutes import CODES, pack

WEARERS = 100


def fill(path, days):
    outbox, second = Outbox(path, 2048), int(pack(36, CODES.index("walk"), 2, 108, 0))
    for minute in range(days * 1440):
        for number in range(WEARERS):
            start_s = 1_767_225_600 + 60 * minute
            outbox.add(
                seal(Record(f"old-{number}", "g", start_s, [second] * 60, (), "m", "simulated", None, True))
            )
        if minute % 100 == 0:
            outbox.commit()
    outbox.close()
    return outbox.depth


def main(days):
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp")))
        queued = fill(folder / "outbox.sqlite", days)
        print(f"{queued} minutes, {(folder / 'outbox.sqlite').stat().st_size / 1e6:.0f} MB on disk")
        broker = Mosquitto(shutil.which("mosquitto") or "/usr/sbin/mosquitto", folder).start()
        stack.callback(broker.close)
        listen = ["mosquitto_sub", "-p", str(broker.port), "-t"]
        stack.enter_context(started([*listen, "wristline/+/state", "-F", "%U %p"], folder / "states"))
        stack.enter_context(started([*listen, "wristline/+/minute", "-F", "%t"], folder / "minutes"))
        sources, _ = stack.enter_context(serial_wrists(folder, WEARERS))
        address = f"127.0.0.1:{free_port()}"
        command = [
            *WRISTLINE,
            "run",
            *sources,
            "--broker",
            broker.url,
            "--state-dir",
            folder,
            "--http",
            address,
        ]
        gateway, begin, memory_mb = stack.enter_context(started(command, folder / "log")), time.time(), []
        time.sleep(10)
        while json.load(urllib.request.urlopen(f"http://{address}/healthz"))["backlog_minutes"] > WEARERS:
            memory_mb.append(psutil.Process(gateway.pid).memory_info().rss / 1e6)
            time.sleep(1)
        took_s = time.time() - begin
        time.sleep(2)
        lines = (line.split(" ", 1) for line in (folder / "states").read_text().splitlines()[:-1])
        ends = [(float(at), parse_time(json.loads(payload)["time"])) for at, payload in lines]
        latencies = [latency_s(at, end) for at, end in ends if begin + 10 < end < begin + took_s]
        heard = int(subprocess.check_output(["grep", "-c", "/old-", folder / "minutes"]))
    print(f"{heard} heard in {took_s:.0f} s; memory {min(memory_mb):.0f} to {max(memory_mb):.0f} MB")
    print(f"{len(latencies)} live states meanwhile, p99 latency {1000 * np.percentile(latencies, 99):.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--days", type=int, default=7)
    main(parser.parse_args().days)
