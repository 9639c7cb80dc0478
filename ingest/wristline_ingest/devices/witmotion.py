"""WitMotion sensors: the BLE 5.0 models (WT901BLE, WT9011DCL) and the serial standard protocol."""

import math
import struct
from bisect import bisect_right
from collections.abc import Collection, Sequence
from datetime import UTC, datetime

import numpy as np

from wristline_ingest.devices.base import (
    BleDecoder,
    Block,
    Decoder,
    Dialogue,
    Discard,
    SetBaud,
    Subscribe,
    Write,
)
from wristline_ingest.samples import G, Values

# These end in 9a34fb, not in the Bluetooth base's 9b34fb.
SERVICE = "0000ffe5-0000-1000-8000-00805f9a34fb"
NOTIFY = "0000ffe4-0000-1000-8000-00805f9a34fb"
WRITE = "0000ffe9-0000-1000-8000-00805f9a34fb"

_TO_SI = np.array([16 * G / 32768] * 3 + [math.radians(2000) / 32768] * 3, np.float32)
_CONTENT, _RATE, _BAUD, _READ, _BATTERY, _UNLOCK, _BLE_CONTENT = 0x02, 0x03, 0x04, 0x27, 0x64, 0x69, 0x96
_20_HZ, _50_HZ = 0x07, 0x08
_CENTIVOLTS = (340, 350, 368, 370, 373, 377, 379, 382, 387, 393, 396)
_PERCENT = (0, 5, 10, 15, 20, 30, 40, 50, 60, 75, 90, 100)


def _command(register: int, value: int) -> Write:
    return Write(struct.pack("<2sBH", b"\xff\xaa", register, value), WRITE, pause_s=0.1)


_UNLOCK_SETTINGS = _command(_UNLOCK, 0xB588)


class WitMotionBle(BleDecoder):
    """Frames of 20 bytes with no checksum, counter or clock."""

    protocol = "witmotion"
    service = SERVICE
    characteristics = (NOTIFY, WRITE)
    missing_advice = "The BWT901CL is not a BLE 5.0 model: connect it as a serial port."

    def __init__(self) -> None:
        self.dropped_bytes = 0
        self._unfinished = b""
        self._in_step = 0
        self._misses = 0
        self._asked_again = False

    @classmethod
    def advertised(cls, name: str, services: Collection[str]) -> bool:
        return name.startswith(("WT", "BWT")) or SERVICE in services

    def start(self) -> Dialogue:
        yield Subscribe(NOTIFY)
        yield from self._configure()
        yield Discard()

    def _configure(self) -> Dialogue:
        """Nothing is saved, so the sensor is as it was after a power cycle."""
        yield _UNLOCK_SETTINGS
        yield _command(_BLE_CONTENT, 0)  # a stored setting can put displacement in place of acceleration
        yield _command(_RATE, _50_HZ)

    def review(self, rate_hz: float) -> Dialogue:
        if not 5 < rate_hz < 15:
            self.problem = None
        elif self._asked_again:
            self.problem = "it stays at 10 Hz, which is less accurate. Set 50 Hz in WitMotion's app."
        else:
            self._asked_again = True
            yield from self._configure()

    def ask_battery(self) -> Dialogue:
        yield _command(_READ, _BATTERY)

    def evidence(self) -> str:
        if self._misses < 3:
            return ""
        return "Its frames are not 20 bytes long: this model or firmware is not supported."

    def decode(self, packets: Sequence[bytes]) -> Block | None:
        data = self._unfinished + b"".join(packets)
        count = len(data) // 20
        end = count * 20
        if not self._misses and data[0:end:20] + data[1:end:20] == b"\x55" * count + b"\x61" * count:
            frames, self._unfinished = data[:end], data[end:]
        else:
            frames = self._sift(data)
        if not frames or self._misses >= 3:
            return None
        return Block(np.ndarray((len(frames) // 20, 6), "<i2", frames, 2, (20, 2)) * _TO_SI)

    def _sift(self, data: bytes) -> bytes:
        frames, at = [], 0
        while len(data) - at >= 20:
            if not data.startswith((b"\x55\x61", b"\x55\x71"), at):
                found = data.find(b"\x55", at + 1)
                skipped = (found if found > 0 else len(data)) - at
                self.dropped_bytes += skipped
                at += skipped
                if self._in_step or not self._misses:
                    self.bad_frames += 1
                    self._misses += 1
                self._in_step = 0
                continue
            if data[at + 1] == 0x61:
                frames.append(data[at : at + 20])
            else:
                register, centivolts = struct.unpack_from("<Hh", data, at + 2)
                if register == _BATTERY and centivolts > 0:
                    self.battery_percent = _PERCENT[bisect_right(_CENTIVOLTS, centivolts)]
            at += 20
            self._in_step += 1
            # Products with longer frames share the header, but never put three on the 20-byte grid.
            if self._in_step >= 3:
                self._misses = 0
        self._unfinished = data[at:]
        return b"".join(frames)


class WitMotionSerial(Decoder):
    """Frames of 11 bytes with a checksum. A sample is an acceleration frame, then a rotation frame."""

    protocol = "witmotion"
    _BREAK = bytes(11)

    def __init__(self) -> None:
        self.dropped_bytes = 0
        self.recognised = False
        self._unfinished = b""
        self._before = self._BREAK * 2
        self._timed: bool | None = None
        self._last_s = -math.inf

    @staticmethod
    def configure(baud: int, may_change_baud: bool) -> Dialogue:
        if baud < 115200 and may_change_baud:
            yield _UNLOCK_SETTINGS
            yield _command(_BAUD, 6)
            yield SetBaud(baud := 115200)
        yield _UNLOCK_SETTINGS
        yield _command(_CONTENT, 0b110)
        yield _UNLOCK_SETTINGS
        yield _command(_RATE, _50_HZ if baud > 9600 else _20_HZ)  # 50 Hz needs 11,000 bit/s
        yield Discard()

    def decode(self, packets: Sequence[bytes]) -> Block | None:
        # The last two frames are kept, since a sample's time and acceleration may be in them.
        data = self._before + self._checked(self._unfinished + b"".join(packets))
        self._before = data[-22:]
        kinds = data[1::11]
        self.recognised = self.recognised or any(len(run) >= 3 for run in kinds.split(b"\0"))
        kind = np.frombuffer(kinds, np.uint8)
        starts = np.flatnonzero((kind[1:-1] == 0x51) & (kind[2:] == 0x52)) + 1
        if not len(starts):
            return None
        pairs = np.ndarray((len(kind) - 1, 2, 3), "<i2", data, 2, (11, 11, 2))
        values = pairs[starts].reshape(-1, 6) * _TO_SI
        if self._timed is False:
            return Block(values)
        return self._with_times(values, [_calendar_s(data, 11 * (start - 1)) for start in starts.tolist()])

    def _with_times(self, values: Values, times: list[float]) -> Block | None:
        if self._timed is None:
            self._timed = not math.isnan(times[0])
        seconds = np.array(times)
        known = ~np.isnan(seconds)
        if self._timed and (np.diff(seconds[known], prepend=self._last_s) == 0).any():
            self._timed = False  # a clock that stands still is worse than none
            self.restarts += 1
        if not self._timed:
            return Block(values)
        if not known.any():
            return None
        self._last_s = seconds[known][-1]
        return Block(values[known], seconds[known])

    def _checked(self, data: bytes) -> bytes:
        """The frames with a good checksum, and a blank one wherever bytes were dropped."""
        count = len(data) // 11
        if data[0 : count * 11 : 11] == b"\x55" * count:
            table = np.ndarray((count, 11), np.uint8, data)
            if table[:, :10].sum(axis=1, dtype=np.uint8).tobytes() == data[10::11]:
                self._unfinished = data[count * 11 :]
                return data[: count * 11]
        frames, at = [self._before[-11:]], 0
        while len(data) - at >= 11:
            if data[at] == 0x55 and sum(data[at : at + 10]) & 0xFF == data[at + 10]:
                frames.append(data[at : at + 11])
                at += 11
                continue
            found = data.find(b"\x55", at + 1)
            skipped = (found if found > 0 else len(data)) - at
            self.dropped_bytes += skipped
            at += skipped
            if frames[-1] != self._BREAK:
                frames.append(self._BREAK)
                self.bad_frames += 1
        self._unfinished = data[at:]
        return b"".join(frames[1:])


def _calendar_s(data: bytes, at: int) -> float:
    """The time in the frame at this offset, or NaN if it is no valid time frame."""
    kind, year, month, day, hour, minute, second, ms = struct.unpack_from("<x7BH", data, at)
    if kind != 0x50:
        return math.nan
    try:
        return datetime(2000 + year, month, day, hour, minute, second, ms * 1000, UTC).timestamp()
    except ValueError:
        return math.nan
