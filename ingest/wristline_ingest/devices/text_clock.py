"""A printed clock column: whether it is one, its unit, and its wraps."""

from itertools import pairwise
from statistics import median

import numpy as np
from numpy.typing import NDArray

from wristline_ingest.samples import Times

REGULAR_LINES = 8
_JITTERY_LINES = 20
IRREGULAR_LINES = 48
_WRAPS = (0, 2**16, 2**32)  # none, an AVR's int, and millis() or micros()
_LONGEST_STEP_S = 5.0


class ClockColumn:
    def __init__(self, first: float, step: float) -> None:
        self.seconds_per_tick = _unit(step)
        self._longest = _LONGEST_STEP_S / self.seconds_per_tick if self.seconds_per_tick else 1000 * step
        self._last = first
        self._wrapped = 0.0

    @classmethod
    def recognise(cls, stamps: list[float]) -> "ClockColumn | None":
        """An axis can rise for a few lines too, but seldom evenly and never for long."""
        if len(stamps) < REGULAR_LINES:
            return None
        steps = [after - before for before, after in pairwise(stamps)]
        step = median(steps)
        jitter = (0.25 if len(stamps) >= _JITTERY_LINES else 0.02) * step
        if step > 0 and max(steps) - min(steps) <= max(jitter, step >= 1):  # whole ticks differ by one
            return cls(stamps[0], step)
        if len(stamps) >= IRREGULAR_LINES and stamps[-1] > stamps[0] >= 0:
            return cls(stamps[0], sum(steps) / len(steps))
        return None

    def follow(self, stamp: float) -> float | None:
        """Seconds, or None if the stamp does not continue this clock."""
        for wrap in _WRAPS:
            if 0 <= stamp + wrap - self._last <= self._longest and (not wrap or self._is_near(wrap)):
                self._last = stamp
                self._wrapped += wrap
                return (stamp + self._wrapped) * self.seconds_per_tick
        return None

    def follow_all(self, stamps: NDArray[np.float64]) -> Times | None:
        """As `follow`, for stamps that simply rise. Otherwise None, and nothing has changed."""
        listed = stamps.tolist()
        if listed[0] < self._last or listed != sorted(listed):
            return None
        if (
            listed[-1] - self._last > self._longest
            and np.diff(stamps, prepend=self._last).max() > self._longest
        ):
            return None
        self._last = listed[-1]
        return (stamps + self._wrapped) * self.seconds_per_tick

    def _is_near(self, wrap: int) -> bool:
        """A counter wraps only at the top of its range, unsigned or signed."""
        return any(0 < top - self._last <= min(self._longest, wrap / 16) for top in (wrap, wrap // 2))


def _unit(step: float) -> float:
    """Seconds a tick, from the step between lines. 0 where it may be a counter, or ms and µs both fit."""
    if step < 0.4:
        return 1.0
    if 1.5 <= step < 400:
        return 1e-3
    return 1e-6 if 1500 <= step < 400_000 else 0.0
