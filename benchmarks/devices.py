"""What the devices cost, on simulated sensors: `python -m benchmarks.devices [decode|gateway]`.

decode   CPU to decode one second of each protocol, beside a plain loop over lines
gateway  the real `wristline run` on each kind of sensor: delay of the first state, missing states, CPU
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

import numpy as np
import psutil

from benchmarks.live import cpu_s
from tests.support import peripherals
from tests.support.bluez import BlueZ
from tests.support.boards import Pty, Sketch, WitMotionModule, witmotion_frame
from tests.support.broker import Mosquitto
from tests.support.decoding import converse
from tests.support.peripherals import PERIPHERALS, swing
from wristline_ingest.devices.metamotion import MetaMotion
from wristline_ingest.devices.movesense import Movesense
from wristline_ingest.devices.polar import PolarVeritySense
from wristline_ingest.devices.text import TextLines
from wristline_ingest.devices.witmotion import WitMotionBle, WitMotionSerial
from wristline_ingest.links.push import PushHub

SECONDS = 100
TEXT_FORMS = {
    "text, six numbers": "{0:.3f},{1:.3f},{2:.3f},{3:.3f},{4:.3f},{5:.3f}\r\n",
    "text, with a clock": "{t},{0:.3f},{1:.3f},{2:.3f},{3:.3f},{4:.3f},{5:.3f}\r\n",
    "text, labelled": "AccelX:{0:.2f},AccelY:{1:.2f},AccelZ:{2:.2f}, "
    "GyroX:{3:.2f},GyroY:{4:.2f},GyroZ:{5:.2f}\r\n",
    "text, padded": "{0:8.3f}{1:8.3f}{2:8.3f}{3:8.3f}{4:8.3f}{5:8.3f}\r\n",
}


def printed(form):
    rows = swing(np.arange(25 * SECONDS) / 25)
    lines = [form.format(*row, t=40 * index).encode() for index, row in enumerate(rows)]
    return [[b"".join(lines[at : at + 25])] for at in range(0, len(lines), 25)]


def notified(sensor, **traits):
    vars(sensor).update(traits)
    seconds = [[] for _ in range(SECONDS)]
    for first in range(0, SECONDS * sensor.rate_hz - sensor.batch, sensor.batch):
        times = (first + np.arange(sensor.batch)) / sensor.rate_hz
        seconds[int(times[0])] += [packet for _, packet in sensor.encode(times, swing(times))]
    return seconds


def started(kind, *replies):
    converse((decoder := kind()).start(), map(bytes.fromhex, replies))
    return decoder.decode


def plain_loop(packets):
    return np.array(
        [[float(field) for field in line.split(",")] for line in packets[0].decode().splitlines()]
    )


def pushed():
    link = (hub := PushHub()).link("*")
    return lambda packets: (hub.receive(packets[0]), link.poll(time.monotonic() + 1e6))


def decode(_):
    cycle = witmotion_frame(0x51, b"\1\2\3\4\5\6") + witmotion_frame(0x52, b"\6\5\4\3\2\1")
    cases = {"plain loop, six numbers": (lambda: plain_loop, printed(TEXT_FORMS["text, six numbers"]))}
    cases |= {name: (lambda: TextLines().decode, printed(form)) for name, form in TEXT_FORMS.items()}
    cases |= {
        "WitMotion BLE": (
            lambda: WitMotionBle().decode,
            notified(peripherals.WitMotion(), rate_hz=50, batch=2),
        ),
        "WitMotion serial": (lambda: WitMotionSerial().decode, [[cycle * 50]] * SECONDS),
        "Polar": (
            lambda: started(PolarVeritySense, "0f6e02", "f002020000", "f002050000"),
            notified(peripherals.Polar(), running={2: [], 5: []}),
        ),
        "MetaMotion": (
            lambda: started(MetaMotion, *peripherals.MetaMotion.replies),
            notified(peripherals.MetaMotion()),
        ),
        "Movesense": (lambda: Movesense().decode, notified(peripherals.Movesense(), reference=99)),
        "Sensor Logger": (pushed, [[peripherals.watch_message(n, 1_700_000_000)] for n in range(SECONDS)]),
    }
    best = dict.fromkeys(cases, np.inf)
    for _ in range(7):
        for name, (make, seconds) in cases.items():
            (work := make())(seconds[0])
            began = time.process_time()
            for packets in seconds[1:]:
                work(packets)
            best[name] = min(best[name], (time.process_time() - began) / (SECONDS - 1))
    print("| One second of | CPU µs | Against the plain loop |\n|---|---|---|")
    for name, cost in best.items():
        print(f"| {name} | {cost * 1e6:.0f} | {cost / best['plain loop, six numbers']:.2f} |")


def gateway(args):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        broker = Mosquitto(shutil.which("mosquitto") or "/usr/sbin/mosquitto", folder).start()
        stack.callback(broker.close)
        heard = broker.listen("wristline/+/state")
        kinds = [(name, kind) for name, kind in PERIPHERALS.items() if name in args.only] * args.each
        adapters = [f"hci{number}" for number in range(len(kinds) // 5 + 1)]
        bluez = stack.enter_context(BlueZ(adapters, connections=len(kinds) + 16, period_s=args.burst))
        sensors = {f"{name}-{n}": bluez.add(kind(n)) for n, (name, kind) in enumerate(kinds)}
        flags = [f"--ble={wearer}={sensor.address}" for wearer, sensor in sensors.items()]
        boards = {"serial-text": Sketch, "serial-witmotion": WitMotionModule}
        wired = [f"{name}-{n}" for n in range(args.each) for name in boards if name in args.only]
        ptys = {wearer: Pty(folder / wearer) for wearer in wired}
        flags += [f"--serial={wearer}={pty.path}" for wearer, pty in ptys.items()]
        for sensor in sensors.values():
            sensor.in_range = False
        (folder / "config.toml").write_text(f"[ble]\nadapters = {adapters}\n")
        flags += ["-c", folder / "config.toml", "--broker", broker.url, "--state-dir", folder / "state"]
        environment = os.environ | {"DBUS_SYSTEM_BUS_ADDRESS": bluez.address}
        process = psutil.Popen(
            [sys.executable, "-m", "wristline", "run", *flags], env=environment, stdout=subprocess.DEVNULL
        )
        stack.callback(process.wait)
        stack.callback(process.terminate)
        time.sleep(5)
        for turn in range(args.each):  # each turn begins at another moment of the gateway's second
            for sensor in bluez.peripherals[
                turn * len(kinds) // args.each : (turn + 1) * len(kinds) // args.each
            ]:
                sensor.in_range = True
            for name in boards.keys() & args.only:
                sensors[f"{name}-{turn}"] = stack.enter_context(boards[name](ptys[f"{name}-{turn}"]))
            time.sleep(1 + 1 / args.each)
        for wearer in sensors:
            heard.wait(f"/{wearer}/state", 5)
        before = cpu_s(process.pid)
        time.sleep(args.seconds)
        cost = (cpu_s(process.pid) - before) / args.seconds / len(sensors)

        print("| Sensor | First state, s | Missing states | Median age of a state, s |\n|---|---|---|---|")
        for name in args.only:
            firsts, missing, ages = [], 0, []
            for wearer in (wearer for wearer in sensors if wearer.rpartition("-")[0] == name):
                states = [(json.loads(body), at) for topic, body, at in heard.heard if f"/{wearer}/" in topic]
                ends = [datetime.fromisoformat(state["time"]).timestamp() for state, _ in states]
                firsts.append(states[0][1] - sensors[wearer].first_sample_at)
                missing += round(ends[-1] - ends[0]) + 1 - len(ends)
                ages += [at - end for (_, at), end in zip(states, ends, strict=True)]
            print(f"| {name} | {max(firsts):.1f} | {missing} | {np.median(ages):.2f} |")
        print(f"\nWhole gateway, {len(sensors)} wrists: {cost * 1e6:.0f} µs of CPU per wrist-second")


if __name__ == "__main__":
    everything = [*PERIPHERALS, "serial-text", "serial-witmotion"]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=["decode", "gateway"])
    parser.add_argument("--only", nargs="+", choices=everything, default=everything)
    parser.add_argument("--each", type=int, default=4, help="sensors of each kind")
    parser.add_argument("--burst", type=float, default=0.02, help="seconds between the radio's bursts")
    parser.add_argument("--seconds", type=float, default=30)
    arguments = parser.parse_args()
    {"decode": decode, "gateway": gateway}[arguments.what](arguments)
