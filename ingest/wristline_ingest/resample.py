"""Unevenly spaced samples at any rate become whole seconds at 25 Hz, low-passed.

Samples are joined by straight lines, averaged over 20 ms boxes (exactly, through the running integral,
so that no input rate can alias), filtered, and every other box is kept. The filter looks only backwards,
so a second is complete without samples from the next one and a stream needs no flushing.
"""

import numpy as np
from numpy.typing import NDArray

from wristline_ingest.samples import RATE_HZ, Times, Values

_BOX_S = 0.5 / RATE_HZ
_TAPS = 9
_CUTOFF_HZ = 11.0
_BOXES = 2 * (RATE_HZ - 1) + _TAPS

# The second that ends at k is made from the signal between k + FIRST_S and k + LAST_S.
# The last sample of a second at 10 Hz comes 0.1 s before its end.
LAST_S = -0.1
FIRST_S = LAST_S - _BOXES * _BOX_S
_EDGES_S = np.linspace(FIRST_S, LAST_S, _BOXES + 1)
OUTPUT_S = FIRST_S + _TAPS * _BOX_S / 2 + np.arange(RATE_HZ) / RATE_HZ
"""The instants, relative to k, that the 25 outputs stand for."""


def _filter_matrix() -> NDArray[np.float32]:
    taps = np.sinc(2 * _CUTOFF_HZ * _BOX_S * (np.arange(_TAPS) - _TAPS // 2)) * np.kaiser(_TAPS, 2.5)
    matrix = np.zeros((RATE_HZ, _BOXES), np.float32)
    for row in range(RATE_HZ):
        matrix[row, 2 * row : 2 * row + _TAPS] = taps / taps.sum() / _BOX_S
    return matrix


_FILTER = _filter_matrix()


class Runs:
    """Unbroken runs of samples, of any number of wrists, laid end to end."""

    def __init__(self, times: Times, values: Values, first: NDArray[np.intp]) -> None:
        """`first` holds the index of each run's first sample."""
        self.times, self.values, self.first = times, values, first
        self.last = np.append(first[1:], len(times)) - 1
        self._steps = np.empty_like(times)
        np.subtract(times[1:], times[:-1], out=self._steps[:-1])
        self._steps[self.last] = 1.0
        # One rising axis through all runs lets a single search serve them all.
        self._axis = self._steps.cumsum() - self._steps
        self._shift = self._axis[first] - times[first]

    def locate(self, runs: NDArray[np.intp], instants: Times) -> NDArray[np.intp]:
        """The last sample at or before each instant, or the run's first where there is none."""
        found: NDArray[np.intp] = self._axis.searchsorted(instants + self._shift[runs], "right") - 1
        np.maximum(found, self.first[runs], out=found)
        np.minimum(found, self.last[runs], out=found)
        return found

    def seconds(self, runs: NDArray[np.intp], ends: NDArray[np.int64]) -> Values:
        """(n, 25, 6): the second of each run that ends at `ends`. A run's first value is held before it."""
        level = self.values.astype(np.float64)
        half_rise = np.zeros_like(level)
        np.subtract(level[1:], level[:-1], out=half_rise[:-1])
        half_rise *= 0.5
        half_rise[self.last] = 0
        area = (level + half_rise) * self._steps[:, None]
        integral = np.zeros_like(area)
        area[:-1].cumsum(axis=0, out=integral[1:])

        index = self.locate(runs[:, None], ends[:, None] + _EDGES_S)
        past = ends[:, None] - self.times[index] + _EDGES_S  # in this order, Unix times lose no precision
        at_edges = half_rise.take(index, axis=0)
        at_edges *= (np.maximum(past, 0) / self._steps[index])[..., None]
        at_edges += level.take(index, axis=0)
        at_edges *= past[..., None]
        at_edges += integral.take(index, axis=0)
        boxes = (at_edges[:, 1:] - at_edges[:, :-1]).astype(np.float32)
        return _FILTER @ boxes
