"""Signals that wait in a queue, so that none interrupts a loop halfway through its work."""

import queue
import signal


def catch(signals: queue.SimpleQueue[int], *names: str) -> None:
    """Names that this platform lacks are passed over."""
    for name in names:
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda number, _: signals.put(number))
