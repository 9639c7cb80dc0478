"""Streams the wanted columns of one table as rows with sound times."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator

import numpy as np

from wristline_ingest.errors import IngestError
from wristline_ingest.recordings.layout.channels import Channel
from wristline_ingest.recordings.options import ReadOptions
from wristline_ingest.recordings.rows import interpolated, rows_of
from wristline_ingest.recordings.tables.cells import Column, categories, numbers, texts
from wristline_ingest.recordings.timing.clocks import timekeeping, typical_step
from wristline_ingest.recordings.timing.order import RESTART_GAP_S, in_order
from wristline_ingest.recordings.timing.spacing import evenly_spaced
from wristline_ingest.samples import Samples, Values

# Without a clock or --rate a file can still be described, and this rate groups its rows for that.
_STAND_IN_HZ = 100.0
_MISSING = ("", "nan", "null", "none", "na", "n/a", "#n/a", "-")
_FILL_ROWS = 8


class Track:
    """The values are those of the channels, side by side. A row without the first channel is left out."""

    def __init__(self, channels: list[Channel], options: ReadOptions, lead: "Track | None" = None) -> None:
        self.channels = channels
        self.view = view = channels[0].view
        self.columns = [column for channel in channels for column in channel.columns]
        self.time = timekeeping(view, options, lead.clock_title if lead else None)
        self._rate_hz = options.rate_hz or _STAND_IN_HZ
        labels = [index for index, name in enumerate(view.names) if name.kind == "label" and lead is None]
        self.label = min(labels, key=lambda index: "label" not in view.title(index).lower(), default=None)
        self.counts: Counter[str] = Counter()
        self._check_cells()

    @property
    def clock_title(self) -> str | None:
        return self.view.title(self.time.clock.column) if self.time.clock else None

    @property
    def first_step_s(self) -> float:
        clock = self.time.clock
        return typical_step(clock.seconds(self.view.head)) if clock else 1 / self._rate_hz

    def chunks(self) -> Iterator[Samples]:
        self.counts.clear()
        if self.time.clock is None:
            return self._rows()
        absolute = self.time.to_unix is not None and abs(self.time.to_unix) < 86400
        return evenly_spaced(
            in_order(self._rows(), self.time.clock.jumps, absolute, self.counts), self.counts
        )

    def _rows(self) -> Iterator[Samples]:
        clock, table = self.time.clock, self.view.table
        numeric, other = self.columns.copy(), [] if self.label is None else [self.label]
        if clock:
            (other if clock.stamps else numeric).extend(clock.columns)
        bursts, done, pauses = table.bursts and clock is None, 0, 0
        for batch in self.view.batches(numeric, other, blank_lines=bursts):
            count = len(batch[self.columns[0]])
            values = np.empty((count, len(self.columns)), np.float32)
            with np.errstate(over="ignore"):
                for place, column in enumerate(self.columns):
                    values[:, place] = numbers(batch[column], table.decimal)
            finite = np.isfinite(values)
            whole = bool(finite.all())
            blank = np.zeros(count, bool) if whole else ~finite.any(axis=1)
            if clock:
                times = clock.seconds(batch)
            else:
                # An empty row takes no time, but one with an unreadable cell keeps its place.
                places, paused = done + np.cumsum(~blank), pauses + np.cumsum(blank) * bursts
                times = (places - 1) / self._rate_hz + paused * RESTART_GAP_S
                done, pauses = (int(places[-1]), int(paused[-1])) if count else (done, pauses)
            rows = Samples(times, values, None if self.label is None else _labels(batch[self.label]))
            keep = np.isfinite(times)
            if not whole:
                self._fill_others(values)
                present = finite[:, : len(self.channels[0].columns)]
                self.counts["unreadable"] += int((present.any(axis=1) & ~present.all(axis=1)).sum())
                self.counts["unreadable"] += int((present.all(axis=1) & ~keep).sum())
                keep &= present.all(axis=1)
            else:
                self.counts["unreadable"] += int(count - keep.sum())
            if keep.any():
                yield rows if keep.all() else rows_of(rows, keep)

    def _fill_others(self, values: Values) -> None:
        """Some loggers write each sensor on rows of its own, and leave the other cells empty."""
        places, start = np.arange(len(values), dtype=np.float64), len(self.channels[0].columns)
        for channel in self.channels[1:]:
            part = values[:, start : start + len(channel.columns)]
            known = np.isfinite(part).all(axis=1)
            part[~known] = interpolated(places[~known], places[known], part[known], _FILL_ROWS)
            start += len(channel.columns)

    def _check_cells(self) -> None:
        """A few bad cells cost their rows. Many mean a way of writing numbers that we would misread."""
        for column in self.columns:
            unread = np.flatnonzero(np.isnan(self.view.first_numbers([column])[:, 0]))
            cells = texts(self.view.head[column]) if len(unread) else []
            bad = [row for row in unread if cells[row].lower() not in _MISSING]
            if len(bad) > max(3, len(cells) / 20):
                raise IngestError(
                    f"{self.view.title(column)} holds {cells[bad[0]][:40]!r} in data row {bad[0] + 1}, and "
                    f"{len(bad) - 1} more cells that are no numbers: write plain ones, such as -1.25"
                )


def _labels(column: Column) -> np.ndarray:
    spellings, codes = categories(column)
    tidy = (
        " ".join(unicodedata.normalize("NFKC", text).casefold().strip("\0.").split()) for text in spellings
    )
    labels: np.ndarray = np.array([re.sub(r" ?\| ?", "|", text) for text in tidy], object)[codes]
    if len(labels) > 1 and labels[-1] and labels[-2].startswith(labels[-1]):
        labels[-1] = labels[-2]  # the last line was cut off within its label
    return labels
