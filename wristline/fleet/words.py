"""How figures are put to people."""

import math

from wristline.fleet.accounts import Question, Row
from wristline.fleet.periods import END_OF_TIME, local

ACTIVITY_WORDS = {
    "upstairs": "Upstairs",
    "downstairs": "Downstairs",
    "run": "Running",
    "walk": "Walking",
    "other": "Other activity",
    "stand": "Standing",
    "sit": "Sitting",
    "not_worn": "Not worn",
    "no_data": "No data",
}


def duration(seconds: int) -> str:
    if seconds >= 3600:
        return f"{seconds // 3600} h {seconds // 60 % 60:02} min"
    return f"{seconds // 60} min {seconds % 60:02} s" if seconds >= 60 else f"{seconds} s"


def percent(share: float) -> str:
    """Rounded down, so that 100% means that nothing is missing."""
    return f"{math.floor(round(share * 100, 9))}%"


def period_words(row: Row, question: Question) -> str:
    return f"{row.day(question.zone):%a %Y-%m-%d} {row.period.name or ''}".strip()


def range_words(question: Question, data: Row | None = None) -> str:
    """The range that was asked for; an open end is that of `data`."""
    start = question.start or (data and data.first)
    end = question.end if question.end < END_OF_TIME else data and data.last + 1
    ends = {"from": start, "to": end}
    parts = [f"{word} {local(at, question.zone):%Y-%m-%d %H:%M}" for word, at in ends.items() if at]
    return " ".join([*parts, f"({question.zone})"])
