"""The messages that the Sensor Logger app pushes from a phone and its watch.

A watch's message is read without NumPy: on a thread that has just woken, each call costs more than the sums.
"""

from contextlib import suppress
from math import hypot, nan
from typing import Annotated, Generic, NamedTuple, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from wristline_ingest.devices.align import values_at
from wristline_ingest.errors import IngestError
from wristline_ingest.samples import G, Times, Values

T = TypeVar("T")

_LARGEST = 1e6


class _Numbers(msgspec.Struct, rename="camel", gc=False):
    """The keys of every sensor that is used. Those that a reading lacks are NaN."""

    acceleration_x: float = nan
    acceleration_y: float = nan
    acceleration_z: float = nan
    gravity_x: float = nan
    gravity_y: float = nan
    gravity_z: float = nan
    rotation_rate_x: float = nan
    rotation_rate_y: float = nan
    rotation_rate_z: float = nan
    x: float = nan
    y: float = nan
    z: float = nan
    battery_level: float = nan


class _Named(msgspec.Struct, gc=False):
    name: str


class _Reading(_Named):
    time: Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
    values: _Numbers


class _Envelope(msgspec.Struct, Generic[T], rename="camel"):
    device_id: str
    session_id: str = ""
    message_id: int | None = None
    payload: list[T] = []


Message = _Envelope[_Reading]
_read_whole = msgspec.json.Decoder(Message).decode


class Readings(NamedTuple):
    times_ns: list[int]
    """Unix time, in the order of the message."""
    values: list[float]
    """Six for each time."""
    bad: int
    battery_percent: int | None = None


def read_message(body: bytes) -> Message | None:
    """None for JSON of another shape, such as the app's test message."""
    try:
        with suppress(msgspec.ValidationError):
            return _read_whole(body)
        with suppress(msgspec.ValidationError):
            raw = msgspec.json.decode(body, type=_Envelope[msgspec.Raw])
            readings = list(filter(None, map(_read_one, raw.payload)))
            return _Envelope(raw.device_id, raw.session_id, raw.message_id, readings)
        msgspec.json.decode(body, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError):
        raise IngestError("the body is not JSON; send Sensor Logger's push messages") from None
    return None


def _read_one(raw: msgspec.Raw) -> _Reading | None:
    """A reading of another shape costs only itself."""
    with suppress(msgspec.ValidationError):
        return msgspec.json.decode(raw, type=_Reading, strict=False)
    with suppress(msgspec.ValidationError):
        return _Reading(msgspec.json.decode(raw, type=_Named).name, 0, _Numbers())
    return None


def wrist_readings(message: Message) -> Readings:
    wrist = [reading for reading in message.payload if reading.name == "wrist motion"]
    times: list[int] = []
    values: list[float] = []
    for reading in wrist:
        ax, ay, az, gx, gy, gz, rx, ry, rz = msgspec.structs.astuple(reading.values)[:9]
        # The message does not say whether "Standardise Units & Frames" is on, but gravity's size does.
        gravity = hypot(gx, gy, gz)
        scale = -G if 0.9 <= gravity <= 1.1 else 1.0 if 8.8 <= gravity <= 10.8 else 0.0
        if scale and hypot(ax, ay, az, rx, ry, rz) < _LARGEST:
            times.append(reading.time)
            values += ((ax + gx) * scale, (ay + gy) * scale, (az + gz) * scale, rx, ry, rz)
    return Readings(times, values, len(wrist) - len(times))


def phone_readings(message: Message) -> Readings:
    """For a phone that is itself strapped to the forearm."""
    rows: dict[str, dict[int, tuple[float, float, float]]]
    rows = {name: {} for name in ("totalacceleration", "accelerometer", "gravity", "gyroscope")}
    bad, battery_percent = 0, None
    for reading in message.payload:
        numbers = reading.values
        if reading.name == "battery" and 0 <= numbers.battery_level <= 1:
            battery_percent = round(100 * numbers.battery_level)
        elif reading.name in rows and hypot(numbers.x, numbers.y, numbers.z) < _LARGEST:
            rows[reading.name][reading.time] = numbers.x, numbers.y, numbers.z
        elif reading.name in rows:
            bad += 1

    def series(name: str) -> tuple[Times, Values]:
        times = sorted(rows[name])
        return np.array(times) / 1e9, np.array([rows[name][time] for time in times], np.float32)

    source = "totalacceleration" if rows["totalacceleration"] else "accelerometer"
    if not rows[source] or (source == "accelerometer" and not rows["gravity"]):
        return Readings([], [], bad, battery_percent)
    times, accel = series(source)
    values = np.hstack([accel, np.zeros_like(accel)])
    usable: NDArray[np.bool_] = np.ones(len(times), bool)
    if source == "accelerometer":
        gravity, usable = values_at(times, *series("gravity"), near_s=0.1)
        values[:, :3] += gravity
    if rows["gyroscope"]:
        rotation, near = values_at(times, *series("gyroscope"), near_s=0.1)
        values[near, 3:] = rotation[near]
    times_ns = np.array(sorted(rows[source]))[usable]
    return Readings(times_ns.tolist(), values[usable].ravel().tolist(), bad, battery_percent)
