"""Places a live sensor's samples on the host's monotonic timeline.

Arrival time is not sample time: radios send in bursts and ports are read once a second. Each clock
below therefore follows arrivals only slowly, and starts afresh when they stop making sense.
"""

import math
import time
from functools import partial

import numpy as np

from wristline_ingest.links.base import Arrival
from wristline_ingest.samples import MIN_RATE_HZ, Times, Values
from wristline_ingest.windows import GAP_S

# The boot clock goes on during a suspend, so that waking up is a gap and not a jump of the wall clock.
now = partial(time.clock_gettime, time.CLOCK_BOOTTIME) if hasattr(time, "CLOCK_BOOTTIME") else time.monotonic

MAX_LIVE_RATE_HZ = 1000.0
Placed = tuple[Times, Values]


def rate_problem(rate_hz: float) -> str | None:
    if rate_hz < MIN_RATE_HZ:
        return f"samples come at {rate_hz:.1f} Hz, which is too slow; set the sensor to 25 Hz or more"
    if rate_hz > MAX_LIVE_RATE_HZ:
        return (
            f"samples come at over {MAX_LIVE_RATE_HZ:.0f} Hz and are ignored; pace the sensor to 25 to 200 Hz"
        )
    return None


class DeviceClock:
    """For a sensor that stamps its samples. The offset to the host follows the least delayed arrivals."""

    settled = True
    _MOST_DRIFT = 0.02
    _RISE_PER_S = 0.1  # lateness may be a slow link or a slow crystal, so it is believed slowly
    _EARLIEST_S, _LATEST_S = -1.0, 20.0  # beyond these, the device's clock has jumped
    _RATE_SPAN_S = 1.0

    def __init__(self) -> None:
        self.rate_hz: float | None = None
        self.problem: str | None = None
        self._offset_s = self._last_s = math.nan
        self._counted, self._counted_s = 0, 0.0
        self._excused_s = 0.0

    def excuse(self, stall_s: float) -> None:
        """The host did not read for this long, so what comes next may be that old."""
        self._excused_s += stall_s

    def place(self, arrival: Arrival) -> Placed | None:
        device_s, values = arrival.device_s, arrival.values
        if device_s is None:
            return None
        steps = device_s[1:] - device_s[:-1]
        if len(steps) and steps.min() < 0:
            restart = (steps < 0).nonzero()[0][-1] + 1
            device_s, values, steps = device_s[restart:], values[restart:], steps[restart:]
            self._last_s = math.nan
        first_s, last_s = float(device_s[0]), float(device_s[-1])
        error_s = arrival.at - last_s - self._offset_s
        elapsed_s = last_s - self._last_s
        if (
            first_s >= self._last_s
            and elapsed_s > 0
            and self._EARLIEST_S < error_s < self._LATEST_S + self._excused_s
        ):
            self._excused_s = min(self._excused_s, error_s) if error_s > GAP_S else 0.0
            error_s -= self._excused_s
            wanted_s = error_s if error_s < 0 else error_s * min(1, self._RISE_PER_S * elapsed_s)
            drift = max(-self._MOST_DRIFT, min(self._MOST_DRIFT, wanted_s / elapsed_s))
            times = device_s * (1 + drift) + (self._offset_s - drift * self._last_s)
            self._offset_s += drift * elapsed_s
            self._count(len(values), elapsed_s, steps, first_s - self._last_s)
        else:
            self._offset_s = arrival.at - last_s
            # The new offset holds only since the jump, which may lie inside this arrival.
            since = np.append(0, (steps > GAP_S).nonzero()[0] + 1)[-1]
            times, values = device_s[since:] + self._offset_s, values[since:]
        self._last_s = last_s
        return None if self.problem else (times, values)

    def _count(self, count: int, elapsed_s: float, steps: Times, first_step_s: float) -> None:
        # A hole in a fast stream says nothing of its rate, but a stream that is all holes is too slow.
        if first_step_s > GAP_S or elapsed_s > count / MIN_RATE_HZ:
            elapsed_s = count * float(np.median(np.append(steps, first_step_s)))
        self._counted += count
        self._counted_s += elapsed_s
        if self._counted_s >= self._RATE_SPAN_S or self._counted > MAX_LIVE_RATE_HZ:
            self.rate_hz = self._counted / max(self._counted_s, 1e-3)
            self.problem = rate_problem(self.rate_hz)
            self._counted, self._counted_s = 0, 0.0


class CountClock:
    """For a sensor without a clock: a running straight-line fit of arrival time to sample count."""

    _LEARN_S = 1.5  # arrivals must lie on a line for this long before the rate is believed
    _CATCH_UP_S = 1.0  # late samples get this long to turn up before they count as lost
    _MEMORY_S = 30.0
    _MOST_STRETCH = 0.1

    def __init__(self) -> None:
        self.rate_hz: float | None = None
        self.problem: str | None = None
        self._held: list[Arrival] = []
        self._line: _Line | None = None
        self._count = 0
        self._last_s = self._last_arrival_s = -math.inf
        self._doubt_first = self._stalled = False

    def excuse(self, stall_s: float) -> None:
        """The host did not read for a while. If samples were lost meanwhile, the rest cannot be dated."""
        self._stalled = True

    @property
    def settled(self) -> bool:
        """False while more frequent polls would help."""
        return not self._held or self.problem is not None

    def place(self, arrival: Arrival) -> Placed | None:
        self._held.append(arrival)
        if self._line:
            count = sum(len(held.values) for held in self._held)
            if abs(arrival.at - self._last_s - count * self._line.slope) <= GAP_S:
                return self._follow(self._line, count)
            if arrival.at - self._held[0].at < self._CATCH_UP_S:
                return None
            # Samples were lost or the rate has changed. Unless a silence came first, the break may lie
            # anywhere inside the first held arrival.
            self._line = None
            self._doubt_first = self._held[0].at - self._last_arrival_s < self._LEARN_S
        return self._learn()

    def _follow(self, line: "_Line", count: int) -> Placed:
        at = self._held[-1].at
        self._count += count
        line.add(self._count, at, math.exp((self._last_arrival_s - at) / self._MEMORY_S))
        stretch = (line.at(self._count) - self._last_s) / (count * line.slope)
        return self._release(
            line, line.slope * max(1 - self._MOST_STRETCH, min(1 + self._MOST_STRETCH, stretch))
        )

    def _learn(self) -> Placed | None:
        held = self._held
        while len(held) >= 3 and held[-1].at - held[0].at >= self._LEARN_S:
            counts = np.cumsum([len(arrival.values) for arrival in held]).tolist()
            line = _Line()
            for count, arrival in zip(counts, held, strict=True):
                line.add(count, arrival.at, 1.0)
            if all(abs(line.at(n) - a.at) <= GAP_S / 2 for n, a in zip(counts, held, strict=True)):
                self.rate_hz = 1 / line.slope
                self.problem = rate_problem(self.rate_hz)
                if self.problem:
                    held.clear()
                    return None
                self._line, self._count, self._last_s = line, counts[-1], line.at(0)
                if self._doubt_first or self._stalled:
                    self._last_s = line.at(len(held.pop(0).values))
                return self._release(line, line.slope)
            del held[0]
            self._doubt_first = False
        return None

    def _release(self, line: "_Line", step_s: float) -> Placed:
        held, self._held, self._stalled = self._held, [], False
        values = held[0].values if len(held) == 1 else np.concatenate([arrival.values for arrival in held])
        times = np.arange(1.0, len(values) + 1) * step_s + self._last_s
        self._last_s += len(values) * step_s
        self._last_arrival_s, self.rate_hz = held[-1].at, 1 / line.slope
        return times, values


class _Line:
    """Least squares of time on count, in which old points fade."""

    def __init__(self) -> None:
        self._weight = self._mean_count = self._mean_s = self._spread = self._covariance = 0.0
        self.slope = math.nan

    def add(self, count: int, at_s: float, fade: float) -> None:
        self._weight = self._weight * fade + 1
        count_off = count - self._mean_count
        self._mean_count += count_off / self._weight
        self._mean_s += (at_s - self._mean_s) / self._weight
        self._spread = self._spread * fade + count_off * (count - self._mean_count)
        self._covariance = self._covariance * fade + count_off * (at_s - self._mean_s)
        if self._spread > 0 and self._covariance > 0:
            self.slope = self._covariance / self._spread

    def at(self, count: int) -> float:
        return self._mean_s + self.slope * (count - self._mean_count)
