"""The window stage: samples of many wrists in, every window that is due out, as one batch."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from wristline_ingest.resample import FIRST_S, LAST_S, OUTPUT_S, Runs
from wristline_ingest.samples import RATE_HZ, Samples, Times, Values, plausible

WINDOW_S = 2
GAP_S = 0.35
"""A longer step between two samples breaks the run, and no window spans a break."""

_START_SLACK_S = 0.05  # a run that starts this late still gives that second
_ROUNDING_S = 1e-3  # stamps are often rounded to the millisecond
_FROZEN = 1e-4  # no working sensor stays within this of one value on all six axes
_BATCH_SAMPLES = 16_384  # bounds memory, and keeps a batch's arrays in the cache


@dataclass(frozen=True, slots=True)
class Windows:
    """One row a window, grouped by wrist and rising in time."""

    wrists: NDArray[np.intp]
    seconds: NDArray[np.int64]
    """The window's end, in whole seconds after the wrist's origin."""
    samples: Values
    """(n, 25 × length, 6)."""
    history: Values
    """(n, 25 × history, 6), ending with the window. Only its last `unbroken_s` seconds mean anything."""
    unbroken_s: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.wrists)


@dataclass(slots=True)
class _Backlog:
    """A wrist's raw samples that are still needed."""

    origin_s: float | None
    times: list[Times] = field(default_factory=list)
    values: list[Values] = field(default_factory=list)
    latest_s: float = -math.inf
    due_s: float = -math.inf
    """A sample at this time completes the next second."""
    run_first: float = math.nan
    """The first second of the run that these samples continue."""
    next_second: float = -math.inf


class Windower:
    def __init__(self, length_s: int = WINDOW_S, history_s: int = 0) -> None:
        self._length_s = length_s
        self._history_s = max(history_s, length_s)
        self._backlogs: dict[int, _Backlog] = {}
        self._due: dict[int, _Backlog] = {}
        # Second k of a wrist lies in slot k % history_s of its ring.
        self._rings = np.zeros((1, self._history_s, RATE_HZ, 6), np.float32)
        self._lookback = np.arange(self._history_s - 1, -1, -1)

    def open(self, origin_s: float | None = None) -> int:
        """A new wrist, whose seconds count from `origin_s`, or else from its first sample."""
        count = len(self._backlogs)
        wrist = count if count not in self._backlogs else min(set(range(count)) - self._backlogs.keys())
        if wrist == len(self._rings):
            self._rings = np.concatenate([self._rings, np.zeros_like(self._rings)])
        self._backlogs[wrist] = _Backlog(origin_s)
        return wrist

    def keep_history(self, history_s: int) -> None:
        """Lengthen the rings if need be. The added history counts as unbroken only once it has filled."""
        if history_s <= self._history_s:
            return
        rings = np.zeros((len(self._rings), history_s, RATE_HZ, 6), np.float32)
        for wrist, backlog in self._backlogs.items():
            if math.isfinite(backlog.next_second):
                kept = int(backlog.next_second) - 1 - self._lookback
                rings[wrist, kept % history_s] = self._rings[wrist, kept % self._history_s]
                backlog.run_first = max(backlog.run_first, kept[0])
        self._rings, self._history_s, self._lookback = rings, history_s, np.arange(history_s - 1, -1, -1)

    def restart(self, wrist: int) -> None:
        """Forget what came before, so that the wrist's time may start again from an earlier point."""
        self._backlogs[wrist] = _Backlog(self._backlogs[wrist].origin_s)
        self._due.pop(wrist, None)

    def close(self, wrist: int) -> None:
        del self._backlogs[wrist]
        self._due.pop(wrist, None)

    def push(self, wrist: int, samples: Samples) -> None:
        """Samples that are implausible, or no later than one before them, are left out."""
        if not len(samples):
            return
        backlog = self._backlogs[wrist]
        if backlog.origin_s is None:
            backlog.origin_s = float(samples.times[0])
        times = samples.times - backlog.origin_s if backlog.origin_s else samples.times
        backlog.times.append(times)
        backlog.values.append(samples.values)
        newest_s = float(times[-1])
        if backlog.latest_s < newest_s < backlog.due_s:
            backlog.latest_s = newest_s
        else:
            self._due[wrist] = backlog

    def take(self) -> Iterator[Windows]:
        """Every window that has become complete, in batches of bounded size."""
        while self._due:
            batch, rests, room = {}, [], _BATCH_SAMPLES
            for wrist, backlog in self._due.items():
                batch[wrist] = backlog
                size = sum(map(len, backlog.times))
                if size > 2 * _BATCH_SAMPLES:
                    rests.append((wrist, backlog, *_split(backlog, 2 * _BATCH_SAMPLES)))
                room -= size
                if room <= 0:
                    break
            for wrist in batch:
                del self._due[wrist]
            windows = self._cut(batch)
            for wrist, backlog, times, values in rests:
                backlog.times += times
                backlog.values += values
                self._due[wrist] = backlog
            if windows:
                yield windows

    def _cut(self, batch: dict[int, _Backlog]) -> Windows | None:
        joined = _join(list(batch.values()))
        if joined is None:
            batch = {wrist: backlog for wrist, backlog in batch.items() if _tidy(backlog)}
            return self._cut(batch) if batch else None
        runs, first_runs = joined
        backlogs = list(batch.values())

        # Each run gives the seconds from `begin` up to but not including `stop`.
        run_first = np.ceil(runs.times[runs.first] + (1 - _START_SLACK_S))
        carried = np.array([(backlog.run_first, backlog.next_second) for backlog in backlogs])
        run_first[first_runs] = np.fmin(run_first[first_runs], carried[:, 0])
        begin = run_first.copy()
        begin[first_runs] = np.maximum(begin[first_runs], carried[:, 1])
        stop = np.maximum(np.floor(runs.times[runs.last] + (1 - LAST_S + _ROUNDING_S)), begin)

        last_runs = np.append(first_runs[1:], len(begin)) - 1
        keep_from = runs.locate(last_runs, stop[last_runs] + FIRST_S)
        carry = (keep_from, runs.last[last_runs] + 1, run_first[last_runs], stop[last_runs])
        for backlog, low, high, first, following in zip(backlogs, *(c.tolist() for c in carry), strict=True):
            # Copies, or a silent wrist would keep the whole batch alive.
            backlog.times, backlog.values = [runs.times[low:high].copy()], [runs.values[low:high].copy()]
            backlog.latest_s, backlog.due_s = (
                float(runs.times[high - 1]),
                following + LAST_S - 2 * _ROUNDING_S,
            )
            backlog.run_first, backlog.next_second = first, following

        counts = (stop - begin).astype(np.intp)
        run = np.arange(len(counts)).repeat(counts)
        if not len(run):
            return None
        place = np.arange(len(run)) - (counts.cumsum() - counts)[run]
        seconds = begin[run].astype(np.int64) + place
        wrists = np.fromiter(batch, np.intp).repeat(last_runs - first_runs + 1)[run]
        unbroken_s = seconds - run_first[run].astype(np.int64) + 1
        history = self._advance_rings(wrists, seconds, place, runs.seconds(run, seconds))

        samples = history[:, -self._length_s * RATE_HZ :]
        moves = np.abs(samples - samples[:, :1]).max(axis=(1, 2)) > _FROZEN
        keep = moves & (unbroken_s >= self._length_s)
        if not keep.all():
            wrists, seconds, history, unbroken_s = (
                wrists[keep],
                seconds[keep],
                history[keep],
                unbroken_s[keep],
            )
            samples = history[:, -self._length_s * RATE_HZ :]
        return Windows(wrists, seconds, np.ascontiguousarray(samples), history, unbroken_s)

    def _advance_rings(
        self, wrists: NDArray[np.intp], seconds: NDArray[np.int64], place: NDArray[np.intp], fresh: Values
    ) -> Values:
        """Each fresh second with those before it, taken from this batch or else from the wrist's ring."""
        history = self._rings[wrists[:, None], (seconds[:, None] - self._lookback) % self._history_s]
        rows, columns = (self._lookback <= place[:, None]).nonzero()
        history[rows, columns] = fresh[rows - self._lookback[columns]]
        # Where a slot is written twice, NumPy keeps the last value, which is the newest second.
        self._rings[wrists, seconds % self._history_s] = fresh
        return history.reshape(len(wrists), -1, 6)


def next_due_s(latest_s: float) -> float:
    """After a sample at `latest_s`, no sample up to this time completes another second."""
    return math.floor(latest_s + (1 - LAST_S + _ROUNDING_S)) + LAST_S - 2 * _ROUNDING_S


def _join(backlogs: list[_Backlog]) -> tuple[Runs, NDArray[np.intp]] | None:
    """All samples as runs, with the index of each wrist's first run; None if some need leaving out."""
    times = np.concatenate([part for backlog in backlogs for part in backlog.times])
    values = np.concatenate([part for backlog in backlogs for part in backlog.values])
    starts = np.array([0] + [sum(map(len, backlog.times)) for backlog in backlogs[:-1]]).cumsum()
    steps = np.empty_like(times)
    np.subtract(times[1:], times[:-1], out=steps[1:])
    steps[starts] = math.inf
    if not (steps.min() > 0 and math.isfinite(times.sum()) and plausible(values)):
        return None
    first = (steps > GAP_S).nonzero()[0]
    return Runs(times, values, first), first.searchsorted(starts)


def _tidy(backlog: _Backlog) -> bool:
    """Leave out what `push` promises to, and say whether anything is left."""
    times, values = np.concatenate(backlog.times), np.concatenate(backlog.values)
    good = (np.abs(times) < 1e12) & plausible(values, axis=1)
    times, values = times[good], values[good]
    rising = np.diff(np.maximum.accumulate(times), prepend=-math.inf) > 0
    backlog.times, backlog.values = [times[rising]], [values[rising]]
    return bool(rising.any())


def _split(backlog: _Backlog, size: int) -> tuple[list[Times], list[Values]]:
    """Keep the first `size` samples in the backlog and return the rest, without copying."""
    part = 0
    while size >= len(backlog.times[part]):
        size -= len(backlog.times[part])
        part += 1
    times, values = backlog.times, backlog.values
    backlog.times, backlog.values = [*times[:part], times[part][:size]], [*values[:part], values[part][:size]]
    return [times[part][size:], *times[part + 1 :]], [values[part][size:], *values[part + 1 :]]


def cut_windows(samples: Samples, length_s: int = WINDOW_S) -> Windows:
    """Every window of a whole recording."""
    windower = Windower(length_s)
    windower.push(windower.open(), samples)
    batches = list(windower.take())
    none = np.empty(0, np.int64)
    seconds = np.concatenate([none, *(batch.seconds for batch in batches)])
    unbroken_s = np.concatenate([none, *(batch.unbroken_s for batch in batches)])
    empty = np.empty((0, length_s * RATE_HZ, 6), np.float32)
    windows = np.concatenate([empty, *(batch.samples for batch in batches)])
    return Windows(np.zeros(len(seconds), np.intp), seconds, windows, windows, unbroken_s)


def resampled_runs(samples: Samples) -> list[Samples]:
    """The 25 Hz signal of each unbroken run, in whole seconds, with the labels of its instants."""
    resampled = []
    for run in np.split(np.arange(len(samples)), (np.diff(samples.times) > GAP_S).nonzero()[0] + 1):
        cut = cut_windows(Samples(samples.times[run], samples.values[run]), length_s=1)
        for rows in np.split(np.arange(len(cut)), (np.diff(cut.seconds) > 1).nonzero()[0] + 1):
            if len(rows):
                times = samples.times[run[0]] + (cut.seconds[rows, None] + OUTPUT_S).ravel()
                nearest = run[np.minimum(samples.times[run].searchsorted(times), len(run) - 1)]
                labels = None if samples.labels is None else samples.labels[nearest]
                resampled.append(Samples(times, cut.samples[rows].reshape(-1, 6), labels))
    return resampled
