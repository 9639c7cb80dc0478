"""Polar Verity Sense: acceleration and rotation at 52 Hz, as two streams of the PMD service."""

import struct
from collections.abc import Collection, Generator, Sequence
from typing import NamedTuple

from wristline_ingest.devices.align import Aligner
from wristline_ingest.devices.base import (
    Ask,
    BleDecoder,
    Block,
    DeviceError,
    Dialogue,
    Read,
    Step,
    Subscribe,
    Write,
)
from wristline_ingest.devices.polar_frames import ACCEL, GYRO, HEADER_BYTES, RATE_HZ, read_frame

SERVICE = "fb005c80-02e7-f387-1cad-8acd2d8df0c8"
CONTROL = "fb005c81-02e7-f387-1cad-8acd2d8df0c8"
DATA = "fb005c82-02e7-f387-1cad-8acd2d8df0c8"

_START, _STOP, _STOPPED_BY_DEVICE, _RESPONSE = 2, 3, 1, 0xF0
_ALREADY_STARTED = 6
_RANGES = {ACCEL: 8, GYRO: 2000}
_RATE, _BITS, _RANGE, _CHANNELS, _FACTOR = 0, 1, 2, 4, 5
_SETTING_FORMATS = {_RATE: "H", _BITS: "H", _RANGE: "H", 3: "I", _CHANNELS: "B", _FACTOR: "f", 6: "16s"}
_REFUSALS = {
    8: "it does not offer 52 Hz. Of Polar's sensors, the Verity Sense is supported",
    10: "the Bluetooth MTU is too small. Update BlueZ or try another adapter",
    12: "it is in the wrong mode. Select heart-rate mode (blue light)",
    13: "it is on the charger. Take it off",
}


class Response(NamedTuple):
    command: int
    measurement: int
    status: int
    settings: dict[int, list[float]]

    @property
    def factor(self) -> float:
        return (self.settings.get(_FACTOR) or [1.0])[0]


def read_response(parts: Sequence[bytes]) -> Response:
    command, measurement, status = parts[0][1:4].ljust(3, b"\xff")
    data = b"".join(part[5:] for part in parts) if status == 0 else b""
    settings = {}
    while len(data) >= 2 and data[0] in _SETTING_FORMATS:  # the size of an unknown setting is unknown too
        layout = struct.Struct("<" + _SETTING_FORMATS[data[0]] * data[1])
        if len(data) < 2 + layout.size:
            break
        settings[data[0]] = list(layout.unpack_from(data, 2))
        data = data[2 + layout.size :]
    return Response(command, measurement, status, settings)


def stopped_streams(message: bytes) -> list[int]:
    is_notice = 1 < len(message) < HEADER_BYTES and message[0] == _STOPPED_BY_DEVICE
    return [byte & 0x3F for byte in message[1:]] if is_notice else []


def has_more(part: bytes) -> bool:
    return len(part) > 4 and part[3] == 0 and part[4] != 0


class PolarVeritySense(BleDecoder):
    protocol = "polar"
    service = SERVICE
    characteristics = (CONTROL, DATA)
    silence_s = 15.0  # a frame is sent only when full, which takes a still sensor up to 11 s

    def __init__(self) -> None:
        self._factors: dict[int, float] = {}
        self._previous_ns: dict[int, int] = {}
        self._aligner = Aligner(RATE_HZ)
        self._refused = ""

    @classmethod
    def advertised(cls, name: str, services: Collection[str]) -> bool:
        return name.startswith("Polar Sense")

    def start(self) -> Dialogue:
        (features,) = yield Read(CONTROL)
        if len(features) < 2 or not features[1] >> ACCEL & features[1] >> GYRO & 1:
            raise DeviceError(
                "this Polar has no gyroscope. Of Polar's sensors, the Verity Sense is supported."
            )
        yield Subscribe(CONTROL)
        yield Subscribe(DATA)
        for sensor, span in _RANGES.items():
            settings = (_RATE, 1, RATE_HZ, _BITS, 1, 16, _RANGE, 1, span, _CHANNELS, 1, 3)
            start = struct.pack("<BB BBH BBH BBH BBB", _START, sensor, *settings)
            response = yield from _command(start)
            if response.status == _ALREADY_STARTED:  # only a start that succeeds tells the factor
                yield from _command(bytes([_STOP, sensor]))
                response = yield from _command(start)
            if response.status:
                reason = _REFUSALS.get(response.status, "switch it off and on")
                raise DeviceError(f"it refused to start (status {response.status}): {reason}.")
            self._factors[sensor] = response.factor

    def stop(self) -> Dialogue:
        for sensor in self._factors:
            yield Write(bytes([_STOP, sensor]), CONTROL, pause_s=0.1)

    def evidence(self) -> str:
        return self._refused

    def decode(self, packets: Sequence[bytes]) -> Block | None:
        for packet in packets:
            if self._factors.keys() & stopped_streams(packet):
                raise DeviceError("it stopped its stream, as it does when put on the charger.")
            if not packet or (sensor := packet[0] & 0x3F) not in self._factors:
                continue
            try:
                frame = read_frame(packet, self._factors[sensor], self._previous_ns.get(sensor))
            except ValueError as error:
                self.bad_frames += 1
                self._refused = f"A frame was refused: {error}."
                continue
            self._previous_ns[sensor] = frame.end_ns
            self._aligner.add(sensor == GYRO, frame.end_ns / 1e9 - frame.before_end_ns / 1e9, frame.values)
        return self._aligner.take()


def _command(command: bytes) -> Generator[Step, list[bytes], Response]:
    parts = yield Ask(command, CONTROL, (bytes([_RESPONSE, *command[:2]]),), 30.0, has_more)
    if not parts:
        raise DeviceError("it does not answer commands. Switch it off and on.")
    return read_response(parts)
