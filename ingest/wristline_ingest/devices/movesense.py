"""Movesense over its GATT SensorData protocol, subscribed to /Meas/IMU6/26."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from wristline_ingest.devices.base import Ask, BleDecoder, Block, DeviceError, Dialogue, Subscribe, Write

SERVICE = "34802252-7185-4d5d-b431-630e7050e8f0"
COMMAND = "34800001-7185-4d5d-b431-630e7050e8f0"
DATA = "34800002-7185-4d5d-b431-630e7050e8f0"

# A code, then the reference that we chose: 99 for the stream and 101 for the battery.
_SUBSCRIBE, _UNSUBSCRIBE = b"\x01\x63/Meas/IMU6/26\0", b"\x02\x63"
_REPLY, _SAMPLES, _CONTINUATION = b"\x01\x63", b"\x02\x63", b"\x03\x63"
_GET_BATTERY, _BATTERY_REPLY = b"\x04\x65/System/Energy/Level\0", b"\x01\x65"
_SPLIT_AT = 150
_TO_SI = np.array([1] * 3 + [math.radians(1)] * 3, np.float32)


def _status(reply: bytes) -> int:
    return int.from_bytes(reply[2:4], "little")


class Movesense(BleDecoder):
    protocol = "movesense"
    service = SERVICE
    characteristics = (COMMAND, DATA)
    missing_advice = "It needs the standard firmware 2.3 or later: update it."

    def __init__(self) -> None:
        self._first_part = b""
        self._stamp_ms: int | None = None
        self._count = 0
        self._period_ms = 1000 / 26
        self._answers_battery = True
        self._truncated = False

    @classmethod
    def advertised(cls, name: str, services: Collection[str]) -> bool:
        return name.startswith("Movesense")

    def start(self) -> Dialogue:
        yield Subscribe(DATA)
        # The vendor's sample firmware does not reply: its first samples are the only sign of success.
        reply = b"".join((yield Ask(_SUBSCRIBE, COMMAND, (_REPLY, _SAMPLES))))
        if not reply:
            raise DeviceError(f"it does not answer the subscription. {self.missing_advice}")
        if reply.startswith(_REPLY) and not 200 <= _status(reply) < 300:
            raise DeviceError(
                f"it refused the subscription (status {_status(reply)}). Take out its battery once."
            )

    def ask_battery(self) -> Dialogue:
        # Unanswered requests use up a pool that only a restart refills, so one failure ends the asking.
        if self._answers_battery:
            reply = b"".join((yield Ask(_GET_BATTERY, COMMAND, (_BATTERY_REPLY,))))
            self._answers_battery = _status(reply) == 200 and len(reply) > 4
            if self._answers_battery:
                self.battery_percent = min(100, reply[4])

    def stop(self) -> Dialogue:
        yield Write(_UNSUBSCRIBE, COMMAND)

    def evidence(self) -> str:
        if not self._truncated:
            return ""
        return (
            "They are cut to 20 bytes: the Bluetooth MTU is too small. Update BlueZ or try another adapter."
        )

    def decode(self, packets: Sequence[bytes]) -> Block | None:
        accel, gyro = bytearray(), bytearray()
        times_ms: list[float] = []
        for payload in filter(None, map(self._payload, packets)):
            count, extra = divmod(len(payload) - 4, 24)
            if extra or count < 1:
                self.bad_frames += 1
                self._truncated = len(payload) == 18
                continue
            restarts = self.restarts
            if (stamp_ms := self._unwrap(int.from_bytes(payload[:4], "little"), count)) is None:
                continue
            if self.restarts != restarts:
                del accel[:], gyro[:], times_ms[:]
            accel += payload[4 : 4 + 12 * count]
            gyro += payload[4 + 12 * count :]
            times_ms += [stamp_ms + index * self._period_ms for index in range(count)]
        values = np.hstack([np.frombuffer(part, "<f4").reshape(-1, 3) for part in (accel, gyro)])
        finite = np.isfinite(values).all(axis=1)
        self.bad_frames += len(finite) - int(np.count_nonzero(finite))
        return Block(values[finite] * _TO_SI, np.array(times_ms)[finite] / 1000) if finite.any() else None

    def _payload(self, packet: bytes) -> bytes:
        header, payload = packet[:2], packet[2:]
        if header not in (_SAMPLES, _CONTINUATION):
            return b""
        first_part, self._first_part = self._first_part, b""
        if (header == _CONTINUATION) != bool(first_part):
            self.bad_frames += 1
        if header == _CONTINUATION:
            return first_part and first_part + payload
        if len(payload) == _SPLIT_AT:
            self._first_part = payload
            return b""
        return payload

    def _unwrap(self, stamp_ms: int, count: int) -> int | None:
        """None for a packet that came twice."""
        if self._stamp_ms is not None:
            step = (stamp_ms - self._stamp_ms) % 2**32
            if not step:
                return None
            if step > 2**31:
                self.restarts += 1
            else:
                stamp_ms = self._stamp_ms + step
                if step < 1.5 * self._count * self._period_ms:  # any longer, and a packet was lost
                    self._period_ms = max(step / self._count, 0.5 * self._period_ms)
        self._stamp_ms, self._count = stamp_ms, count
        return stamp_ms
