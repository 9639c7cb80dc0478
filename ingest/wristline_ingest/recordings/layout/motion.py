"""Makes total acceleration and rotation out of the channels that a sensor has."""

import csv
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wristline_ingest.recordings.layout.channels import Channel
from wristline_ingest.recordings.layout.formats import format_of
from wristline_ingest.recordings.layout.names import file_name
from wristline_ingest.recordings.tables.files import File
from wristline_ingest.samples import G, Values
from wristline_ingest.units.accel import gravity_unit

_UP = np.array([0, 0, G], np.float32)


@dataclass(frozen=True, slots=True)
class Recipe:
    channels: tuple[Channel, ...]
    unit: str | None
    """The unit that the file states for the result."""
    combine: Callable[..., Values] = lambda values: values
    """Takes each channel's values."""
    per_sample: bool = False
    """Whether the result is the change over one sample, and so is still to be multiplied by the rate."""
    note: str | None = None


def acceleration(channels: list[Channel], files: list[File]) -> Recipe:
    """Acceleration as it was measured if there is any, or else with gravity put back."""
    gravity, quaternion, euler, free, dv = (
        _first(channels, k) for k in ("gravity", "quaternion", "euler", "free", "dv")
    )
    measured = [channel for channel in channels if channel.name.kind == "accel"]
    if len(measured) == 1 and not (gravity or quaternion or free or dv):
        return Recipe((measured[0],), measured[0].name.unit)
    linear = [channel for channel in measured if _lacks_gravity(channel, gravity)]
    total = next((channel for channel in measured if channel not in linear), None)
    # A calibrated sum is better than an uncalibrated total.
    if total and not (gravity and linear and linear[0].name.rank < total.name.rank):
        return Recipe((total,), total.name.unit)
    if linear and gravity:
        return Recipe(
            (linear[0], gravity),
            gravity.name.unit,
            np.add,
            note="Gravity was added back from its own columns.",
        )
    if dv:
        return Recipe(
            (dv,), "m/s2", per_sample=True, note="Acceleration comes from each sample's change in velocity."
        )
    note = "Gravity was put back from the orientation."
    if free and quaternion:
        return Recipe((free, quaternion), "m/s2", lambda a, q: _to_sensor(a + _UP, q), note=note)
    if free and euler:
        return Recipe((free, euler), "m/s2", lambda a, e: _to_sensor(a + _UP, _quaternions(e)), note=note)
    if linear and quaternion and (sign := _sensor_logger_sign(files)):
        return Recipe((linear[0], quaternion), "m/s2", lambda a, q: a + _to_sensor(sign * _UP, q), note=note)
    first = measured[0] if measured else next(channel for channel in channels if channel.name.kind == "free")
    return Recipe((first,), first.name.unit)


def rotation(channels: list[Channel]) -> Recipe | None:
    if gyros := [channel for channel in channels if channel.name.kind == "gyro"]:
        # An app may head columns for a sensor that the device lacks.
        gyro = next((channel for channel in gyros if np.nan_to_num(channel.first_values()).any()), gyros[0])
        return Recipe((gyro,), gyro.name.unit)
    if dq := _first(channels, "dq"):
        return Recipe((dq,), "rad/s", lambda q: 2 * q[:, :3] * np.sign(q[:, 3:]), per_sample=True)
    return None


def _first(channels: list[Channel], kind: str) -> Channel | None:
    return next((channel for channel in channels if channel.name.kind == kind), None)


def removed_by_name(channel: Channel) -> bool:
    """Whether its name says that gravity was removed, and is to be believed."""
    table, name = channel.view.table, channel.name
    # Sensor Logger's plain `Accelerometer` is documented to lack gravity.
    logger = format_of(table).name.startswith("sensor_logger") and name.rank == 0
    removed = name.without_gravity or (logger and file_name(table.file.name).kind == "accel")
    # ROS calls total acceleration linear, and other apps copy those file names: gravity may plainly show.
    return name.kind == "free" or (
        removed and gravity_unit(channel.first_values(), closely=True) != (name.unit or "m/s2")
    )


def _lacks_gravity(channel: Channel, gravity: Channel | None) -> bool:
    if removed_by_name(channel):
        return True
    if gravity and (
        channel.name.without_gravity or format_of(channel.view.table).name == "sensor_logger_wrist"
    ):
        return True
    values = channel.first_values()
    if gravity and gravity.view is channel.view and channel.name.unit == gravity.name.unit:
        down = gravity.first_values()
        return bool(np.nansum(values * down) < 0.7 * np.nansum(down * down))
    return gravity_unit(values) is None


def _to_sensor(vectors: Values, quaternions: Values) -> Values:
    """Turns vectors from the earth's frame into the sensor's. A quaternion is x, y, z, w."""
    lengths = np.linalg.norm(quaternions, axis=1, keepdims=True)
    unit = quaternions / np.where(lengths > 0, lengths, np.nan)
    axis, w = -unit[:, :3], unit[:, 3:]
    return np.asarray(vectors + 2 * np.cross(axis, np.cross(axis, vectors) + w * vectors), np.float32)


def _quaternions(euler_deg: Values) -> Values:
    """From Movella's roll, pitch and yaw, which turn about x, then y, then z of the earth's frame."""
    half = np.radians(euler_deg.T) / 2
    (cx, cy, cz), (sx, sy, sz) = np.cos(half), np.sin(half)
    x, y = sx * cy * cz - cx * sy * sz, cx * sy * cz + sx * cy * sz
    z, w = cx * cy * sz - sx * sy * cz, cx * cy * cz + sx * sy * sz
    return np.column_stack([x, y, z, w])


def _sensor_logger_sign(files: list[File]) -> int | None:
    """Apple's devices report acceleration with the other sign, unless the app was told to standardise."""
    for file in files:
        if file.name.rpartition("/")[2] in ("Metadata", "Metadata.csv"):
            row = next(csv.DictReader(file.start(1 << 14).decode(errors="replace").splitlines()), {})
            standard = str(row.get("standardisation")).lower() == "true"
            return {"android": 1, "ios": 1 if standard else -1}.get(row.get("platform", ""))
    return None
