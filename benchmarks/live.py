"""Measures a running gateway from outside: simulated wrists in, Mosquitto and `mosquitto_sub` out. Linux."""

import contextlib
import http.client
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from tests.support.bluez import BlueZ
from tests.support.boards import Pty
from tests.support.broker import Mosquitto, free_port, wait_for
from tests.support.peripherals import WitMotion, looped
from tests.support.wrists import Player, text_lines
from wristline.demo.simulated import SimulatedCourier
from wristline.messages import parse_time
from wristline_ingest.resample import LAST_S

WRISTLINE = [sys.executable, "-m", "wristline"]
# A window's last sample is the first at or after LAST_S, and the clock's fit may date it a period late.
_LAST_SAMPLE_S = LAST_S - 1 / 25
_SETTLE_S = 20  # until the sensors' units are known


@dataclass
class Figures:
    wrists: int
    cpu_us: float
    """Per wrist-second: every thread, user and system."""
    memory_mb: float
    delivered: float
    """The share of the expected states that the subscriber heard."""
    latency_p99_ms: float | None

    @property
    def core_share(self):
        return self.cpu_us * self.wrists / 1e6


def cpu_s(pid):
    """To the nanosecond, where /proc gives hundredths of a second."""
    return time.clock_gettime(~pid << 3 | 2)


def latency_s(heard_at, window_end):
    return heard_at - window_end - _LAST_SAMPLE_S


@contextlib.contextmanager
def started(command, output, **options):
    with output.open("w") as sink, subprocess.Popen(command, stdout=sink, stderr=sink, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def serial_wrists(folder, count):
    ports = [Pty(folder / f"tty{number}") for number in range(count)]
    player = Player(ports, text_lines(SimulatedCourier(0).samples(0, 300).values), 25)
    yield [f"--serial=w-{number}={port.path}" for number, port in enumerate(ports)], {}
    player.stop()
    for port in ports:
        port.unplug()


@contextlib.contextmanager
def ble_wrists(folder, count):
    """WitMotion at 50 Hz, two samples a notification."""
    signal = looped(SimulatedCourier(0).samples(0, 60))
    with BlueZ(controller_links=count) as bluez:
        addresses = [bluez.add(WitMotion(number, signal)).address for number in range(count)]
        environment = {"DBUS_SYSTEM_BUS_ADDRESS": bluez.address, "WRISTLINE_BLE_MAX_LINKS": str(count)}
        yield [f"--ble=w-{number}={address}" for number, address in enumerate(addresses)], environment


@contextlib.contextmanager
def pushed_wrists(folder, count):
    """Sensor Logger over HTTP at 50 Hz, a message a second, each phone at its own moment."""
    port, token, stopping = free_port(), "benchmark-token", threading.Event()
    signal = looped(SimulatedCourier(0).samples(0, 60))
    keys = [f"{name}{axis}" for name in ("acceleration", "rotationRate", "gravity") for axis in "XYZ"]

    def push():
        begin, phones = time.time(), [http.client.HTTPConnection("127.0.0.1", port) for _ in range(count)]
        for turn in range(10**7):
            message, phone = divmod(turn, count)
            if stopping.wait(max(0, begin + turn / count - time.time())):
                return
            times = begin + turn / count - 1 + np.arange(1, 51) / 50
            rows = np.hstack([signal(times) - [9.8, 0, 0, 0, 0, 0], np.tile([9.8, 0, 0], (50, 1))])
            readings = [
                {"name": "wrist motion", "time": int(at * 1e9), "values": dict(zip(keys, row, strict=True))}
                for at, row in zip(times.tolist(), rows.tolist(), strict=True)
            ]
            body = {"messageId": message, "sessionId": "s", "deviceId": f"p{phone}", "payload": readings}
            try:
                phones[phone].request("POST", f"/push/{token}", json.dumps(body).encode())
                phones[phone].getresponse().read()
            except (OSError, http.client.HTTPException):  # the gateway is not up yet, or has gone
                phones[phone].close()

    threading.Thread(target=push, daemon=True).start()
    flags = [f"--push=w-{number}=p{number}" for number in range(count)]
    yield [*flags, f"--http=127.0.0.1:{port}"], {"WRISTLINE_PUSH_TOKEN": token}
    stopping.set()


def measure(wrists, count, seconds, flags=(), baseline_model=None):
    """Our gateway with its default settings, or the baseline if its model is given."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with contextlib.ExitStack() as stack:
        # Not the temporary folder, which may be memory: the outbox must pay for a real disk.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp")))
        broker = Mosquitto(shutil.which("mosquitto") or "/usr/sbin/mosquitto", folder).start()
        stack.callback(broker.close)
        heard, log = folder / "heard", folder / "log"

        listen = ["mosquitto_sub", "-p", str(broker.port), "-t", "wristline/+/state", "-F", "%U %p"]
        stack.enter_context(started(listen, heard))
        sources, environment = stack.enter_context(wrists(folder, count))
        command = [
            *WRISTLINE,
            "run",
            *sources,
            *flags,
            "--broker",
            broker.url,
            "--state-dir",
            folder / "state",
        ]
        if baseline_model:
            paths = [source.rpartition("=")[2] for source in sources]
            command = [sys.executable, "-m", "benchmarks.baseline", baseline_model, str(broker.port), *paths]
            environment = {"ORT_DISABLE_TELEMETRY": "1"}  # as wristline sets it
        gateway = stack.enter_context(started(command, log, env=os.environ | environment))
        wait_for(lambda: heard.stat().st_size, "the first state")
        time.sleep(_SETTLE_S + (0.5 - time.time()) % 1)
        begin, cpu_before = time.time(), cpu_s(gateway.pid)
        time.sleep(seconds)
        cpu_us = (cpu_s(gateway.pid) - cpu_before) / (time.time() - begin) / count * 1e6
        memory_mb = psutil.Process(gateway.pid).memory_info().rss / 1e6
        time.sleep(3)
        lines = heard.read_text().splitlines()[:-1]

    states = [(float(at), json.loads(payload)) for at, payload in (line.split(" ", 1) for line in lines)]
    if baseline_model:
        return Figures(
            count,
            cpu_us,
            memory_mb,
            sum(0 < at - begin <= seconds for at, _ in states) / count / seconds,
            None,
        )
    ends = {(state["wearer"], parse_time(state["time"])): at for at, state in states}
    latencies = [latency_s(at, end) for (_, end), at in ends.items() if 0 < end - begin <= seconds]
    return Figures(
        count, cpu_us, memory_mb, len(latencies) / count / seconds, 1000 * np.percentile(latencies, 99)
    )
