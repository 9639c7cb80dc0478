"""Key presses from standard input, each with the time at which it came."""

import os
import queue
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from wristline_ingest import clock


@contextmanager
def key_presses() -> Iterator[queue.SimpleQueue[tuple[float, str]]]:
    presses: queue.SimpleQueue[tuple[float, str]] = queue.SimpleQueue()

    def listen() -> None:
        with suppress(OSError):
            while typed := os.read(0, 64):
                if not typed.startswith(b"\x1b"):  # an arrow key ends in a letter too
                    for key in typed.decode("ascii", "ignore").lower():
                        presses.put((clock.now(), key))

    with ExitStack() as stack:
        if sys.platform != "win32" and os.isatty(0):  # on Windows, a key takes effect with Enter
            import termios
            import tty

            stack.enter_context(suppress(termios.error))  # by then, the terminal may have hung up
            stack.callback(termios.tcsetattr, 0, termios.TCSAFLUSH, termios.tcgetattr(0))
            tty.setcbreak(0)
        threading.Thread(target=listen, name="keys", daemon=True).start()
        yield presses
