"""MbientLab MetaMotion R, RL (BMI160) and S (BMI270), at 50 Hz, 8 g and 2000 deg/s."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from wristline_ingest.devices.base import (
    Ask,
    BleDecoder,
    Block,
    DeviceError,
    Dialogue,
    Discard,
    Subscribe,
    Write,
)
from wristline_ingest.samples import G

SERVICE = "326a9000-85cb-9195-d9dd-464cfbbae75a"
COMMAND = "326a9001-85cb-9195-d9dd-464cfbbae75a"
NOTIFY = "326a9006-85cb-9195-d9dd-464cfbbae75a"

_ACCEL, _GYRO, _SETTINGS, _INFO = 0x03, 0x13, 0x11, 0x80
_BATTERY = b"\x11\x8c"
_TO_SI = np.array([G / 4096] * 3 + [math.radians(1) / 16.4] * 3, np.float32)
_SAMPLE_BYTES = 6
_PACKETS_COMPARED = 12
_MOST_FILLED = 12


class Chip(NamedTuple):
    name: str
    configuration: bytes
    single: int
    """The register that sends one sample at a time."""
    packed: int
    """The register that sends three."""


# By module and implementation. The same register or range byte means different things on the two chips.
CHIPS = {
    (_ACCEL, 1): Chip("BMI160", b"\x27\x08", 0x04, 0x1C),
    (_ACCEL, 4): Chip("BMI270", b"\xa7\x02", 0x04, 0x05),
    (_GYRO, 0): Chip("BMI160", b"\x27\x00", 0x05, 0x07),
    (_GYRO, 1): Chip("BMI270", b"\x27\x00", 0x04, 0x05),
}


def _write(*message: int) -> Write:
    return Write(bytes(message), COMMAND, pause_s=0.02)


class MetaMotion(BleDecoder):
    protocol = "metamotion"
    service = SERVICE
    characteristics = (COMMAND, NOTIFY)
    confirmed_writes = False
    missing_advice = "A board in its bootloader (MetaBoot) cannot stream: finish its firmware update."

    def __init__(self) -> None:
        self.chips: dict[int, Chip] = {}
        self._lengths: dict[bytes, int] = {}
        self._has_battery = False
        self._pairs = _Pairing()

    @classmethod
    def advertised(cls, name: str, services: Collection[str]) -> bool:
        return SERVICE in services or name in ("MetaWear", "MetaBoot")

    def start(self) -> Dialogue:
        yield Subscribe(NOTIFY)
        for module in (_ACCEL, _GYRO, _SETTINGS):
            request = bytes([module, _INFO])
            reply = b"".join((yield Ask(request, COMMAND, (request,))))
            if not reply:
                raise DeviceError("it does not answer commands. Reset it with the MetaBase app.")
            if module == _SETTINGS:
                self._has_battery = len(reply) >= 4 and reply[3] >= 3
            else:
                self._note_chip(module, reply)
        yield from self.stop()  # an earlier client may have left it running at other ranges
        yield Discard()
        for module, chip in self.chips.items():
            yield _write(module, 0x03, *chip.configuration)
        for module, chip in self.chips.items():
            yield _write(module, chip.packed, 1)
        for module in self.chips:
            yield _write(module, 0x02, 1, 0)
            yield _write(module, 0x01, 1)

    def _note_chip(self, module: int, reply: bytes) -> None:
        if len(reply) < 4 or not (chip := CHIPS.get((module, reply[2]))):
            raise DeviceError(
                "it has neither a BMI160 nor a BMI270. The MetaMotion R, RL and S are supported."
            )
        if chip.name == "BMI160" and reply[3] < 1:
            raise DeviceError("its firmware cannot send packed samples. Update it with the MetaBase app.")
        self.chips[module] = chip
        self._lengths |= {bytes([module, chip.single]): 8, bytes([module, chip.packed]): 20}

    def ask_battery(self) -> Dialogue:
        if self._has_battery:
            yield _write(*_BATTERY)

    def stop(self) -> Dialogue:
        for module in self.chips:
            yield _write(module, 0x01, 0)
            yield _write(module, 0x02, 0, 1)
        for module, chip in self.chips.items():
            yield _write(module, chip.packed, 0)

    def decode(self, packets: Sequence[bytes]) -> Block | None:
        for packet in packets:
            length = self._lengths.get(packet[:2])
            if length == len(packet):
                self._pairs.add(packet[0] == _GYRO, packet[2:])
            elif length:
                self.bad_frames += 1
            elif len(packet) == 5 and packet.startswith(_BATTERY):
                self.battery_percent = min(100, packet[2])
        accel, gyro = self._pairs.take()
        if not accel:
            return None
        return Block(
            np.hstack([np.frombuffer(part, "<i2").reshape(-1, 3) for part in (accel, gyro)]) * _TO_SI
        )


class _Pairing:
    """The two streams have no clock or counter, so they are paired in order of arrival.

    When one gains on the other, the other has lost a notification. Filling that in with its last value
    keeps the two in step, and keeps the count of samples true to the time that has passed.
    """

    def __init__(self) -> None:
        self._streams = (bytearray(), bytearray())
        self._last = [b"", b""]
        """Empty for a stream that has not started, or has stopped."""
        self._leads: list[int] = []
        self._usual_lead: float | None = None

    def add(self, is_gyro: bool, samples: bytes) -> None:
        accel, gyro = self._streams
        if not self._last[not is_gyro]:
            del self._streams[is_gyro][len(self._streams[not is_gyro]) :]
        self._streams[is_gyro].extend(samples)
        self._last[is_gyro] = samples[-_SAMPLE_BYTES:]
        if all(self._last):
            self._leads.append(len(accel) - len(gyro))
            if len(self._leads) == _PACKETS_COMPARED:
                self._level(sum(self._leads) / _PACKETS_COMPARED / _SAMPLE_BYTES)
                self._leads.clear()

    def _level(self, lead: float) -> None:
        """`lead` is how many samples acceleration has been ahead, on average."""
        if self._usual_lead is None:
            self._usual_lead = max(-1.5, min(1.5, lead))  # half a packet, if the two take turns
        missing = 3 * round((lead - self._usual_lead) / 3)
        behind = missing > 0
        if abs(missing) > _MOST_FILLED:
            self._last[behind], self._usual_lead = b"", None
        else:
            self._streams[behind].extend(self._last[behind] * abs(missing))

    def take(self) -> tuple[bytearray, bytearray]:
        accel, gyro = self._streams
        size = min(len(accel), len(gyro))
        taken = accel[:size], gyro[:size]
        del accel[:size], gyro[:size]
        return taken
