"""Puts samples that come late, twice or out of order back in order, by their own times."""

import operator
from collections import deque
from typing import NamedTuple

import numpy as np

from wristline_ingest.samples import Times, Values
from wristline_ingest.windows import GAP_S

HOLE_WAIT_S = 15.0
MAX_WAITING = 360_000  # two hours at 50 Hz
_START_WAIT_S = 2.0
_SHORTEST_BACKFILL_S = 4.0  # going back costs the live stream a window
_MAX_SPANS = 1024


class Run(NamedTuple):
    times: Times
    values: Values
    fresh: bool
    """It does not follow in time on the run before."""


class Reorder:
    """Samples that continue the stream pass at once, and those behind a hole wait for it to be filled.

    What turns up after its hole was given up is gathered, and handed over in one piece once it stops coming.
    """

    def __init__(self) -> None:
        self.too_late = 0
        self._table = np.empty((0, 8))  # time, when it may pass a hole, six axes; sorted by time
        self._new: list[Times] = []
        self._next_times: list[float] = []
        self._next_values: list[float] = []
        self._spans: deque[list[float]] = deque(maxlen=_MAX_SPANS)  # what has been handed over
        self._newest_s = -np.inf
        self._went_back = True

    def __len__(self) -> int:
        return len(self._table) + sum(map(len, self._new)) + len(self._next_times)

    def add(
        self, times: list[float], values: list[float], now: float, *, first: bool, new_recording: bool
    ) -> None:
        """`first` marks the first message of a recording, before which nothing can be missing."""
        steps = list(map(operator.sub, times, [self._newest_s, *times]))
        if not (self._new or len(self._table) or self._went_back) and min(steps) > 0 and max(steps) <= GAP_S:
            self._next_times += times  # the usual case, kept clear of NumPy
            self._next_values += values
            self._spans[-1][1] = self._newest_s = times[-1]
        else:
            wait_s = 0 if first else _START_WAIT_S if new_recording or not self._spans else HOLE_WAIT_S
            self._hold(np.array(times), np.reshape(values, (-1, 6)), now, wait_s)

    def _hold(self, times: Times, values: Times, now: float, wait_s: float) -> None:
        unseen = np.ones(len(times), bool)
        earliest, latest = times.min(), times.max()
        if earliest <= self._newest_s:
            for start, end in self._spans:
                if start <= latest and earliest <= end:
                    unseen &= (times < start) | (times > end)
            wait_s = HOLE_WAIT_S
        self._new.append(np.column_stack([times, np.full(len(times), now + wait_s), values])[unseen])

    def take(self, now: float) -> Run | None:
        if self._next_times:
            values = np.fromiter(self._next_values, np.float32).reshape(-1, 6)
            run = Run(np.array(self._next_times), values, fresh=False)
            self._next_times, self._next_values = [], []
            return run
        if self._new:
            table = np.concatenate([self._table, *self._new])
            self._table, self._new = table[np.unique(table[:, 0], return_index=True)[1]], []
        if not len(self._table):
            return None
        late = int(np.searchsorted(self._table[:, 0], self._newest_s, "right"))
        if late and (self._table[:late, 1].max() <= now or late > MAX_WAITING // 2):
            rows, self._table = self._table[:late], self._table[late:]
            steps = np.diff(rows[:, 0])
            if steps[steps <= GAP_S].sum() >= _SHORTEST_BACKFILL_S:
                self._went_back = True
                return self._hand_over(rows, fresh=True)
            self.too_late += late
            late = 0
        ahead = self._table[late:]
        holes = np.flatnonzero(np.diff(ahead[:, 0], prepend=self._newest_s) > GAP_S)
        ripe = np.flatnonzero(ahead[:, 1] <= now)
        # A hole is given up once any sample behind it has waited its time.
        holes = holes[holes > ripe[-1]] if len(ripe) else holes
        if not (count := holes[0] if len(holes) else len(ahead)):
            return None
        self._table = np.concatenate([self._table[:late], ahead[count:]])
        self._newest_s = float(ahead[count - 1, 0])
        fresh, self._went_back = self._went_back, False
        return self._hand_over(ahead[:count], fresh)

    def _hand_over(self, rows: Times, fresh: bool) -> Run:
        times = rows[:, 0].copy()
        for part in np.split(times, np.flatnonzero(np.diff(times) > GAP_S) + 1):
            if self._spans and 0 < part[0] - self._spans[-1][1] <= GAP_S:
                self._spans[-1][1] = part[-1]
            else:
                self._spans.append([part[0], part[-1]])
        return Run(times, rows[:, 2:].astype(np.float32), fresh)
