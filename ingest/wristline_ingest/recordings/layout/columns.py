"""Decides what each column of a table holds: by --columns, by its name, or by its numbers."""

import re

import numpy as np

from wristline_ingest.errors import IngestError
from wristline_ingest.recordings.layout.names import Name, column_name
from wristline_ingest.recordings.tables.cells import Floats, numbers, texts
from wristline_ingest.recordings.tables.table import Table
from wristline_ingest.units.accel import AT_REST, gravity_unit

EXAMPLE = "--columns, such as time,-,ax,ay,az,gx,gy,gz"
_TIME = Name("time")
_SURE_ROWS, _SPREAD_IN_MOTION = 200, 0.4


def name_columns(table: Table, given: str | None) -> list[Name]:
    used = max((i + 1 for i, column in enumerate(table.head) if any(texts(column[:50]))), default=0)
    if given is not None:
        names = _given(given, table.width)
    elif table.header is None:
        names = _by_content(table)
    else:
        _check_width(table, table.header, used)
        names = [column_name(title) for title in table.header[: table.width]]
        if [name.axis for name in names if name.kind == "bare" and not name.rest] == [*"xyzxyz"]:
            names = _by_content(table)
        else:
            # A clock under a name that we do not know, or under none, as pandas writes its index.
            names += [Name()] * (table.width - len(names))
            names = [_TIME if not n.kind and _is_stamp(table, i) else n for i, n in enumerate(names)]
    return names + [Name()] * (table.width - len(names))


def _given(spec: str, width: int) -> list[Name]:
    titles = [title.strip() for title in spec.split(",")]
    names = [column_name(title) for title in titles]
    for title, name in zip(titles, names, strict=True):
        if name.kind is None and title not in ("-", "_", ""):
            raise IngestError(
                f"--columns: '{title}' is none of time, ax, ay, az, gx, gy, gz, label, sensor and -"
            )
    if len(names) > width:
        raise IngestError(f"--columns names {len(names)} columns, but the rows have {width}")
    return names


def _check_width(table: Table, header: list[str], used: int) -> None:
    """Numbers beyond the last name may mean that every name stands over the wrong column."""
    if any(np.isfinite(numbers(column, table.decimal)).any() for column in table.head[len(header) : used]):
        commas = "decimal commas need another separator, such as ';'. Otherwise " * (used > len(header) + 2)
        raise IngestError(
            f"its header names {len(header)} columns, but its rows have {used}: {commas}give {EXAMPLE}"
        )


def _is_stamp(table: Table, column: int) -> bool:
    cells = texts(table.head[column][:20])
    return sum(bool(re.search(r"(^|[ T_])\d\d?:\d\d?:\d", cell)) for cell in cells) > len(cells) / 2


def _by_content(table: Table) -> list[Name]:
    values = [numbers(column, table.decimal).clip(-1e30, 1e30) for column in table.head]
    names = [_TIME if _is_stamp(table, i) or _is_date(table, i) else Name() for i in range(table.width)]
    signals = [i for i, column in enumerate(values) if np.isfinite(column).mean() > 0.5]
    for index in signals.copy():
        if len(signals) not in (3, 6) and _rises(values[index]):
            signals.remove(index)
            names[index] = _TIME
    level = [i for i in signals if np.nanstd(values[i]) <= 0.02 * abs(np.nanmean(values[i]))]
    if len(signals) % 3 == len(level) == 1:
        signals.remove(level[0])  # a temperature, or an identifier
    kinds = None
    if len(signals) in (3, 6, 9):
        kinds = _kinds(np.hsplit(np.column_stack([values[i] for i in signals]), len(signals) // 3))
    if kinds is None:
        raise IngestError(
            f"it has no column names, and {len(signals)} columns that could be axes: give {EXAMPLE}"
        )
    for place, index in enumerate(signals):
        names[index] = Name(kinds[place // 3], "xyz"[place % 3])
    return names


def _kinds(triples: list[Floats]) -> list[str] | None:
    """What each holds, unless that stays open."""
    if len(triples) == 1:
        return ["bare"]
    first, second = map(_gravity_spread, triples[:2])
    # A magnetic field is steadier than gravity on a moving wrist, and may be as large as gravity in counts.
    plain = [gravity_unit(triple) in ("g", "m/s2") for triple in triples[:2]]
    at = int(second < first / 2 and not (plain == [True, False] and first < _SPREAD_IN_MOTION))
    kinds = ["gyro" if _could_be_rotation(triple, triples[at]) else "ignored" for triple in triples]
    kinds[at] = "accel"
    return kinds if len(triples) == 2 or kinds.count("gyro") == 1 else None


def _could_be_rotation(values: Floats, accel: Floats) -> bool:
    """A moving wrist turns to and fro. A magnetic field, or light, heat and charge, keep to one side."""
    if len(values) < _SURE_ROWS or _steadiness(values) < 0.8:
        return True
    slow = ((np.diff(values, axis=0) == 0).mean(axis=0) > 0.9) & (np.nanmin(values, axis=0) > 5)
    return _steadiness(accel) > AT_REST and not slow.any()


def _steadiness(values: Floats) -> float:
    """The mean's length over the root mean square."""
    return float(np.linalg.norm(np.nanmean(values, axis=0)) / np.sqrt(3 * np.nanmean(values**2) + 1e-30))


def _is_date(table: Table, column: int) -> bool:
    return bool(re.fullmatch(r"\d+([-/.])\d+\1\d+", texts(table.head[column][:1])[0]))


def _rises(values: Floats) -> bool:
    steps = np.diff(values[np.isfinite(values)])
    return bool((steps > 0).sum() > 10 * (steps < 0).sum())


def _gravity_spread(values: Floats) -> float:
    """How much the length of these vectors varies, or infinity where they do not look like gravity."""
    if gravity_unit(values, closely=True) is None:
        return np.inf
    lengths = np.linalg.norm(values, axis=1)
    return float(np.nanstd(lengths) / np.nanmean(lengths))
