"""Puts rows into the order of time: undoes wraps and restarts, sorts, and drops repeats."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from wristline_ingest.errors import IngestError
from wristline_ingest.recordings.rows import joined, rows_of
from wristline_ingest.samples import Samples, Times

SORTED_ROWS = 100_000
"""How far a row may be from its place."""
RESTART_GAP_S = 1.0
_STEP_BACK_S, _RUN_ROWS, _LONE_S = 0.5, 8, 5.0


def in_order(
    chunks: Iterable[Samples], jumps: tuple[float, ...], absolute: bool, counts: Counter[str]
) -> Iterator[Samples]:
    """`jumps` are steps that mean no time. Only an `absolute` clock can go back to before the first row."""
    shift, last, sent = 0.0, np.nan, -np.inf
    pending: list[Samples] = []
    ended, source = False, iter(chunks)
    while not ended:
        chunk = next(source, None)
        ended = chunk is None
        if chunk is not None and len(chunk):
            times, unwrapped = _unwrapped(chunk.times + shift, last, jumps, counts)
            shift, last = shift + unwrapped, times[-1]
            pending.append(replace(chunk, times=times))
        if not pending or (not ended and sum(map(len, pending)) < 3 * SORTED_ROWS):
            continue
        rows = joined(pending)
        if not ended and len(rows) < 6 * SORTED_ROWS and (np.diff(rows.times[-_RUN_ROWS:]) < 0).any():
            continue  # a restart shows only in the rows after it
        if (np.diff(rows.times) < 0).any():
            rows, restarted = _restarted(rows, absolute, sent, counts)
            shift, last = shift + restarted, last + restarted
            rows = _sorted(rows, sent, counts)
        cut = len(rows) if ended else max(len(rows) - SORTED_ROWS, 0)
        pending = [rows_of(rows, slice(cut, None))]
        keep = _sound(rows, sent, counts, cut)
        if cut:
            sent = rows.times[cut - 1]
            yield rows_of(rows, slice(cut) if keep.all() else np.flatnonzero(keep))


def _unwrapped(
    times: Times, last: float, jumps: tuple[float, ...], counts: Counter[str]
) -> tuple[Times, float]:
    steps = np.diff(times, prepend=last)
    large = np.flatnonzero(np.abs(steps) > 0.5 * min(map(abs, jumps), default=np.inf))
    fixes = np.zeros(len(times))
    for jump in jumps:
        # A pause at the wrap is allowed for, but must be small beside it. An hour's step must be exact.
        slack = 1.5 if abs(jump) == 3600 else abs(jump) / 100
        fixes[large[(steps[large] - jump >= 0) & (steps[large] - jump < slack)]] = -jump
    if not fixes.any():
        return times, 0.0
    counts["wraps"] += int(np.count_nonzero(fixes))
    return times + fixes.cumsum(), float(fixes.sum())


def _restarted(rows: Samples, absolute: bool, sent: float, counts: Counter[str]) -> tuple[Samples, float]:
    """Lays each run that starts the clock again after the one before. Late rows are left to be sorted."""
    times = rows.times
    backs = np.flatnonzero(np.diff(times) < -_STEP_BACK_S) + 1
    long_enough = np.diff(backs, append=len(times)) >= _RUN_ROWS
    shifts, begin = np.zeros(len(times)), 0
    if long_enough.sum() < len(backs) / 10:
        return rows, 0.0  # shuffled
    for at in backs[long_enough].tolist():
        earlier = slice(max(begin, at - SORTED_ROWS), at)
        run = times[at : at + _RUN_ROWS]
        if run[1] - run[0] > _LONE_S:
            continue  # one damaged stamp
        near = np.flatnonzero((times[earlier] >= run.min()) & (times[earlier] <= run.max())) + earlier.start
        repeat = len(near) > 0 and (rows.values[near] == rows.values[at]).all(axis=1).any()
        overlaps = len(near) >= _RUN_ROWS // 2
        too_early = run[0] <= sent or (not absolute and run[0] < times[earlier].min())
        if (overlaps or too_early) and not (repeat and absolute):
            shifts[at] = np.median(times[max(begin, at - 3) : at]) - run[0] + RESTART_GAP_S
            begin, sent = at, -np.inf
            counts["restarts"] += 1
    return replace(rows, times=times + shifts.cumsum()), float(shifts.sum())


def _sorted(rows: Samples, sent: float, counts: Counter[str]) -> Samples:
    steps = np.diff(rows.times)
    backs = int((steps < 0).sum())
    counts["reordered"] += backs
    # In a file that runs from newest to oldest, so do the rows that share a stamp.
    rows = rows_of(rows, slice(None, None, -1)) if backs > 10 * (steps > 0).sum() else rows
    order = np.argsort(rows.times, kind="stable")
    late = int((rows.times < sent).sum())
    if late > len(rows) / 100:
        raise IngestError(f"rows are over {SORTED_ROWS:,} places out of order: sort the file by time")
    counts["unreadable"] += late
    return rows_of(rows, order[late:])


def _sound(rows: Samples, sent: float, counts: Counter[str], cut: int) -> np.ndarray:
    """Which of the first `cut` rows are neither written twice nor alone in time, like a damaged stamp."""
    steps = np.diff(rows.times, prepend=sent, append=np.inf)
    lone = ((steps[:-1] > _LONE_S) & (steps[1:] > _LONE_S))[:cut]
    if lone.sum() > cut / 2:
        lone[:] = False  # a slow logger, which is refused for its rate
    twice = np.zeros(cut, bool)
    same = np.flatnonzero(steps[1:cut] == 0) + 1
    same_values = same[(rows.values[same] == rows.values[same - 1]).all(axis=1)]
    # Under a coarse clock, a still sensor repeats both stamp and values, and those are real samples.
    if len(same_values) > 0.9 * len(same) and len(same) <= 0.6 * cut:
        twice[same_values] = True
    counts["unreadable"] += int(lone.sum())
    counts["repeated"] += int(twice.sum())
    keep: np.ndarray = ~(lone | twice)
    return keep
