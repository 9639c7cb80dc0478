"""Sensors on real ptys, and a network that can be cut."""

import contextlib
import socket
import threading
import time

import numpy as np

from wristline_ingest.samples import Samples


def simulated_walk(seconds, rate_hz=25, start_s=0.0):
    """For plumbing only: it moves like an arm, and is no evidence of accuracy."""
    times = np.arange(round(seconds * rate_hz)) / rate_hz
    swing, step = np.sin(2 * np.pi * 0.9 * times), np.sin(2 * np.pi * 1.8 * times)
    values = np.column_stack(
        [9.8 + 2.5 * step, -3 + 1.5 * swing, 1 + 0.6 * step, 0.5 * swing, 0.3 * step, 1.5 * swing]
    )
    values += np.random.default_rng(0).normal(0, 0.1, values.shape)
    return Samples(times + start_s, values.astype(np.float32))


def text_lines(values):
    return [(",".join(f"{value:.3f}" for value in row) + "\r\n").encode() for row in values.tolist()]


class Player(threading.Thread):
    """Writes lines to ports in real time, round and round."""

    def __init__(self, ports, lines, rate_hz):
        super().__init__(daemon=True)
        self.ports, self.lines, self.rate_hz = ports, lines, rate_hz
        self.started_at = time.time()
        self._stopping = threading.Event()
        self.start()

    def run(self):
        begin, count = time.monotonic(), 0
        while not self._stopping.wait(max(0, begin + count / self.rate_hz - time.monotonic())):
            for number, port in enumerate(self.ports):
                port.write(self.lines[(count + 7 * number) % len(self.lines)])
            count += 1

    def stop(self):
        self._stopping.set()
        self.join()


class Proxy:
    """Passes TCP on to a port on loopback, until it is cut or stalled."""

    def __init__(self, target_port):
        self._target = ("127.0.0.1", target_port)
        self._server = socket.create_server(("127.0.0.1", 0))
        self.url = f"mqtt://127.0.0.1:{self._server.getsockname()[1]}"
        self.swallowing = False
        self._sockets = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        for sock in list(self._sockets):
            with contextlib.suppress(OSError):
                sock.shutdown(socket.SHUT_RDWR)
        self.swallowing = False

    def close(self):
        self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()
        self.cut()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._server.accept()
                try:
                    server = socket.create_connection(self._target)
                except OSError:
                    client.close()
                    continue
                self._sockets |= {client, server}
                for pair in ((client, server), (server, client)):
                    threading.Thread(target=self._pump, args=pair, daemon=True).start()

    def _pump(self, source, sink):
        broken = False
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                # Once bytes are missing, TCP would never deliver later ones.
                if not (broken := broken or self.swallowing):
                    sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
        self._sockets.discard(source)
        source.close()
