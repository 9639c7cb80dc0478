"""The fast path for text: many lines that differ from a known good one only in their numbers."""

import struct
from functools import lru_cache

import msgspec
import numpy as np
from numpy.typing import NDArray

from wristline_ingest.devices.text_fields import TIME, split_at_numbers
from wristline_ingest.samples import Values

MAX_LINE_BYTES = 512
_NUMERALS = b"0123456789.-"
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
# A longer run of digits could overflow a float32 or the limit on a line, which the careful path checks.
_TOO_MANY_DIGITS = b"0" * 21
# JSON's numbers are a strict subset of those that a line may hold, and msgspec reads them fastest.
_parse = msgspec.json.Decoder(list[float]).decode


class Template:
    def __init__(
        self, pieces: tuple[bytes, ...], line_end: bytes, slots: tuple[int, ...], padded: bool
    ) -> None:
        """`pieces` is the text around the numbers of a line."""
        first, *between, last = pieces
        self._first, self._last, self._line_end = first, last, line_end
        self._skeleton = (first + b"".join(between) + last + line_end).translate(None, _NUMERALS)
        self._joints = sorted({*between, last + line_end + first} - {b","}, key=len, reverse=True)
        self._padded = padded
        self._width = len(slots)
        self._clock = slots.index(TIME) if TIME in slots else None
        axes = [slots.index(axis) for axis in range(6) if axis in slots]
        in_order = axes == list(range(axes[0], axes[0] + len(axes)))
        self._axes = slice(axes[0], axes[-1] + 1) if in_order else axes
        self._has_gyro = len(axes) == 6

    def read(self, lines: bytes) -> tuple[Values, NDArray[np.float64] | None] | None:
        """The samples and clock column of lines without their last line end, or None if any line differs."""
        if self._padded:
            if max(map(len, lines.splitlines())) > MAX_LINE_BYTES:
                return None
            lines = _unpadded(lines)
        skeleton = lines.translate(None, _NUMERALS) + self._line_end
        count = len(skeleton) // len(self._skeleton)
        if (
            skeleton != self._skeleton * count
            or not (lines.startswith(self._first) and lines.endswith(self._last))
            or _TOO_MANY_DIGITS in lines.translate(_DIGITS_TO_ZERO)
        ):
            return None
        body = lines[len(self._first) : len(lines) - len(self._last)]
        for joint in self._joints:
            body = body.replace(joint, b",")
        try:
            packed = struct.pack(f"{count * self._width}d", *_parse(b"[%b]" % body))
        except (msgspec.DecodeError, struct.error):
            return None
        table = np.ndarray((count, self._width), np.float64, packed)
        if self._has_gyro:
            values = table[:, self._axes].astype(np.float32)
        else:
            values = np.zeros((count, 6), np.float32)
            values[:, :3] = table[:, self._axes]
        return values, None if self._clock is None else table[:, self._clock]


def template_of(lines: bytes, slots: tuple[int, ...]) -> Template | None:
    """From the last of these lines, whose numbers were found to have these slots."""
    line_end = b"\n" if b"\r" not in lines else b"\r\n" if b"\n" in lines else b"\r"
    line, padded = lines.splitlines()[-1], b"  " in lines
    pieces = tuple(split_at_numbers(_unpadded(line) if padded else line))
    # With 42 numerals to a number at most, such a line cannot outgrow the limit.
    fits = sum(map(len, pieces)) + 42 * len(slots) <= MAX_LINE_BYTES
    return _cached(pieces, line_end, slots, padded) if fits and len(pieces) == len(slots) + 1 else None


_cached = lru_cache(maxsize=64)(Template)


def _unpadded(lines: bytes) -> bytes:
    """Columns of fixed width have more or fewer spaces, as their numbers shrink and grow."""
    while b"  " in lines:
        lines = lines.replace(b"  ", b" ")
    return lines.replace(b"\n ", b"\n").replace(b", ", b",").replace(b": ", b":").lstrip(b" ")
