"""Adds a wearer's minutes up by day, by shift or in all, and says how much of that time they cover."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from wristline.fleet import store
from wristline.fleet.database import Database
from wristline.fleet.periods import DAY, END_OF_TIME, Period, Shift, daily, local
from wristline.fleet.records import FIGURES, LEVELS, figures
from wristline_inference.activities import ACTIVITIES, NO_DATA
from wristline_inference.minutes import Packed

TIME_OFF = 8 * 60
"""A break in the data of this many minutes is taken for time off. A shorter one is missing data."""
SHIFT_GAP = 4 * 60
OFF_SHIFT = "off shift"
WORN = tuple(name for name in ACTIVITIES if name != "not_worn")

Blocks = NDArray[np.int64]
"""Rising in time, a row for each minute or quarter with data: its first and last minute, then FIGURES."""
COLUMN = {name: column for column, name in enumerate(("first", "last", *FIGURES))}


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    zone: ZoneInfo
    by: Literal["wearer", "day", "shift"] = "wearer"
    start: int = 0
    end: int = END_OF_TIME
    roster: Sequence[Shift] = ()
    shift_gap: int = SHIFT_GAP
    """Without a roster, this many minutes without a worn sensor end a shift."""
    wearers: Collection[str] = ()
    sources: Collection[str] = ()


@dataclass(frozen=True, slots=True)
class Row:
    period: Period
    first: int
    last: int
    seconds: dict[str, int]
    """By activity, and `no_data` for the rest of the time in which data was expected."""
    level_seconds: list[int]
    steps: int
    met_minutes: float

    def day(self, zone: ZoneInfo) -> date:
        """A night shift belongs to the day on which it starts."""
        return local(self.period.start if self.period.rostered else self.first, zone).date()

    @property
    def worn_s(self) -> int:
        return sum(self.seconds[name] for name in WORN)

    @property
    def coverage(self) -> float:
        return self.worn_s / sum(self.seconds.values())


class Account(NamedTuple):
    wearer: str
    source: str
    blocks: Blocks
    rows: list[Row]
    """A row for each day or shift with data."""
    total: Row


def minute_blocks(minutes: NDArray[np.int64], packed: Packed) -> Blocks:
    return np.column_stack([minutes, minutes, figures(packed)])


def worn_seconds(blocks: Blocks) -> NDArray[np.int64]:
    worn: NDArray[np.int64] = blocks[:, [COLUMN[name] for name in WORN]].sum(axis=1)
    return worn


def read_accounts(database: Database, question: Question) -> Iterator[Account]:
    """In the order of the ids. People are never ranked."""
    for wearer, source, latest in store.list_wearers(database):
        wanted = wearer in (question.wearers or [wearer]) and source in (question.sources or [source])
        if wanted and latest >= question.start:
            with database.transaction("read"):
                blocks = _read_blocks(database, wearer, source, question)
            if len(blocks):
                yield settle(wearer, source, blocks, question)


def settle(wearer: str, source: str, blocks: Blocks, question: Question) -> Account:
    periods = _periods(blocks, question)
    owners = np.searchsorted([period.start for period in periods], blocks[:, 0], "right") - 1
    used, starts = np.unique(owners, return_index=True)
    firsts, lasts = blocks[starts, 0].tolist(), np.maximum.reduceat(blocks[:, 1], starts).tolist()
    sums = np.add.reduceat(blocks[:, 2:], starts)
    periods = [periods[index] for index in used]
    expected = _expected_minutes(blocks, periods, lasts, question)
    rows = list(map(_row, periods, firsts, lasts, expected, sums.tolist()))
    whole = Period(firsts[0], lasts[-1] + 1)
    total = _row(whole, firsts[0], lasts[-1], sum(expected), sums.sum(axis=0).tolist())
    return Account(wearer, source, blocks, rows, total)


def _read_blocks(database: Database, wearer: str, source: str, question: Question) -> Blocks:
    """Quarters, except that one with a cut through it is replaced by its minutes."""
    blocks = store.read_quarters(database, wearer, source, question.start, question.end)
    periods = [Period(question.start, question.end), *_calendar(blocks, question)]
    cuts = np.unique([(period.start, period.end) for period in periods])
    split = np.searchsorted(cuts, blocks[:, 0], "right") != np.searchsorted(cuts, blocks[:, 1], "right")
    minutes = store.read_minutes(database, wearer, source, (blocks[split, :2] + [0, 1]).tolist())
    blocks = np.concatenate([blocks[~split], minute_blocks(*minutes)])
    blocks = blocks[(blocks[:, 0] >= question.start) & (blocks[:, 0] < question.end)]
    return blocks[blocks[:, 0].argsort()]


def _calendar(blocks: Blocks, question: Question) -> list[Period]:
    return daily(np.unique(blocks[:, 0] // DAY).tolist(), question.zone, question.roster)


def _periods(blocks: Blocks, question: Question) -> list[Period]:
    """They follow each other without a hole, so every minute counts exactly once."""
    if question.by == "shift" and not question.roster:
        found = [Period(*run) for run in _runs(blocks[worn_seconds(blocks) > 0], question.shift_gap).tolist()]
    else:
        found = _calendar(blocks, question)
    periods = []
    for before, after in pairwise([Period(0, 0), *found, Period(END_OF_TIME, END_OF_TIME)]):
        periods += [Period(before.end, after.start, OFF_SHIFT), after]
    return [period for period in periods if period.start < period.end]


def _runs(blocks: Blocks, gap: int) -> NDArray[np.int64]:
    """(start, end) of each stretch that has no break of `gap` minutes."""
    starts, ends = blocks[:, 0], blocks[:, 1] + 1
    breaks = np.flatnonzero(starts[1:] - ends[:-1] >= gap)
    return np.column_stack([np.append(starts[:1], starts[breaks + 1]), np.append(ends[breaks], ends[-1:])])


def _expected_minutes(
    blocks: Blocks, periods: list[Period], lasts: list[int], question: Question
) -> list[int]:
    """For how long there should have been data in each period."""
    now = store.this_minute()
    runs = _runs(blocks, TIME_OFF)
    if question.by != "shift" and question.end - question.start < DAY - 60:
        # Whoever asks about less than a day (even the short one in spring) is naming working hours.
        runs = np.array([[question.start, max(min(question.end, now), lasts[-1] + 1)]])
    lengths = runs[:, 1] - runs[:, 0]
    elapsed = np.column_stack([lengths.cumsum() - lengths, lengths.cumsum()])
    edges = np.interp([(period.start, period.end) for period in periods], runs.ravel(), elapsed.ravel())
    return [
        min(period.end, question.end, max(now, last + 1)) - max(period.start, question.start)
        if period.rostered
        else round(end - start)
        for period, last, (start, end) in zip(periods, lasts, edges.tolist(), strict=True)
    ]


def _row(period: Period, first: int, last: int, expected_minutes: int, sums: list[int]) -> Row:
    named = dict(zip(FIGURES, sums, strict=True))
    seconds = {name: named[name] for name in ACTIVITIES}
    seconds[NO_DATA] = expected_minutes * 60 - sum(seconds.values())
    levels = [named[level] for level in LEVELS]
    return Row(period, first, last, seconds, levels, named["steps"], named["met_thousandths"] / 1000)
