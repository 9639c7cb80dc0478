"""Chooses the best clock among a table's time columns, and finds its unit and its start."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np

from wristline_ingest.recordings.layout.view import View
from wristline_ingest.recordings.options import TIME_UNITS, ReadOptions
from wristline_ingest.recordings.tables.cells import Column, Floats, numbers, texts
from wristline_ingest.recordings.tables.table import Batch
from wristline_ingest.recordings.timing.stamps import Stamps
from wristline_ingest.samples import MAX_RATE_HZ, MIN_RATE_HZ

_SCALES = {**TIME_UNITS, "0.1 ms": 1e-4, "min": 60.0, "h": 3600.0, "days": 86400.0}
_UNIX_S = (1e9, 4.2e9)
_SPREADSHEET_DAYS, _UNIX_DAY = (36526, 73051), 25569
# A step of 1000 may be 1 kHz in µs, but is more often 1 Hz in ms: above this rate, a guess is not safe.
_SURE_RATE_HZ = 450.0
_COUNTER_BITS = (16, 24, 31, 32)
_CARRIES_INTO = {"ns": "s", "us": "s", "ms": "s", "s": "min", "min": "h", "h": "days"}


@dataclass(frozen=True, slots=True)
class Clock:
    column: int
    unit: str
    """A key of the scales above, or `text`."""
    decimal: str = "."
    stamps: Stamps | None = None
    problem: str | None = None
    carry: "Clock | None" = None
    """Where time is split over columns, the next larger part: the seconds to these nanoseconds."""

    @property
    def columns(self) -> list[int]:
        return [self.column, *(self.carry.columns if self.carry else ())]

    def seconds(self, rows: Batch | list[Column]) -> Floats:
        cells = rows[self.column]
        if self.stamps:
            return self.stamps.seconds(cells)
        own = (_readings(cells, self.decimal) - _UNIX_DAY * (self.unit == "days")) * _SCALES[self.unit]
        return self.carry.seconds(rows) + own % _SCALES[self.carry.unit] if self.carry else own

    @property
    def local(self) -> bool:
        """Whether it shows a wall clock's time without saying where."""
        return not self.stamps.zoned if self.stamps else self.unit == "days"

    @property
    def jumps(self) -> tuple[float, ...]:
        """The steps in seconds that mean no time at all: a wrap, midnight, or a change of summer time."""
        if self.carry:
            return self.carry.jumps if self.carry.carry else (-_SCALES[_CARRIES_INTO[self.carry.unit]],)
        if self.stamps:
            return (*(-period for period in self.stamps.periods), *((3600.0, -3600.0) if self.local else ()))
        return tuple(-(2**bits) * _SCALES[self.unit] for bits in _COUNTER_BITS)


@dataclass(frozen=True, slots=True)
class Timekeeping:
    clock: Clock | None
    to_unix: float | None = None
    """What to add to a sample's time to get Unix time."""
    problem: str | None = None
    note: str | None = None


def timekeeping(view: View, options: ReadOptions, like: str | None = None) -> Timekeeping:
    """`like` is the title of the clock that a companion file uses."""
    columns = [index for index, name in enumerate(view.names) if name.kind == "time"]
    firsts = (texts(view.head[index][:1])[0] for index in columns)
    date = next((text for text in firsts if re.fullmatch(r"\d+([-/.])\w+\1\d+", text)), "")
    clocks = [clock for index in columns if (clock := _clock(view, index, options, date))]
    heads = {clock.column: clock.seconds(view.head) for clock in clocks}

    def merit(clock: Clock) -> tuple[bool, ...]:
        head, words = heads[clock.column], view.names[clock.column].rest
        steps = np.abs(np.diff(head[np.isfinite(head)]))
        return (
            view.title(clock.column) == like,
            clock.problem is None,
            len(np.unique(head)) > (steps > 0).sum() / 5,  # an offset within each batch only goes round
            bool(len(steps) and MIN_RATE_HZ <= 1 / max(typical_step(head), 1e-9) <= MAX_RATE_HZ),
            bool(len(steps) and (steps > 0).mean() > 0.9),
            bool(re.search("sensor|device|chip|sample|accel", words)),
            bool(len(steps) and np.median(np.abs(steps - np.median(steps))) < 0.1 * np.median(steps)),
            bool(np.nanmax(head) > _UNIX_S[0]),
        )

    best = max(clocks, key=merit, default=None)
    if best is None and not options.rate_hz:
        cell = (
            f" ({view.title(columns[0])} holds '{texts(view.head[columns[0]][:1])[0][:40]}')"
            if columns
            else ""
        )
        return Timekeeping(None, problem=f"it has no clock{cell}: give the samples a second with --rate")
    own = (
        np.arange(len(view.head[0])) / options.rate_hz
        if options.rate_hz
        else heads[best.column if best else 0]
    )
    clock = None if options.rate_hz else best
    problem = clock.problem if clock else None
    # A sensor's own count may pass for Unix time by chance, so a date in words is believed first.
    calendars = [c for c in clocks if _tells_date(c, heads[c.column])]
    # Nobody sets the calendar in a WitMotion's chip.
    calendar = max(
        calendars,
        key=lambda c: (not c.local, "chip" not in view.names[c.column].rest, c is best),
        default=None,
    )
    if calendar is None:
        return Timekeeping(clock, problem=problem)
    ahead = heads[calendar.column] - own
    ahead = ahead[np.isfinite(ahead)][: 1 if options.rate_hz else 25]
    if not len(ahead):
        return Timekeeping(clock, problem=problem)
    to_unix, note = float(np.median(ahead)), None
    if calendar.local:
        wall = datetime.fromtimestamp(float(np.nanmedian(heads[calendar.column][:25])), UTC)
        zone = ZoneInfo(options.timezone) if options.timezone else UTC
        to_unix += wall.replace(tzinfo=zone).timestamp() - wall.timestamp()
        note = (
            None
            if options.timezone
            else "Its times name no zone and are taken as UTC; --timezone sets another."
        )
    if calendar.stamps and (unclear := calendar.stamps.ambiguous_date):
        problem = (
            problem
            or f"the date {unclear} could have its day or its month first: give --date-order dmy or mdy"
        )
    return Timekeeping(clock, to_unix, problem, note)


def typical_step(values: Floats) -> float:
    """The mean step, leaving out gaps. It holds for bursts, repeated stamps and rows out of order."""
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return 0.0
    steps = np.diff(values)
    if (steps < 0).mean() > 0.1:
        values = np.sort(values)
        steps = np.diff(values)
    usual = float(np.median(steps))
    even = usual > 0 and (np.abs(steps - usual) < usual / 2).mean() > 0.7
    pauses = np.flatnonzero(steps > 5 * usual)
    # Deliveries in batches show as pauses that come often, and are all much the same length.
    batched = (
        len(pauses) > 3 and np.diff(pauses).max() <= 60 and steps[pauses].std() < steps[pauses].mean() / 2
    )
    if even and not batched:
        return usual
    lag = max(1, min(len(values) // 2, 500))
    return float(np.median(values[lag:] - values[:-lag])) / lag


def _readings(cells: Column, decimal: str) -> Floats:
    values = numbers(cells, decimal)
    return np.where(np.abs(values) < 2.0**64, values, np.nan)


def _clock(view: View, column: int, options: ReadOptions, date: str) -> Clock | None:
    cells, decimal = view.head[column], view.table.decimal
    values = _readings(cells, decimal)
    if np.isfinite(values).mean() <= 0.5:
        stamps = Stamps(cells, options.date_order, date)
        readable = stamps.readable and np.isfinite(stamps.seconds(cells)).mean() > 0.5
        return Clock(column, "text", stamps=stamps) if readable else None
    if len(values) > 1 and np.nanmin(values) == np.nanmax(values):
        return None
    if (np.diff(values) < 0).sum() > (len(values) - 1) / 5 and len(np.unique(values)) < len(values) / 5:
        return None  # the time since the row before
    step, size = typical_step(values), float(np.nanmedian(values))
    if unit := options.time_unit or view.names[column].unit:
        carry = _carry(view, column, unit)
        # The fraction of a second alone is no clock.
        fraction = np.nanmax(values) * _SCALES[unit] < 1 and (np.diff(values) * _SCALES[unit] < -0.4).any()
        return None if fraction and not carry else Clock(column, unit, decimal, carry=carry)
    if view.names[column].rest == "sample time fine" and step < 1000:
        return Clock(column, "0.1 ms", decimal)  # Xsens counts so, but for the DOT's microseconds
    if _SPREADSHEET_DAYS[0] < size < _SPREADSHEET_DAYS[1] and 0 < step < 2e-5:
        return Clock(column, "days", decimal)
    rates = {unit: 1 / max(step * scale, 1e-30) for unit, scale in TIME_UNITS.items()}
    unix = [
        unit
        for unit, scale in TIME_UNITS.items()
        if _UNIX_S[0] < size * scale < _UNIX_S[1] and rates[unit] > 0.5
    ]
    sure = [unit for unit, rate in rates.items() if 2.1 < rate <= _SURE_RATE_HZ]
    if unit := next(iter([unit for unit in unix if rates[unit] <= MAX_RATE_HZ] or sure), None):
        return Clock(column, unit, decimal)
    if step < 0.5:
        return Clock(column, "s", decimal)
    problem = (
        f"{view.title(column)} rises by {step:.6g} a row, which leaves its unit open: give --time-unit, "
        "or --rate if it only counts the rows"
    )
    return Clock(column, min(rates, key=lambda unit: abs(np.log(rates[unit] / 50))), decimal, problem=problem)


def _carry(view: View, column: int, unit: str) -> Clock | None:
    """A column of whole numbers in the next larger unit, which this one stays below."""
    larger = _CARRIES_INTO[unit]
    if not (view.first_numbers([column]) * _SCALES[unit] >= _SCALES[larger]).any():
        for other, name in enumerate(view.names):
            if name.kind == "time" and name.unit == larger:
                values = view.first_numbers([other])
                if (values == values.round()).mean() > 0.99:
                    return Clock(other, larger, view.table.decimal, carry=_carry(view, other, larger))
    return None


def _tells_date(clock: Clock, head: Floats) -> bool:
    dated = clock.stamps.dated if clock.stamps else not clock.problem
    return dated and _UNIX_S[0] < float(np.nanmedian(head)) < _UNIX_S[1]
