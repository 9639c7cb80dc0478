"""Text lines as sketches print them, over a serial port or the Nordic UART Service."""

from collections.abc import Collection, Sequence
from typing import ClassVar

import numpy as np

from wristline_ingest.devices.base import BleDecoder, Block, Dialogue, Subscribe
from wristline_ingest.devices.text_clock import IRREGULAR_LINES, REGULAR_LINES, ClockColumn
from wristline_ingest.devices.text_fields import TIME, UNUSED, Fields, LineReader
from wristline_ingest.devices.text_template import MAX_LINE_BYTES, Template, template_of

UART_SERVICE = "6e400001-b5a3-f393-e0a9-e50e24dcca9e"
UART_WRITE = "6e400002-b5a3-f393-e0a9-e50e24dcca9e"
UART_NOTIFY = "6e400003-b5a3-f393-e0a9-e50e24dcca9e"

MAX_CAREFUL_LINES = 4096
_LARGEST = 1e30
_AXIS_FALLS = 3

Row = dict[int, float]
_ACCEL, _BOTH = frozenset(range(3)), frozenset(range(6))
_LAYOUTS = (_BOTH, _BOTH | {TIME}, _ACCEL, _ACCEL | {TIME})


class TextLines(BleDecoder):
    """Six numbers are a sample at once. Any other layout, or a change of layout, must first repeat."""

    protocol = "text"
    si_units = False
    service = UART_SERVICE
    characteristics: ClassVar[tuple[str, ...]] = (UART_NOTIFY,)

    def __init__(self, columns: tuple[str, ...] | None = None) -> None:
        self._reader = LineReader(columns)
        self._unfinished = b""
        self._skipping = True  # the first line may have lost its start and still hold six numbers
        self._last_line = b""
        self._parts: Row = {}
        self._layout: frozenset[int] | None = None
        self._clock: ClockColumn | None = None
        self._doubtful: list[Row] = []
        self._falls = 0.0
        self._template: Template | None = None
        self._rows: list[tuple[float, ...]] = []

    @classmethod
    def advertised(cls, name: str, services: Collection[str]) -> bool:
        return UART_SERVICE in services

    def start(self) -> Dialogue:
        yield Subscribe(UART_NOTIFY)

    def evidence(self) -> str:
        line = self._last_line or self._unfinished
        return f"It sent {repr(line[:100])[1:]}." if line else ""

    def decode(self, packets: Sequence[bytes]) -> Block | None:
        data = self._unfinished + b"".join(packets)
        end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        # One byte over the limit is enough to have the line refused when it ends.
        lines, self._unfinished = data[:end], data[end : end + MAX_LINE_BYTES + 1]
        if self._skipping and lines:
            self._skipping = False
            lines = lines[len(lines.splitlines()[0]) :]
        if not (lines := lines.strip(b"\r\n")):
            return None
        return self._decode_alike(lines) or self._decode_carefully(lines)

    def _decode_alike(self, lines: bytes) -> Block | None:
        if not (self._template and (table := self._template.read(lines))):
            return None
        values, stamps = table
        if self._clock is None or stamps is None:
            return Block(values)
        if (seconds := self._clock.follow_all(stamps)) is None:
            return None
        return Block(values, seconds if self._clock.seconds_per_tick else None)

    def _decode_carefully(self, text: bytes) -> Block | None:
        lines = text.splitlines()
        self.bad_frames += max(0, len(lines) - MAX_CAREFUL_LINES)
        model = None
        for line in filter(bytes.strip, lines[:MAX_CAREFUL_LINES]):
            fields = self._reader.read(line) if len(line) <= MAX_LINE_BYTES else None
            if fields is None or max(map(abs, fields.numbers)) > _LARGEST:
                self.bad_frames += 1
                model = None
            else:
                model = fields.slots if self._add_line(fields) and line is lines[-1] else None
            self._last_line = line
        self._template = template_of(text, model) if model and not self._doubtful else None
        if not self._rows:
            return None
        table, self._rows = np.array(self._rows), []
        timed = self._clock and self._clock.seconds_per_tick
        return Block(table[:, :6].astype(np.float32), table[:, TIME] if timed else None)

    def _add_line(self, fields: Fields) -> bool:
        """True if the line was a whole sample by itself."""
        row = dict(zip(fields.slots, fields.numbers, strict=True))
        row.pop(UNUSED, None)
        if 0 in row and self._parts:  # ax begins a sample, so the one before had no gyroscope or lost a line
            self._add_row(self._parts)
            self._parts = {}
        if not fields.named or row.keys() >= _BOTH:
            return self._add_row(row)
        if 0 in row or self._parts:
            self._parts = row | self._parts
        if self._parts.keys() >= _BOTH:
            self._add_row(self._parts)
            self._parts = {}
        return False

    def _add_row(self, row: Row) -> bool:
        if self._layout is None and row.keys() == _BOTH:
            self._layout = _BOTH
        if row.keys() == self._layout and self._accept(row):
            self._drop_doubtful(len(self._doubtful))
            return True
        if row.keys() not in _LAYOUTS:
            self.bad_frames += 1
            return False
        if self._doubtful:
            before = self._doubtful[-1]
            fell = before.keys() == row.keys() and row.get(TIME, 0) < before.get(TIME, 0)
            # A clock falls when the board restarts. A column that keeps falling is an axis.
            self._falls = min(self._falls + 1, 2 * _AXIS_FALLS) if fell else max(0, self._falls - 0.01)
            if fell or before.keys() != row.keys():
                self._drop_doubtful(len(self._doubtful))
        self._doubtful.append(row)
        self._drop_doubtful(len(self._doubtful) - IRREGULAR_LINES)
        if len(self._doubtful) >= REGULAR_LINES:
            self._adopt_doubtful()
        return False

    def _adopt_doubtful(self) -> None:
        layout, clock = frozenset(self._doubtful[0]), None
        if TIME in layout:
            clock = ClockColumn.recognise([row[TIME] for row in self._doubtful])
            if clock is None or self._falls > _AXIS_FALLS:
                return
            self._falls = 0
        if self._layout is not None:
            self.restarts += 1
            self._rows.clear()
        self._layout, self._clock, self.has_gyro = layout, clock, layout >= _BOTH
        self.bad_frames += sum(not self._accept(row) for row in self._doubtful)
        self._doubtful.clear()

    def _drop_doubtful(self, count: int) -> None:
        if count > 0:
            self.bad_frames += count
            del self._doubtful[:count]

    def _accept(self, row: Row) -> bool:
        seconds = self._clock.follow(row[TIME]) if self._clock else 0.0
        if seconds is not None:
            self._rows.append((row[0], row[1], row[2], row.get(3, 0), row.get(4, 0), row.get(5, 0), seconds))
        return seconds is not None


class TextPackets(TextLines):
    """Sketches that send one reading in each notification, with no line end."""

    protocol = "text-packets"

    @classmethod
    def advertised(cls, name: str, services: Collection[str]) -> bool:
        return False

    def decode(self, packets: Sequence[bytes]) -> Block | None:
        return super().decode([b"\n%b\n" % b"\n".join(packet.rstrip(b"\0\r\n") for packet in packets)])
