"""An open serial port, and finding the same USB device again under another name."""

import errno
import os
import threading
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar
from weakref import WeakSet, WeakValueDictionary

import serial
from serial.tools import list_ports
from serial.tools.list_ports_common import ListPortInfo

from wristline_ingest.devices.base import Dialogue, Discard, SetBaud, Write
from wristline_ingest.links.intake import MAX_BYTES_PER_POLL

TTY_BUFFER_BYTES = 4095
CULPRITS = "ModemManager, brltty or a serial monitor"


class Port:
    """Only `read` and `close_soon` are sure not to block."""

    _closing: ClassVar["WeakValueDictionary[str, threading.Thread]"] = WeakValueDictionary()

    def __init__(self, name: str, baud: int, dtr: bool, rts: bool) -> None:
        if closing := self._closing.get(name):  # after a reload, our own lock may still be on it
            closing.join(2)
        self._serial: Any = serial.serial_for_url(
            name, baud, timeout=0, write_timeout=1, exclusive=True, do_not_open=True
        )
        self._serial.dtr, self._serial.rts = dtr, rts
        self._serial.open()
        self._fd: int | None = getattr(self._serial, "fd", None)
        if self._fd is not None:
            # pyserial's own read and write use select(), which fails on a descriptor above 1023.
            # The pipes that cancel them would take four more descriptors a port.
            for pipe in ("read_r", "read_w", "write_r", "write_w"):
                os.close(getattr(self._serial, f"pipe_abort_{pipe}"))

    def read(self) -> bytes:
        if self._fd is None:
            return bytes(self._serial.read(MAX_BYTES_PER_POLL))
        data = b""
        try:
            while len(data) < MAX_BYTES_PER_POLL:
                data += (more := os.read(self._fd, MAX_BYTES_PER_POLL))
                if len(more) < TTY_BUFFER_BYTES // 2:
                    break
        except BlockingIOError:
            pass
        if not data:
            self._serial.in_waiting  # noqa: B018  An unplugged port reads as empty too, but this raises.
        return data

    def perform(self, dialogue: Dialogue) -> None:
        for step in dialogue:
            match step:
                case Write(data, _, pause_s):
                    self._serial.write(data) if self._fd is None else os.write(self._fd, data)
                    time.sleep(pause_s)
                case SetBaud(baud):
                    self._serial.baudrate = baud
                case Discard():
                    self._serial.reset_input_buffer()

    @property
    def baud(self) -> int:
        return int(self._serial.baudrate)

    def close_soon(self) -> None:
        """Closing a tty waits for its output to drain, for up to 30 s."""
        (thread := threading.Thread(target=self.close, name="serial:close", daemon=True)).start()
        self._closing[self._serial.port] = thread

    def close(self) -> None:
        with suppress(OSError):
            if self._fd is not None:
                self._serial.fd = None
                os.close(self._fd)
            self._serial.close()


class PortFinder:
    """Sticks to the USB device first opened: replugging may swap the names of two wearers' sensors."""

    _all: ClassVar["WeakSet[PortFinder]"] = WeakSet()

    def __init__(self, name: str) -> None:
        self._name = name
        self._identity: tuple[object, ...] | None = None
        self._all.add(self)

    def open(self, baud: int, dtr: bool, rts: bool) -> Port:
        ports = usb_identities(Path("/dev").stat().st_mtime_ns if os.name == "posix" else int(time.time()))
        path = os.path.realpath(self._name) if os.name == "posix" else self._name
        name, identity = self._name, ports.get(path)
        # A symbolic link, such as one in /dev/serial/by-id, already says which device is meant.
        if path == self._name and self._identity not in (None, identity):
            if moved := [device for device, each in ports.items() if each == self._identity]:
                name, identity = moved[0], self._identity
            elif identity and any(other._identity == identity for other in list(self._all)):
                raise FileNotFoundError(errno.ENOENT, "another wrist's sensor has taken the name")
        port = Port(name, baud, dtr, rts)
        self._identity = identity
        return port

    def release(self) -> None:
        self._identity = None


def has_serial_number(port: ListPortInfo) -> bool:
    """Cheap bridges have none, or all say 0001."""
    return len(port.serial_number or "") >= 6


@lru_cache(maxsize=1)
def usb_identities(version: int) -> dict[str, tuple[object, ...]]:
    """Listing takes milliseconds, so it is done again only when `version` says that devices came or went."""
    return {
        port.device: (port.vid, port.pid, port.serial_number, (port.location or "").partition(":")[2])
        if has_serial_number(port)
        else (port.vid, port.pid, port.location)
        for port in list_ports.comports()
        if port.vid is not None
    }


def explain(error: Exception) -> str:
    match getattr(error, "errno", None):
        case errno.ENOENT:
            return "no such port. Plug the sensor in; `wristline scan` lists the ports."
        case errno.EACCES | errno.EPERM:
            return "permission denied. Add this user to the group that owns the port, usually dialout."
        case errno.EBUSY | errno.EAGAIN:
            return f"another program has the port. Stop it: often {CULPRITS}."
        case errno.EMFILE:
            return "too many open files. Raise the limit with `ulimit -n` or LimitNOFILE."
        case errno.EIO | errno.ENXIO | errno.ENODEV:
            return f"the port went away. If it is still plugged in, check the cable, and for {CULPRITS}."
    return f"it does not work as a serial port ({error}). `wristline scan` lists the ports."
