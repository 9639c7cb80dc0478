"""The value that every source hands to the window stage."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

G = 9.80665
RATE_HZ = 25
MIN_RATE_HZ = 8.0
MAX_RATE_HZ = 2000.0

Times = NDArray[np.float64]
Values = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class Samples:
    """Readings of one wrist at the sensor's own rate."""

    times: Times
    """(n,) seconds."""
    values: Values
    """(n, 6): acceleration in m/s² with gravity, then rotation in rad/s, which is 0 where there is none."""
    labels: NDArray[np.object_] | None = None
    """(n,) text, in a labelled recording. An empty label means unlabelled."""

    def __len__(self) -> int:
        return len(self.times)


def plausible(values: Values, axis: int | None = None) -> NDArray[np.bool_]:
    """False for NaN, and for SI values beyond the range of any wearable sensor."""
    return np.asarray(np.abs(values).max(axis=axis) < 40 * G)
