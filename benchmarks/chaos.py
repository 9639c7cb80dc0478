"""Breaks a real gateway in seeded, random ways and checks the record that comes out of the broker.

    python -m benchmarks.chaos [--wrists 20] [--faults 210] [--seed 0]

The wrists are simulated, on real ptys. Three witnesses say which seconds must be in the record: the live
states that a subscriber heard, the outbox as each stop left it, and the harness's own log of when the
gateway was running with a port plugged in, which also covers the times when the broker was down.
"""

import argparse
import contextlib
import functools
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import msgspec

from tests.support.boards import Pty
from tests.support.broker import Mosquitto, wait_for
from tests.support.records import recorded_seconds, stated_seconds
from tests.support.wrists import Player, Proxy, simulated_walk, text_lines
from wristline.gateway.records import Snapshot, unseal
from wristline.messages import Minute
from wristline_inference.minutes import Seconds, totals

FAULTS = ("broker stop", "cut connection", "swallowed bytes", "SIGTERM", "kill -9", "unplug", "garbage")
MOST_LOST_PER_KILL_S = 5
WARM_UP_S = 5  # from the gateway's "runs" line to the first second that is demanded of it
RECOVERY_S = 10  # the same after garbage, or after a port is back, which includes the retry's backoff


def saved_seconds(state_dir):
    """What the outbox holds, read from a copy so that a killed gateway's files stay as it left them."""
    with tempfile.TemporaryDirectory() as copy:
        try:
            for name in ("outbox.sqlite", "outbox.sqlite-wal"):
                with contextlib.suppress(FileNotFoundError):
                    shutil.copy(state_dir / name, copy)
            with contextlib.closing(sqlite3.connect(Path(copy, "outbox.sqlite"))) as db:
                sealed = [record for (record,) in db.execute("SELECT record FROM minutes")]
                for (note,) in db.execute("SELECT value FROM notes WHERE name = 'snapshot'"):
                    sealed += msgspec.msgpack.decode(note, type=Snapshot).open_minutes
        except sqlite3.OperationalError:  # no tables yet
            return set()
    return {(r.wearer, r.start_s + n) for r in map(unseal, sealed) for n in range(60) if r.packed[n]}


@dataclass
class Outcome:
    faults: Counter
    recorded: int
    demanded: int
    repeated_messages: int
    saved_but_lost: int
    lost_without_a_kill: int
    most_lost_per_kill_s: int
    counted_twice: int
    invented: int
    unclean_exits: int

    def failures(self):
        names = ("saved_but_lost", "lost_without_a_kill", "counted_twice", "invented", "unclean_exits")
        failed = [name for name in names if getattr(self, name)]
        return failed + ["most_lost_per_kill_s"] * (self.most_lost_per_kill_s > MOST_LOST_PER_KILL_S)


class Rig:
    def __init__(self, mosquitto, folder, wrists, seed):
        self.rng, self.state_dir, self.log = random.Random(seed), folder / "state", folder / "gateway.log"
        self.broker = Mosquitto(mosquitto, folder).start()
        self.heard, self.network = self.broker.listen(), Proxy(self.broker.port)
        self.ports = {f"w-{number}": Pty(folder / f"tty{number}") for number in range(wrists)}
        self.player = Player(list(self.ports.values()), text_lines(simulated_walk(10).values), 25)
        self.saved, self.unclean_exits = set(), 0
        self.runs, self.kills = [], []  # (up from, up to), and the times of kills
        self.unplugged, self.disturbed = defaultdict(list), defaultdict(list)  # wearer -> (from, to)
        self.start_gateway()

    def start_gateway(self):
        flags = [f"--serial={wearer}={port.path}" for wearer, port in self.ports.items()]
        command = ["run", *flags, "--broker", self.network.url, "--state-dir", self.state_dir]
        with self.log.open("w") as log:
            self.gateway = subprocess.Popen([sys.executable, "-m", "wristline", *command], stderr=log)
        wait_for(lambda: " runs " in self.log.read_text(), "the gateway to start")
        self.up_from = time.time()

    def stop_gateway(self, kill):
        self.unclean_exits += self.gateway.poll() is not None or "Traceback" in self.log.read_text()
        self.runs.append((self.up_from, time.time()))
        if kill:
            self.kills.append(time.time())
            self.gateway.kill()
        else:
            self.gateway.terminate()
        self.unclean_exits += self.gateway.wait(5) != 0 and not kill
        self.saved |= saved_seconds(self.state_dir)

    def inflict(self, fault):
        rng, began = self.rng, time.time()
        wearer, port = rng.choice(list(self.ports.items()))
        if fault in ("SIGTERM", "kill -9"):
            time.sleep(max(0, self.up_from + rng.uniform(1, 14) - time.time()))
            self.stop_gateway(kill=fault == "kill -9")
            self.start_gateway()
        elif fault == "broker stop":
            self.broker.stop()
            time.sleep(rng.uniform(0.1, 3))
            self.broker.start()
        elif fault == "unplug":
            port.unplug()
            time.sleep(rng.uniform(0.1, 4))
            self.unplugged[wearer].append((began, time.time()))
            port.plug()
        elif fault == "garbage":
            port.write(rng.randbytes(rng.randrange(1, 3000)))
        else:
            self.network.swallowing = fault == "swallowed bytes"
            time.sleep(rng.uniform(0.1, 3))
            self.network.cut()
        if fault in ("unplug", "garbage"):
            self.disturbed[wearer].append((began - 2, time.time() + RECOVERY_S))
        time.sleep(rng.uniform(0, 1))

    def drain(self):
        self.stop_gateway(kill=False)
        self.player.stop()
        self.start_gateway()
        wait_for(lambda: not saved_seconds(self.state_dir), "the outbox to empty")
        # The broker keeps a subscriber's messages in order, so this one comes after every minute.
        self.heard.client.publish("end", "end", qos=1)
        self.heard.wait("end")

    def close(self):
        self.gateway.kill()
        self.gateway.wait()
        self.player.stop()
        self.network.close()
        self.broker.close()
        for port in self.ports.values():
            port.unplug()

    def judge(self, faults):
        minutes = self.heard.messages("/minute")
        parts = defaultdict(list)
        for minute in minutes:
            parts[minute["wearer"], minute["start"]].append(msgspec.convert(minute, Minute).per_second())
        merged = [functools.reduce(Seconds.merge, each).packed for each in parts.values()]
        distinct = list({msgspec.json.encode(minute): minute for minute in minutes}.values())
        recorded = set(recorded_seconds(minutes))

        def within(second, spans):
            return any(begin <= second and second + 1 <= end for begin, end in spans)

        demanded = set(stated_seconds(self.heard.messages("/state"))) | {
            (wearer, second)
            for wearer in self.ports
            for up_from, up_to in self.runs
            for second in range(int(up_from) + WARM_UP_S, int(up_to))
            if not within(second, self.disturbed[wearer])
        }
        losses = Counter(
            (wearer, next((kill for kill in self.kills if -1 < kill - second < 10), None))
            for wearer, second in demanded - recorded
        )
        # Counted twice: the merged total is too high, or two different messages claim one second.
        too_many = sum(int(totals(minute).seconds[1:].sum()) for minute in merged) - len(recorded)
        return Outcome(
            faults=faults,
            recorded=len(recorded),
            demanded=len(demanded),
            repeated_messages=len(minutes) - len(distinct),
            saved_but_lost=len(self.saved - recorded),
            lost_without_a_kill=sum(count for (_, kill), count in losses.items() if kill is None),
            most_lost_per_kill_s=max((count for (_, kill), count in losses.items() if kill), default=0),
            counted_twice=too_many + len(recorded_seconds(distinct)) - len(recorded),
            invented=sum(within(second, self.unplugged[wearer]) for wearer, second in recorded),
            unclean_exits=self.unclean_exits,
        )


def run(mosquitto, folder, wrists, faults, seed):
    with contextlib.closing(Rig(mosquitto, folder, wrists, seed)) as rig:
        plan = [FAULTS[number % len(FAULTS)] for number in range(faults)]
        rig.rng.shuffle(plan)
        for fault in plan:
            rig.inflict(fault)
        rig.drain()
        return rig.judge(Counter(plan))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for flag, default in (("--wrists", 20), ("--faults", 210), ("--seed", 0)):
        parser.add_argument(flag, type=int, default=default)
    with tempfile.TemporaryDirectory() as folder:
        outcome = run(
            shutil.which("mosquitto") or "/usr/sbin/mosquitto", Path(folder), **vars(parser.parse_args())
        )
    for name, value in vars(outcome).items():
        print(f"{name.replace('_', ' '):24}{dict(value) if name == 'faults' else value}")
    sys.exit(f"FAILED: {', '.join(outcome.failures())}" if outcome.failures() else 0)
