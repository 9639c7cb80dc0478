"""Polar's PMD data frames: plain or delta-compressed samples of one sensor, stamped at the last."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wristline_ingest.samples import G, Values

ACCEL, GYRO = 2, 5
HEADER_BYTES = 10
RATE_HZ = 52
_PERIOD_NS = 1e9 / RATE_HZ
_MAX_SAMPLES = 1024  # a full frame of one-bit deltas has about 560
_COMPRESSED = 0x80
# (sensor, frame type): bytes of a value, and its unit in SI
_TYPES = {
    (ACCEL, 0x01): (2, G / 1000),
    (ACCEL, 0x02): (3, G / 1000),
    (ACCEL, 0x80): (2, G),
    (ACCEL, 0x81): (2, G / 1000),
    (GYRO, 0x80): (2, math.radians(1)),
    (GYRO, 0x81): (4, math.radians(1)),
}


class Frame(NamedTuple):
    values: Values
    """(n, 3)"""
    end_ns: int
    before_end_ns: NDArray[np.float64]
    """(n,) how long before the end each sample was taken."""


def read_frame(data: bytes, factor: float, previous_end_ns: int | None) -> Frame:
    """Raises ValueError, with the reason, for a frame that cannot be used."""
    if len(data) <= HEADER_BYTES:
        raise ValueError("it is cut short")
    kind, body = data[9], data[HEADER_BYTES:]
    if (data[0] & 0x3F, kind) not in _TYPES:
        raise ValueError(f"type {kind:#04x} is not supported")
    size, to_si = _TYPES[data[0] & 0x3F, kind]
    if kind & _COMPRESSED:
        counts = _decompress(body, size)
        to_si *= factor  # Polar's own code leaves the factor out for plain frames
    elif len(body) % (3 * size):
        raise ValueError("it is cut short")
    else:
        counts = np.array(_signed(body, 8 * size, len(body) // size)).reshape(-1, 3)
    with np.errstate(all="ignore"):
        # Four-byte values are floats, whose deltas apply to the bit patterns.
        values = ((counts.astype(np.uint32).view(np.float32) if size == 4 else counts) * to_si).astype(
            np.float32
        )
    if not np.isfinite(values).all():
        raise ValueError("it holds values that are not numbers")
    end_ns = int.from_bytes(data[1:9], "little")
    period_ns = _PERIOD_NS if previous_end_ns is None else (end_ns - previous_end_ns) / len(values)
    if abs(period_ns - _PERIOD_NS) > 0.1 * _PERIOD_NS:  # a frame was lost: do not stretch over the gap
        period_ns = _PERIOD_NS
    return Frame(values, end_ns, np.arange(len(values) - 1.0, -1, -1) * period_ns)


def _decompress(body: bytes, size: int) -> NDArray[np.int64]:
    at = 3 * size
    deltas = _signed(body[:at], 8 * size, 3)
    while at + 2 <= len(body):
        bits, count = body[at], 3 * body[at + 1]
        if bits > 32 or len(deltas) + count > 3 * _MAX_SAMPLES:
            raise ValueError("its compression is damaged")
        end = at + 2 + (bits * count + 7) // 8
        deltas += _signed(body[at + 2 : end], bits, count)
        at = end
    if at != len(body):
        raise ValueError("it is cut short")
    return np.array(deltas, np.int64).reshape(-1, 3).cumsum(axis=0)


def _signed(data: bytes, bits: int, count: int) -> list[int]:
    if not bits:
        return [0] * count
    packed, mask, sign = int.from_bytes(data, "little"), (1 << bits) - 1, 1 << bits - 1
    return [((packed >> shift & mask) ^ sign) - sign for shift in range(0, bits * count, bits)]
