"""Readiness and watchdog messages for systemd. Without it, they go nowhere."""

import contextlib
import os
import socket


def notify(message: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sock:
            sock.setblocking(False)
            sock.sendto(message.encode(), "\0" + address[1:] if address.startswith("@") else address)


def watchdog_interval_s() -> float | None:
    """A third of the limit, which leaves room for the loop's one-second beat."""
    limit = os.environ.get("WATCHDOG_USEC", "")
    ours = os.environ.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
    return int(limit) / 3e6 if ours and limit.isdigit() else None
