"""Cuts time into days and shifts. Times are whole Unix minutes, so a clock change moves only the cuts."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from difflib import get_close_matches
from functools import lru_cache
from itertools import pairwise
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from wristline.errors import WristlineError

DAY = 1440
END_OF_TIME = 200 * 365 * DAY
"""Minutes count from 1970 to about 2170."""


@dataclass(frozen=True, slots=True)
class Period:
    start: int
    end: int
    name: str | None = None
    rostered: bool = False
    """Data is expected from its start to its end, wherever the data itself starts and ends."""


@dataclass(frozen=True, slots=True)
class Shift:
    """A shift of the roster, in minutes after local midnight. A night shift ends past DAY."""

    name: str
    start: int
    end: int


def find_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        known = {zone.lower(): zone for zone in available_timezones()}
    if name.lower() in known:
        return ZoneInfo(known[name.lower()])
    cities = {zone.rpartition("/")[2]: known[zone] for zone in sorted(known)}
    near = get_close_matches(name.lower().rpartition("/")[2], cities, 1)
    example = cities[near[0]] if near else "Europe/Berlin"
    raise WristlineError(f"unknown time zone {name!r}. Give a name such as {example}.")


def parse_time(text: str, zone: ZoneInfo) -> int:
    """The first minute that starts at or after an ISO 8601 date or time, read in `zone` if it names none."""
    try:
        moment = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        raise WristlineError(f"{text!r} is not a time. Write 2027-01-03 or 2027-01-03T06:00.") from None
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=zone)
        if moment.time() != time() and moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise WristlineError(
                f"{text} is skipped or repeated when the clocks change in {zone}. "
                f"Add the offset, as in {moment.isoformat(timespec='minutes')}."
            )
    return min(max(-int(-moment.timestamp() // 60), 0), END_OF_TIME)


def parse_roster(texts: Iterable[str]) -> tuple[Shift, ...]:
    shifts = []
    for text in texts:
        clock = r"([01]?\d|2[0-3]|24(?=:00))(?::([0-5]\d))?"
        match = re.fullmatch(rf"(?:([^=]+)=)?({clock}\s*[-–]\s*{clock})", text.strip())
        if not match or not text.isprintable():
            raise WristlineError(f"--shift {text!r} is not a shift. Write it like night=22:00-06:00.")
        start, end = ((int(match[hour]) * 60 + int(match[hour + 1] or 0)) % DAY for hour in (3, 5))
        shifts.append(Shift(match[1] or match[2], start, end if end > start else end + DAY))
    shifts.sort(key=lambda shift: shift.start)
    for before, after in pairwise([*shifts, *(Shift(s.name, s.start + DAY, s.end) for s in shifts[:1])]):
        if after.start < before.end:
            raise WristlineError(
                f"shifts {before.name} and {after.name} overlap, so a minute would count twice. "
                "Report them one at a time."
            )
    return tuple(shifts)


def local(minute: int, zone: ZoneInfo) -> datetime:
    return datetime.fromtimestamp(minute * 60, zone)


@lru_cache(maxsize=8192)
def on_the_clock(day: date, minutes: int, zone: ZoneInfo) -> int:
    """When the wall clock first reads `minutes` past the start of `day`, or jumps over that time."""
    wall = datetime.combine(day, time()) + timedelta(minutes=minutes)
    minute = int(wall.replace(tzinfo=zone).timestamp() // 60)
    while local(minute - 1, zone).replace(tzinfo=None) >= wall:
        minute -= 1
    return minute


def daily(utc_days: Iterable[int], zone: ZoneInfo, roster: Sequence[Shift] = ()) -> list[Period]:
    """The local days, or the roster's shifts, that can touch the given days since 1970."""
    numbers = sorted({day + nearby for day in utc_days for nearby in (-2, -1, 0, 1)})
    days = [datetime.fromtimestamp(number * DAY * 60, UTC).date() for number in numbers]
    spans = [(shift.start, shift.end, shift.name) for shift in roster] or [(0, DAY, "")]
    return [
        Period(on_the_clock(day, start, zone), on_the_clock(day, end, zone), name or None, bool(roster))
        for day in days
        for start, end, name in spans
    ]
