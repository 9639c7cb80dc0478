"""Works out from a text's first lines how its table is written."""

import csv
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from statistics import median

from wristline_ingest.errors import IngestError
from wristline_ingest.recordings.tables.cells import CELL, NAME_BEFORE
from wristline_ingest.recordings.tables.printed import Wrapping, unwrapped, wrappings_of

_SEPARATORS = (",", ";", "\t", "|", " ")
_CELL = re.compile(CELL)
_NAMED = re.compile(rf"\s*({NAME_BEFORE})")
_DECIMAL_COMMA = re.compile(r"[-+−]?(0,\d+|\d+,(\d{1,2}|\d{4,})|\d+,\d+[eE][-+]?\d+|\d{4,},\d+)")
_MAX_CELL, _SURE_ROWS = 1000, 6
_NO_ROWS = "it holds no rows with three or more numbers: expected a table with a sample a row"

Row = list[str]


@dataclass(frozen=True, slots=True)
class Dialect:
    separator: str
    decimal: str
    width: int
    skip: int
    """Lines before the first row of data."""
    header: list[str] | None
    bursts: bool
    """Whether blank lines part the rows into bursts."""
    wrappings: tuple[Wrapping, ...]

    def tidy(self, text: str) -> str:
        return _tidy(text, self.separator, self.wrappings)


def sniff(lines: list[str], recognised: Callable[[Row], int]) -> Dialect:
    """`recognised` counts the names in a row that mean something, which tells a header from a title."""
    filled = [line for line in lines if line.strip()]
    if not filled:
        raise IngestError("it is empty")
    sample = filled[len(filled) // 3 :: max(1, len(filled) // 60)]
    wrappings = wrappings_of(sample)

    def split(line: str, separator: str) -> Row:
        line = _tidy(line.rstrip("\r\n").replace("\0", ""), separator, wrappings)
        return [cell.strip() for cell in next(csv.reader([line[:100_000]], delimiter=separator), [])]

    shapes = {separator: _shape([split(line, separator) for line in sample]) for separator in _SEPARATORS}
    separator = max(shapes, key=lambda separator: shapes[separator][0])
    score, width = shapes[separator]
    if not score:
        raise IngestError(_NO_ROWS)
    top: list[Row] = []
    data_at: list[int] = []
    for row in (split(line, separator) for line in lines):
        if len(row) == width and _count_numbers(row) >= 3 and not _numbers_columns(row):
            data_at.append(len(top))
        elif data_at and not _count_numbers(row) and recognised(row) >= 3 and max(map(recognised, top)) < 3:
            data_at.clear()  # what looked like data was above the header, such as a calibration
        top.append(row)
        if len(data_at) == _SURE_ROWS:
            break
    if not data_at:
        raise IngestError(_NO_ROWS)
    above = top[: data_at[0]]
    labels, count = Counter(_labels(top[at]) for at in data_at).most_common(1)[0]
    if count <= len(data_at) / 2 and len(data_at) == _SURE_ROWS:
        raise IngestError("its lines differ in their labels: print each sample of one sensor on one line")
    cells = [cell for line in sample for cell in split(line, separator)]
    commas = sum(bool(_DECIMAL_COMMA.fullmatch(cell)) for cell in cells)
    points = sum(bool(re.fullmatch(r"-?0\.\d+", cell)) for cell in cells)
    labelled = sum(map(bool, labels)) >= 3
    header = list(labels) if labelled else _header([row for row in above if any(row)], width, recognised)
    return Dialect(
        separator=separator,
        decimal="," if commas > points else ".",
        width=width,
        skip=len(above),
        header=header,
        bursts=_has_bursts(lines[len(above) :]),
        wrappings=wrappings,
    )


def _tidy(text: str, separator: str, wrappings: tuple[Wrapping, ...]) -> str:
    text = unwrapped(text, wrappings, separator)
    if separator == " ":
        text = re.sub(r"(?m)^ | (?=\r|$)", "", re.sub(r"[ \t]{2,}|\t", " ", text))
        # A date and its time are one cell, and so are a name and its unit or its value.
        text = re.sub(r"(?<=[-/.]\d\d) (?=\d\d?:\d)", "T", text) if ":" in text else text
        text = text.replace(" (", "(").replace(" [", "[").replace(": ", ":")
    return text


def _count_numbers(row: Row) -> int:
    spelled = (re.sub(r"(?<=\d),(?=\d)", ".", cell, count=1).replace("−", "-") for cell in row)
    return sum(len(cell) < _MAX_CELL and bool(_CELL.match(cell)) for cell in spelled)


def _shape(rows: list[Row]) -> tuple[int, int]:
    """The count of numbers in the rows of the best width, and that width."""
    by_width: Counter[int] = Counter()
    for row in rows:
        if (count := _count_numbers(row)) >= 3:
            by_width[len(row)] += count
    return max(((count, width) for width, count in by_width.items()), default=(0, 0))


def _numbers_columns(row: Row) -> bool:
    """pandas heads nameless columns 0, 1, 2 and so on."""
    cells = row[1:] if row[0] == "" else row
    return cells == [str(index) for index in range(len(cells))]


def _header(above: list[Row], width: int, recognised: Callable[[Row], int]) -> Row | None:
    if not above:
        return None
    at = max(reversed(range(len(above))), key=lambda index: recognised(above[index]))
    names = above[at][1:] if above[at][0] in ("#", "%") else above[at]
    if recognised(names) < 3:
        plain = above[-1]
        return (
            plain
            if len(plain) == width and sum(map(bool, plain)) >= 3 and not _count_numbers(plain)
            else None
        )
    if at + 1 < len(above) and len(above[at + 1]) == len(names) and not _count_numbers(above[at + 1]):
        units = [unit.strip("[]") for unit in above[at + 1]]
        names = [f"{name} [{unit}]" if unit else name for name, unit in zip(names, units, strict=True)]
    if at and len(above[at - 1]) == len(names) and len(set(above[at])) < len(names) - 1:
        # Names such as x, y, z, x, y, z stand under those of their groups.
        group = ""
        names = [
            f"{(group := upper or group)} {name}" for upper, name in zip(above[at - 1], names, strict=True)
        ]
    return names


def _labels(row: Row) -> tuple[str, ...]:
    return tuple(
        match[1][:-1] if _count_numbers([cell]) and (match := _NAMED.match(cell)) else "" for cell in row
    )


def _has_bursts(lines: list[str]) -> bool:
    """One stray blank line parts nothing, and neither does one after every row."""
    lengths = [len(list(run)) for filled, run in groupby(lines, lambda line: bool(line.strip())) if filled]
    return median(lengths) >= 8 and (len(lengths) > 2 or (len(lengths) == 2 and lengths[0] == lengths[1]))
