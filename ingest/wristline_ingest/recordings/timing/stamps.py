"""Reads dates and times written as text."""

import re
from datetime import UTC, datetime
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wristline_ingest.recordings.tables.cells import Column, Floats, categories, numbers, texts

_STAMP = (
    r"^(?:(?P<date>.*?)[T _,/]+)??(?:(?P<h>\d{1,2}):)?(?P<m>\d{1,2}):(?P<s>\d{1,2})"
    r"(?:[.,:](?P<fraction>\d+))?\s*(?P<suffix>[A-Za-z+\-].*)?$"
)
_DOTTED = r"([T _]\d\d)[.\-](\d\d)[.\-](\d\d)"
_DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.])(\d\d?)\2\d{2,4}")
_OFFSET = re.compile(r"(?i)([-+])(\d\d?):?(\d\d)?\b|\b(?:z|utc|gmt)$")


class Stamps:
    """How one column spells its times, learnt from its first cells."""

    def __init__(self, head: Column, date_order: str | None, date: str = "") -> None:
        """`date` is the day from another column, for times that have none."""
        cells = texts(head)
        self._dotted = not any(":" in cell for cell in cells)
        fields = self._fields(head)
        dates = [text for text in categories(fields["date"])[0] if text] or [date]
        self._day_first, self.ambiguous_date = _day_first(dates, date_order)
        self._date = date
        self.dated = bool(np.isfinite([_midnight(text, self._day_first) for text in dates]).any())
        self.zoned = any(_OFFSET.search(text) for text in categories(fields["suffix"])[0])
        self._has_hours = any(categories(fields["h"])[0])
        fractions = [text for text in categories(fields["fraction"])[0] if text]
        # Without hours or a fraction, 09:15 is a time to the minute, which is no clock.
        self.readable = self._has_hours or bool(fractions)
        self.periods = (86400.0, 43200.0) if self._has_hours else (3600.0,)
        """The spans after which a clock without its own date starts again."""
        # WitMotion's app does not pad milliseconds: its 22.36 is 22.036 s, where others mean 22.360.
        self._unpadded = False
        if {len(text) for text in fractions} in ({2, 3}, {1, 3}, {1, 2, 3}):
            as_decimals = (np.diff(self.seconds(head)) < 0).sum()
            self._unpadded = True
            self._unpadded = bool((np.diff(self.seconds(head)) < 0).sum() < as_decimals)

    def seconds(self, column: Column) -> Floats:
        """Unix time, taking UTC where no zone is named, or seconds since midnight where there is no date."""
        if self.dated and not self._unpadded and not self._date:
            try:
                iso = pa.timestamp("ns", "UTC" if self.zoned else None)
                column[:1].cast(iso)  # a cast is slow to fail on many cells
                return numbers(column.cast(iso).cast(pa.int64())) / 1e9
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
                pass
        fields = self._fields(column)
        hours, minutes, seconds, fraction = (_digits(fields[name]) for name in ("h", "m", "s", "fraction"))
        fraction /= 1000 if self._unpadded else 10 ** numbers(pc.binary_length(fields["fraction"]))
        suffixes, suffix_of = categories(fields["suffix"])
        half_day, offset = np.array([_suffix(text) for text in suffixes]).reshape(-1, 2)[suffix_of].T
        hours = np.where(np.isnan(half_day), hours, hours % 12 + half_day)
        total: Floats = hours * 3600 + minutes * 60 + seconds + fraction - offset
        if self._has_hours:
            total[numbers(pc.binary_length(fields["h"])) == 0] = np.nan
        if self.dated:
            dates, date_of = categories(fields["date"])
            total += np.array([_midnight(text or self._date, self._day_first) for text in dates])[date_of]
        return total

    def _fields(self, column: Column) -> dict[str, Column]:
        column = pc.utf8_trim(column.cast(pa.string()), " \t\"'[]")
        if self._dotted:
            column = pc.replace_substring_regex(column, _DOTTED, r"\1:\2:\3")
        found = pc.extract_regex(column, _STAMP)
        return dict(zip((field.name for field in found.type), found.flatten(), strict=True))


def _digits(column: Column) -> Floats:
    return numbers(pc.ascii_lpad(column, 1, "0")).copy()


def _day_first(dates: list[str], order: str | None) -> tuple[bool, str | None]:
    """Whether the day comes first, and a date that could be read either way if nothing tells."""
    matches = [match for date in dates if (match := _DAY_AND_MONTH.fullmatch(date))]
    if not matches or order:
        return bool(matches) and order == "dmy", None
    if any(int(match[1]) > 12 or match[2] == "." for match in matches):
        return True, None
    if any(int(match[3]) > 12 for match in matches):
        return False, None
    return False, matches[0][0]


@lru_cache(maxsize=1024)
def _midnight(date: str, day_first: bool) -> float:
    from dateutil.parser import parse

    try:
        # Two different defaults show up a date that lacks a part.
        first, second = (
            parse(date[:40], default=datetime(2000 + n, n, n), dayfirst=day_first, ignoretz=True)
            for n in (1, 3)
        )
    except (ValueError, OverflowError):
        return np.nan
    return first.replace(tzinfo=UTC).timestamp() if first == second else np.nan


def _suffix(text: str) -> tuple[float, float]:
    """The hours that AM or PM adds, or NaN, and the zone's seconds ahead of UTC."""
    half_day = {"am": 0.0, "pm": 12.0}.get(text.replace(".", "")[:2].lower(), np.nan)
    match = _OFFSET.search(text)
    if not match or not match[1]:
        return half_day, 0.0
    return half_day, int(f"{match[1]}1") * (int(match[2]) * 3600.0 + int(match[3] or 0) * 60)
