"""Spaces samples evenly where their stamps tell when they arrived, not when they were taken."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from wristline_ingest.recordings.rows import joined, rows_of
from wristline_ingest.samples import Samples, Times
from wristline_ingest.windows import GAP_S

_KNOT_S, _LONGEST_STALL_S = 4.0, 5.0
# No wrist sensor's samples are usually this close: such steps lie within one delivery.
_WITHIN_BURST_S = 0.0022


def evenly_spaced(chunks: Iterable[Samples], counts: Counter[str]) -> Iterator[Samples]:
    """The chunks are in order of time. A steady clock and real gaps are left as they are."""
    source = iter(chunks)
    rows, sent = next(source, None), -np.inf
    while rows is not None:
        following = next(source, None)
        times = _spaced(rows.times, sent)
        # The last rows are spaced again with those that follow, so that the seam does not show.
        cut = len(rows) if following is None else len(rows) - min(len(rows) // 8, 20_000)
        counts["respaced"] += 0 if times is rows.times else cut
        if cut:
            sent = times[cut - 1]
            yield rows_of(replace(rows, times=times), slice(cut))
        rows = following and joined([rows_of(rows, slice(cut, None)), following])


def _spaced(times: Times, sent: float) -> Times:
    steps = np.diff(times)
    if len(steps) < 8 or times[-1] == times[0]:
        return times
    step = _mean_step(steps)
    short = steps < 0.65 * step
    if step <= 0 or not short.any():
        return times if times[0] > sent else np.maximum(times, sent)
    # A sample can arrive late but never early, so the least delayed ones show the sensor's own pace.
    delays = times - step * np.arange(len(times))
    stalls, gaps = _stalls_and_gaps(steps, delays, step)
    spaced, size = times.copy(), max(8, round(_KNOT_S / step))
    whole_seconds = bool((steps == steps.round()).all())
    changed = False
    for start, stop in zip([0, *gaps + 1], [*gaps + 1, len(times)], strict=True):
        run = slice(start, stop)
        stalled = np.searchsorted(stalls, start) < np.searchsorted(stalls, stop - 1)
        if stalled or _jittery(steps[start : stop - 1], size):
            # A stamp cut to the second stands for that second's first sample, not its last.
            spaced[run] = _along_envelope(times[run], delays[run], step, size) + whole_seconds * (1 - step)
            changed = True
    if not changed:
        return times if times[0] > sent else np.maximum(times, sent)
    if abs(spaced[0] - sent) < GAP_S + step:
        spaced[:size] += np.linspace(sent + step - spaced[0], 0, len(spaced[:size]))
    return np.maximum.accumulate(np.maximum(spaced, sent))


def _mean_step(steps: Times) -> float:
    longest = GAP_S
    if np.median(steps) < _WITHIN_BURST_S:
        # The pause between deliveries is the step in which most of the time is spent.
        ordered = np.sort(steps[steps <= _LONGEST_STALL_S])
        spent = ordered.cumsum()
        longest = max(GAP_S, 1.6 * ordered[np.searchsorted(spent, spent[-1] / 2)])
    within = steps[steps <= longest]
    pauses = np.flatnonzero(within > GAP_S)
    # The first and last deliveries may be partial.
    within = within[pauses[0] : pauses[-1]] if len(pauses) > 2 and longest > GAP_S else within
    return float(within.mean()) if len(within) else 0.0


def _stalls_and_gaps(steps: Times, delays: Times, step: float) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """A long step is a stall if the samples that were due follow in a rush, and otherwise a gap."""
    long = np.flatnonzero(steps > GAP_S)
    reach = np.arange(max(2, round(_LONGEST_STALL_S / 2 / step)))
    rushed = (steps[np.minimum(long + 1, len(steps) - 1)] < 0.3 * step) & (steps[long] <= _LONGEST_STALL_S)
    at = long[rushed]
    begins, ends = np.append(0, long[:-1] + 1)[rushed], np.append(long[1:], len(steps))[rushed]
    before = delays[np.maximum(at[:, None] - reach, begins[:, None])].min(axis=1)
    after = delays[np.minimum(at[:, None] + 1 + 2 * reach, ends[:, None])].min(axis=1)
    # The recording's last delivery may be partial.
    caught_up = (after - before < GAP_S) | ((ends == len(steps)) & (steps[at] <= 1))
    return at[caught_up], np.setdiff1d(long, at[caught_up])


def _jittery(steps: Times, size: int) -> bool:
    """Judged block by block, since a steady clock may change its rate."""
    if not len(steps):
        return False
    size = min(size, len(steps))
    blocks = steps[: len(steps) // size * size].reshape(-1, size)
    short = blocks <= 0.65 * blocks.mean(axis=1, keepdims=True)
    return bool(np.median(short.mean(axis=1)) > 0.05)


def _along_envelope(times: Times, delays: Times, step: float, size: int) -> Times:
    """A line through the least delayed sample of each block, carried on at the run's own pace."""
    count = max(len(times) // size, 1 + (len(times) > size * 0.6))
    size = len(times) // count
    knots = delays[: count * size].reshape(count, size).argmin(axis=1) + size * np.arange(count)
    knots = knots[np.diff(knots, prepend=-size) > size // 4]
    if times[knots[-1]] > times[knots[0]]:
        step = (times[knots[-1]] - times[knots[0]]) / (knots[-1] - knots[0])
    places = np.arange(len(times))
    spaced: Times = step * places + np.interp(places, knots, times[knots] - step * knots)
    return spaced
