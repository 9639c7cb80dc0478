"""Simulated boards on ptys, and a loop that polls links as the gateway does."""

import os
import termios
import threading
import time
import tty
from contextlib import suppress

import numpy as np

from tests.support.broker import wait_for
from tests.support.peripherals import counts, swing
from wristline_ingest import clock


class Poller:
    """`skip` moves the link's time on, so that a test need not sit out a timeout."""

    def __init__(self, link):
        self.link, self.arrivals, self.problems, self.skipped_s = link, [], [], 0.0

    def poll(self):
        if arrival := self.link.poll(clock.now() + self.skipped_s):
            self.arrivals.append(arrival)
        if (problem := self.link.health.problem) and problem not in self.problems:
            self.problems.append(problem)

    def skip(self, seconds):
        self.skipped_s += seconds
        self.poll()

    @property
    def values(self):
        return np.concatenate([np.empty((0, 6)), *(arrival.values for arrival in self.arrivals)])

    def until(self, condition, step_s=0.0):
        wait_for(lambda: self.skip(step_s) or condition(), f"a link; it has said {self.problems}", 30)

    def more(self, count, step_s=0.0):
        before = len(self.values)
        self.until(lambda: len(self.values) >= before + count, step_s)
        return self.values[before:]

    def problem(self, words, step_s=0.0):
        self.until(lambda: any(words in problem for problem in self.problems), step_s)
        return next(problem for problem in self.problems if words in problem)


class Pty:
    """A serial port under a fixed name, that can be unplugged and plugged in again."""

    def __init__(self, path):
        self.path, self.master = path, None
        self._lock = threading.Lock()
        self.plug()

    def plug(self):
        master, slave = os.openpty()
        tty.setraw(slave)
        os.set_blocking(master, False)
        self.path.symlink_to(os.ttyname(slave))
        os.close(slave)
        self.master = master

    def unplug(self):
        with self._lock:
            if self.master is not None:
                self.path.unlink()
                os.close(self.master)
                self.master = None

    def write(self, data):
        with self._lock, suppress(OSError):  # nobody is reading
            if self.master is not None:
                os.write(self.master, data)

    def read(self):
        with suppress(OSError):
            return os.read(self.master, 4096)
        return b""

    def host_baud_is(self, baud):
        return termios.tcgetattr(self.master)[5] == getattr(termios, f"B{baud}")


class Sketch(threading.Thread):
    """Prints in real time. At another baud rate than its own, the host gets noise."""

    rate_hz = 50

    def __init__(self, pty, baud=115200, signal=swing):
        super().__init__(daemon=True)
        self.pty, self.baud, self.signal = pty, baud, signal
        self.first_sample_at = None
        self._done = threading.Event()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self.join()

    def run(self):
        started, time_s, noise = time.monotonic(), 0.0, np.random.default_rng(0)
        self.first_sample_at = time.time()
        while not self._done.wait(started + time_s - time.monotonic()):
            self.obey(self.pty.read())
            data = self.encode(self.signal(np.array([time_s])))
            self.pty.write(data if self.pty.host_baud_is(self.baud) else noise.bytes(len(data)))
            time_s += 1 / self.rate_hz

    def obey(self, data):
        pass

    def encode(self, values):
        return b"%.3f,%.3f,%.3f,%.3f,%.3f,%.3f\r\n" % tuple(values[0])


def witmotion_frame(kind, payload):
    frame = bytes([0x55, kind]) + payload.ljust(8, b"\0")
    return frame + bytes([sum(frame) % 256])


class WitMotionModule(Sketch):
    """As it leaves the factory: four frames at 10 Hz."""

    rate_hz, content, changes_baud, unlocked = 10, 0x1E, True, False

    def obey(self, data):
        for at in range(0, len(data), 5):
            register, value = data[at + 2 : at + 4]
            if self.unlocked and register == 2:
                self.content = value
            elif self.unlocked and register == 3:
                self.rate_hz = {7: 20, 8: 50}[value]
            elif self.unlocked and (register, value) == (4, 6) and self.changes_baud:
                self.baud = 115200
            self.unlocked = data[at : at + 5] == bytes.fromhex("ffaa6988b5")

    def encode(self, values):
        row = counts(values, 2048, 16.384).tobytes()
        payloads = {1: row[:6], 2: row[6:], 3: b"", 4: b""}
        return b"".join(
            witmotion_frame(0x50 + n, data) for n, data in payloads.items() if self.content >> n & 1
        )
