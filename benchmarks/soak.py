"""Runs the real gateway through a simulated day, and shows that memory and descriptors stay flat.

    python -m benchmarks.soak [--hours 24] [--wrists 8]

Ptys, Mosquitto, the outbox and the page's board are real; the clock is simulated, a second a step. A port
is unplugged every ten minutes, and the broker is away for one hour in six.
"""

import argparse
import logging
import shutil
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import psutil

from tests.support.boards import Pty
from tests.support.broker import Mosquitto
from tests.support.wrists import text_lines
from wristline.demo.simulated import SimulatedCourier
from wristline.gateway import daemon, wall_clock
from wristline.gateway.config import Config, GatewaySettings, HttpSettings, WristSettings
from wristline.gateway.sensors import Sensors
from wristline.pipeline import Models
from wristline.settings import BrokerSettings
from wristline_ingest import clock

MOST_GROWTH_MB = 5


def soak(folder, hours, wrists):
    broker = Mosquitto(shutil.which("mosquitto") or "/usr/sbin/mosquitto", folder).start()
    ports = [Pty(folder / f"tty{number}") for number in range(wrists)]
    lines = text_lines(SimulatedCourier(0).samples(0, 600).values)
    seconds = [b"".join(lines[at : at + 25]) for at in range(0, len(lines), 25)]
    config = Config(
        gateway=GatewaySettings(state_dir=str(folder / "state")),
        mqtt=BrokerSettings(url=broker.url),
        http=HttpSettings(address="127.0.0.1:0"),
    )
    now, start_s, process = 0.0, int(time.time()), psutil.Process()
    with (
        mock.patch.object(clock, "now", lambda: now),
        mock.patch.object(wall_clock, "time", SimpleNamespace(time=lambda: start_s + now)),
        daemon.running(config, Models.load(None, True), Sensors(config)) as (gateway, _),
    ):
        for number, port in enumerate(ports):
            gateway.add(WristSettings(wearer=f"w-{number}", serial=str(port.path)))
        for second in range(1, hours * 3600 + 1):
            now = second + 0.001
            for number, port in enumerate(ports):
                port.write(seconds[(second + 60 * number) % len(seconds)])
            gateway.tick()
            if second % 600 == 100:
                ports[second // 600 % wrists].unplug()
            elif second % 600 == 130:
                ports[second // 600 % wrists].plug()
            if second % (6 * 3600) == 1800:
                broker.stop()
            elif second % (6 * 3600) == 5400:
                broker.start()
            if second % 3600 == 0:
                outbox, online = gateway.keeper.outbox, sum(wrist.online for wrist in gateway.wrists.values())
                memory_mb = round(process.memory_info().rss / 1e6, 1)
                yield (
                    second // 3600,
                    memory_mb,
                    process.num_fds(),
                    process.num_threads(),
                    online,
                    outbox.last_id,
                    outbox.depth,
                )
    broker.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--hours", type=int, default=24)
    parser.add_argument("--wrists", type=int, default=8)
    logging.disable(logging.WARNING)
    rows = []
    print(
        *(
            f"{title:>12}"
            for title in ("hour", "MB", "descriptors", "threads", "online", "minutes", "waiting")
        )
    )
    with tempfile.TemporaryDirectory() as folder:
        for row in soak(Path(folder), **vars(parser.parse_args())):
            rows.append(row)
            print(*(f"{figure:>12}" for figure in row), flush=True)
    settled, last = rows[min(1, len(rows) - 1)], rows[-1]
    if last[1] - settled[1] > MOST_GROWTH_MB or last[2] > settled[2] or last[3] > settled[3]:
        sys.exit("FAILED: memory, descriptors or threads grew after the second hour")
