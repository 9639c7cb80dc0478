"""Bangle.js, whose Nordic UART is a JavaScript console. It has an accelerometer but no gyroscope."""

from collections.abc import Collection

from wristline_ingest.devices.base import Dialogue, Discard, Write
from wristline_ingest.devices.text import UART_NOTIFY, UART_WRITE, TextLines

# 03 clears the input line and 10 turns its echo off. Setting the interval also stops the watch from
# slowing to 1.25 Hz when still. The name `wl` lets a later connection replace the handler.
_STOP = b"\x03\x10if(global.wl)Bangle.removeListener('accel',wl)\n"
_START = (
    b"\x10wl=a=>Bluetooth.println([a.x,a.y,a.z].map(v=>v.toFixed(3)).join(','));"
    b"Bangle.on('accel',wl);Bangle.setPollInterval(80)\n"
)


def _type(code: bytes) -> Dialogue:
    for at in range(0, len(code), 20):
        yield Write(code[at : at + 20], UART_WRITE)


class Bangle(TextLines):
    protocol = "bangle"
    characteristics = (UART_NOTIFY, UART_WRITE)

    @classmethod
    def advertised(cls, name: str, services: Collection[str]) -> bool:
        return name.startswith("Bangle.js")

    def start(self) -> Dialogue:
        yield from super().start()
        yield from _type(_STOP + _START)
        yield Discard()

    def stop(self) -> Dialogue:
        return _type(_STOP)
