"""Joins acceleration and rotation that come as separate streams, each with its own sample times."""

import numpy as np
from numpy.typing import NDArray

from wristline_ingest.devices.base import Block
from wristline_ingest.samples import Times, Values

_MAX_WAITING = 2048  # 40 s at 52 Hz


def values_at(
    times: Times, known_times: Times, known: Values, near_s: float
) -> tuple[Values, NDArray[np.bool_]]:
    """`known` interpolated to `times`, and which of those have a known sample near them."""
    after = np.searchsorted(known_times, times).clip(0, len(known_times) - 1)
    distance = np.minimum(abs(known_times[after] - times), abs(known_times[after - 1] - times))
    columns = [np.interp(times, known_times, column) for column in known.T]
    return np.array(columns, np.float32).T, distance <= near_s


class Aligner:
    def __init__(self, rate_hz: float) -> None:
        self._near_s = 0.7 / rate_hz
        self._empty = (np.empty(0), np.empty((0, 3), np.float32))
        self._streams: list[tuple[Times, Values]] = [self._empty] * 2

    def add(self, is_gyro: bool, times: Times, values: Values) -> None:
        old_times, old_values = self._streams[is_gyro]
        if len(old_times) and times[0] <= old_times[-1]:  # the device's clock was set back
            old_times, old_values = self._empty
        self._streams[is_gyro] = (
            np.concatenate([old_times, times])[-_MAX_WAITING:],
            np.concatenate([old_values, values])[-_MAX_WAITING:],
        )

    def take(self) -> Block | None:
        """The samples that both streams have reached."""
        (accel_s, accel), (gyro_s, gyro) = self._streams
        if not len(gyro_s) or not (count := np.searchsorted(accel_s, gyro_s[-1], "right")):
            return None
        times = accel_s[:count]
        rotation, near = values_at(times, gyro_s, gyro, self._near_s)
        keep = max(0, int(np.searchsorted(gyro_s, times[-1])) - 1)
        self._streams = [(accel_s[count:], accel[count:]), (gyro_s[keep:], gyro[keep:])]
        if not near.any():
            return None
        times = times[near]
        held_s = float(max(accel_s[-1], gyro_s[-1]) - times[-1])
        return Block(np.hstack([accel[:count], rotation])[near], times, held_s)
