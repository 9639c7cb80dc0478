"""Which number of a printed line is which axis."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from wristline_ingest.errors import IngestError

NAMES = ("ax", "ay", "az", "gx", "gy", "gz", "time")
TIME, UNUSED = 6, 7
_BY_COUNT = {3: (0, 1, 2), 4: (TIME, 0, 1, 2), 6: (0, 1, 2, 3, 4, 5), 7: (TIME, 0, 1, 2, 3, 4, 5)}

_SEPARATORS = b',;\t |"{}[]()'
_TO_SPACES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))
# Python's float() would also take nan, inf and 1_000.
_NUMBER = rb"[-+]?+(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?+\d++)?+"
_is_number = re.compile(_NUMBER).fullmatch
_only_numbers = re.compile(rb"(?: *+%b(?![^ ]))++ *+" % _NUMBER).fullmatch
_is_broken_number = re.compile(rb"(?i)[-+]?(?:nan|inf|ovf|[\d.].*)").fullmatch
_is_printable = re.compile(rb"(?:[\t -~]++|\xc2[\xb0\xb2\xb5])*+").fullmatch  # with °, ² and µ
_read_label = re.compile(
    rb"(?i)(?:raw_?)?(?:(acc[a-z]*?|ac|a)|(gyr[a-z]*?|rot[a-z]*?|gy(?=.)|g)"
    rb"|(mag[a-z]*?|m|angle|euler|orientation))?[_.-]?(?:([xyz])\d?)?"
).fullmatch
_CLOCK_LABELS = {b"t", b"ts", b"time", b"timestamp", b"ms", b"us", b"millis", b"micros", b"time_ms"}
split_at_numbers = re.compile(rb"(?<![^%b:=])%b(?![^%b])" % (_S := re.escape(_SEPARATORS), _NUMBER, _S)).split


class Fields(NamedTuple):
    slots: tuple[int, ...]
    """For each number, its index in NAMES, or UNUSED."""
    numbers: list[float]
    named: bool = False
    """Labels gave the slots, so the sample may go on in the next line."""


def check_columns(columns: str | Sequence[str]) -> tuple[str, ...]:
    """The `columns` setting: NAMES in any order, `=TAG` for fixed text, any other word to skip a field."""
    given = columns.replace(",", " ").split() if isinstance(columns, str) else columns
    names = tuple(name if name.startswith("=") else name.lower() for name in given)
    counts = [names.count(name) for name in NAMES]
    if counts[:3] != [1, 1, 1] or counts[3:6] not in ([0, 0, 0], [1, 1, 1]) or counts[TIME] > 1:
        raise IngestError(
            f"columns {','.join(given)!r}: name ax, ay and az once each, and all or none of gx, gy and gz, "
            "as in time,ax,ay,az,gx,gy,gz,temperature"
        )
    return names


@lru_cache(maxsize=256)
def _meaning(word: bytes) -> tuple[int | None, int | None]:
    """The first slot of the sensor that a word names, and the axis that it names."""
    match = _read_label(word)
    if not match:
        return None, None
    accel, gyro, other, axis = match.groups()
    sensor = 0 if accel else 3 if gyro else UNUSED if other else None
    return sensor, b"xyz".index(axis.lower()) if axis else None


class LineReader:
    def __init__(self, columns: tuple[str, ...] | None) -> None:
        self._columns = columns
        self._heading: int | None = None

    def read(self, line: bytes) -> Fields | None:
        spaced = line.translate(_TO_SPACES)
        if self._columns is None and _only_numbers(spaced):
            return _by_count(spaced.split())
        if not _is_printable(line):
            return None
        spaced = spaced.replace(b"=", b":")
        if self._columns is None and (named := self._by_label(spaced.replace(b":", b" ").split())):
            return named
        fields = [value for field in spaced.split() if (value := field.rpartition(b":")[2])]
        if self._columns:
            return _by_setting(fields, self._columns)
        return _by_count(fields) if all(map(_is_number, fields)) else None

    def _by_label(self, words: list[bytes]) -> Fields | None:
        sensor, self._heading = self._heading, None
        slots: list[int] = []
        numbers: list[float] = []
        due = [TIME]
        for place, word in enumerate(words):
            if _is_number(word):
                if not due:
                    return None
                slots.append(min(due.pop(0), UNUSED))
                numbers.append(float(word))
                continue
            if _is_broken_number(word) or len(due) == 2:
                return None
            named, axis = _meaning(word)
            if len(word) == 1 and place and (word.islower() or len(due) == 3):
                named = None  # the unit g, not the gyroscope
            if named is not None:
                sensor = named
            if axis is not None and sensor is not None:
                due = [sensor + axis]
            elif named is not None:
                due = [named, named + 1, named + 2]
            elif len(due) != 3:
                due = [TIME if word.lower() in _CLOCK_LABELS else UNUSED]
        if len(numbers) <= 1:
            self._heading = sensor  # one value a line, under "Accelerometer:"
        used = [slot for slot in slots if slot != UNUSED]
        if len(due) == 2 or len(set(used)) < len(used) or min(used, default=TIME) == TIME:
            return None
        return Fields(tuple(slots), numbers, named=True)


def _by_count(fields: list[bytes]) -> Fields | None:
    slots = _BY_COUNT.get(len(fields))
    return Fields(slots, list(map(float, fields))) if slots else None


def _by_setting(fields: list[bytes], columns: tuple[str, ...]) -> Fields | None:
    if len(fields) != len(columns):
        return None
    slots, numbers = [], []
    for field, name in zip(fields, columns, strict=True):
        if name.startswith("=") and field != name[1:].encode():
            return None
        if _is_number(field):
            slots.append(NAMES.index(name) if name in NAMES else UNUSED)
            numbers.append(float(field))
        elif name in NAMES:
            return None
    return Fields(tuple(slots), numbers)
