"""The messages that the Sensor Logger app pushes from a phone and its watch."""

from collections import defaultdict
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from wristline_ingest.devices.align import values_at
from wristline_ingest.errors import IngestError
from wristline_ingest.samples import G, Values

_LARGEST = 1e6


class Message(msgspec.Struct, rename="camel"):
    device_id: str
    session_id: str = ""
    message_id: int | None = None
    payload: list[msgspec.Raw] = []


class _Reading(msgspec.Struct):
    name: str
    time: Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
    values: msgspec.Raw


def _numbers(*names: str) -> "msgspec.json.Decoder[msgspec.Struct]":
    return msgspec.json.Decoder(msgspec.defstruct("Numbers", [(name, float) for name in names]))


_read_message = msgspec.json.Decoder(Message).decode
_read_reading = msgspec.json.Decoder(_Reading, strict=False).decode
_WATCH = {
    "wrist motion": _numbers(
        *(part + axis for part in ("acceleration", "gravity", "rotationRate") for axis in "XYZ")
    )
}
_PHONE = {
    **dict.fromkeys(("totalacceleration", "accelerometer", "gravity", "gyroscope"), _numbers(*"xyz")),
    "battery": _numbers("batteryLevel"),
}
_Series = tuple[NDArray[np.int64], Values]


class Readings(NamedTuple):
    times_ns: NDArray[np.int64]
    """(n,) Unix time, rising."""
    values: Values
    bad: int
    battery_percent: int | None = None


def read_message(body: bytes) -> Message | None:
    """None for JSON of another shape, such as the app's test message."""
    try:
        try:
            return _read_message(body)
        except msgspec.ValidationError:
            msgspec.json.decode(body, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError):
        raise IngestError("the body is not JSON; send Sensor Logger's push messages") from None
    return None


def wrist_readings(message: Message) -> Readings:
    series, bad = _series(message, _WATCH)
    if not series:
        return _none(bad)
    times, table = series["wrist motion"]
    # The message does not say whether "Standardise Units & Frames" is on, but gravity's size does.
    gravity = np.linalg.norm(table[:, 3:6], axis=1)
    scale = np.select([abs(gravity - 1) <= 0.1, abs(gravity - 9.8) <= 1], [-G, 1.0]).astype(np.float32)
    values = np.hstack([(table[:, :3] + table[:, 3:6]) * scale[:, None], table[:, 6:]])
    usable = scale != 0
    return Readings(times[usable], values[usable], bad + int((~usable).sum()))


def phone_readings(message: Message) -> Readings:
    """For a phone that is itself strapped to the forearm."""
    series, bad = _series(message, _PHONE)

    def joined(times: NDArray[np.int64], name: str) -> tuple[Values, NDArray[np.bool_]]:
        return values_at(times / 1e9, series[name][0] / 1e9, series[name][1], near_s=0.1)

    if "totalacceleration" in series:
        times, accel = series["totalacceleration"]
    elif {"accelerometer", "gravity"} <= series.keys():
        times, accel = series["accelerometer"]
        gravity, near = joined(times, "gravity")
        times, accel = times[near], (accel + gravity)[near]
    else:
        return _none(bad)
    values = np.hstack([accel, np.zeros_like(accel)])
    if "gyroscope" in series:
        rotation, near = joined(times, "gyroscope")
        values[near, 3:] = rotation[near]
    level = float(series["battery"][1][-1, 0]) if "battery" in series else -1
    return Readings(times, values, bad, round(100 * level) if 0 <= level <= 1 else None)


def _series(
    message: Message, wanted: "dict[str, msgspec.json.Decoder[msgspec.Struct]]"
) -> tuple[dict[str, _Series], int]:
    rows: defaultdict[str, dict[int, tuple[float, ...]]] = defaultdict(dict)
    bad = 0
    for raw in message.payload:
        try:
            reading = _read_reading(raw)
        except (msgspec.ValidationError, UnicodeDecodeError):
            continue  # other sensors may have other shapes
        if numbers := wanted.get(reading.name):
            try:
                row = msgspec.structs.astuple(numbers.decode(reading.values))
            except (msgspec.ValidationError, UnicodeDecodeError):
                row = ()
            if row and max(map(abs, row)) < _LARGEST:
                rows[reading.name][reading.time] = row
            else:
                bad += 1
    series = {}
    for name, by_time in rows.items():
        times = sorted(by_time)
        series[name] = np.array(times, np.int64), np.array([by_time[time] for time in times], np.float32)
    return series, bad


def _none(bad: int) -> Readings:
    return Readings(np.empty(0, np.int64), np.empty((0, 6), np.float32), bad)
