"""Slices, joins and aligns runs of rows. Until they are converted, their values may have any width."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from wristline_ingest.samples import Samples, Times, Values
from wristline_ingest.windows import GAP_S


def rows_of(samples: Samples, rows: Any) -> Samples:
    labels = None if samples.labels is None else samples.labels[rows]
    return Samples(samples.times[rows], samples.values[rows], labels)


def joined(parts: list[Samples]) -> Samples:
    if len(parts) == 1:
        return parts[0]
    labels = [part.labels for part in parts if part.labels is not None]
    return Samples(
        np.concatenate([part.times for part in parts]),
        np.concatenate([part.values for part in parts]),
        np.concatenate(labels) if labels else None,
    )


def interpolated(at: Times, times: Times, values: Values, reach: float) -> Values:
    """The values at other times, and NaN where none is within reach."""
    found = np.full((len(at), values.shape[1]), np.nan, np.float32)
    if len(times):
        after = np.searchsorted(times, at).clip(max=len(times) - 1)
        near = np.minimum(np.abs(times[after] - at), np.abs(at - times[np.maximum(after - 1, 0)])) <= reach
        for axis in range(values.shape[1]):
            found[near, axis] = np.interp(at[near], times, values[:, axis])
    return found


class Follower:
    """Reads a second file just far enough to give its values at the first one's times."""

    def __init__(self, chunks: Iterator[Samples], width: int) -> None:
        self._chunks = chunks
        self._rows = Samples(np.empty(0), np.empty((0, width), np.float32))

    def at(self, times: Times) -> Values:
        while not len(self._rows) or self._rows.times[-1] < times[-1]:
            if (chunk := next(self._chunks, None)) is None:
                break
            self._rows = joined([self._from(times[0]), chunk])
        values = interpolated(times, self._rows.times, self._rows.values, GAP_S / 2)
        self._rows = self._from(times[-1])
        return values

    def _from(self, time: float) -> Samples:
        return rows_of(self._rows, slice(max(int(np.searchsorted(self._rows.times, time)) - 1, 0), None))
