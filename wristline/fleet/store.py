"""Merges minutes into the database and reads them back.

`minutes` holds every second. `quarters` holds their sums for each quarter of an hour, changed in the same
transaction. Time zones are whole quarters from UTC, so a report reads a fifteenth of the rows.
"""

import hashlib
import time
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from wristline.fleet.database import Database
from wristline.fleet.records import FIGURES, Key, Record, figures
from wristline_inference.minutes import Packed, Seconds

QUARTER = 15
MAX_SET_ASIDE = 10_000
BATCH = 2000
"""The most minutes that `add_minutes` takes: databases limit the values in one statement."""

_STORED = np.dtype("<u4")
_OF_WEARER = "wearer = ? AND source = ?"


def _keeping(table: str, column: str, sign: str) -> str:
    old, new = f"{table}.{column}", f"excluded.{column}"
    return f"{column} = CASE WHEN {new} {sign} {old} THEN {new} ELSE {old} END"


_PUT_WEARER = f"""INSERT INTO wearers VALUES (?, ?, ?)
    ON CONFLICT (wearer, source) DO UPDATE SET {_keeping("wearers", "latest", ">")}"""
_PUT_MINUTE = """INSERT INTO minutes VALUES (?, ?, ?, ?, ?)
    ON CONFLICT (wearer, source, minute) DO UPDATE SET seconds = excluded.seconds, names = excluded.names"""
_ADD_TO_QUARTER = f"""INSERT INTO quarters VALUES (?, ?, ?, ?, ?{", ?" * len(FIGURES)})
    ON CONFLICT (wearer, source, quarter) DO UPDATE SET
    {_keeping("quarters", "first_minute", "<")}, {_keeping("quarters", "last_minute", ">")},
    {", ".join(f"{name} = quarters.{name} + excluded.{name}" for name in FIGURES)}"""


class Malformed(NamedTuple):
    topic: str
    reason: str
    payload: bytes


def this_minute() -> int:
    return int(time.time() // 60)


def digest(wearer: str) -> str:
    return hashlib.sha256(wearer.encode()).hexdigest()


def add_minutes(database: Database, arrivals: Iterable[tuple[Key, Record]]) -> None:
    """Merges them with what is stored, in one transaction."""
    records: dict[Key, Record] = {}
    for key, record in arrivals:
        records[key] = records[key].merge(record) if key in records else record
    if not records:
        return
    with database.transaction("write"):
        keys = sorted(_not_erased(database, list(records)))
        if not keys:
            return
        # This locks the wearers, in one order everywhere, so two collectors never merge the same minute.
        latest = {key[:2]: key[2] for key in keys}
        database.run_many(_PUT_WEARER, [(*who, minute) for who, minute in latest.items()])
        stored = {row[:3]: to_record(*row[3:]) for row in _stored(database, keys)}
        before = np.zeros((len(keys), 60), np.uint32)
        for row, key in enumerate(keys):
            if key in stored:
                before[row] = stored[key].seconds.packed
                records[key] = records[key].merge(stored[key])
        after = np.array([records[key].seconds.packed for key in keys])
        database.run_many(_PUT_MINUTE, [(*key, *_to_columns(records[key])) for key in keys])
        database.run_many(_ADD_TO_QUARTER, _by_quarter(keys, figures(after) - figures(before)))


def set_aside(database: Database, messages: Sequence[Malformed]) -> int:
    """Keeps the newest MAX_SET_ASIDE for a person to look at. Returns how many there have ever been."""
    with database.transaction("write"):
        database.query("UPDATE wristline SET set_aside = set_aside + ?", len(messages))
        total = count_set_aside(database)
        numbered = enumerate(messages, total - len(messages) + 1)
        rows = [(number, this_minute(), *message) for number, message in numbered]
        database.run_many("INSERT INTO set_aside VALUES (?, ?, ?, ?, ?)", rows)
        database.query("DELETE FROM set_aside WHERE number <= ?", total - MAX_SET_ASIDE)
    return total


def count_set_aside(database: Database) -> int:
    return int(database.query("SELECT set_aside FROM wristline")[0][0])


def list_wearers(database: Database) -> list[Key]:
    """Each wearer and source with its latest minute, in the order of the ids."""
    return sorted(database.query("SELECT wearer, source, latest FROM wearers"))


def read_quarters(database: Database, wearer: str, source: str, start: int, end: int) -> NDArray[np.int64]:
    """Blocks for the quarters that touch the range. A block is its first and last minute, then FIGURES."""
    rows = database.query(
        f"SELECT first_minute, last_minute, {', '.join(FIGURES)} FROM quarters "
        f"WHERE {_OF_WEARER} AND quarter > ? AND quarter < ? ORDER BY quarter",
        *(wearer, source, start - QUARTER, end),
    )
    return np.array(rows, np.int64).reshape(-1, 2 + len(FIGURES))


def read_minutes(
    database: Database, wearer: str, source: str, ranges: Iterable[Sequence[int]]
) -> tuple[NDArray[np.int64], Packed]:
    """The minutes in each (start, end), and their (n, 60) seconds."""
    sql = f"SELECT minute, seconds FROM minutes WHERE {_OF_WEARER} AND minute >= ? AND minute < ? ORDER BY 1"
    rows = [row for start, end in ranges for row in database.query(sql, wearer, source, start, end)]
    packed = np.frombuffer(b"".join(row[1] for row in rows), _STORED).reshape(-1, 60)
    return np.array([row[0] for row in rows], np.int64), packed


def to_record(seconds: bytes, names: str) -> Record:
    gateways, models, own_classes = map(tuple, msgspec.json.decode(names))
    return Record(Seconds(np.frombuffer(seconds, _STORED), own_classes), gateways, models)


def _to_columns(record: Record) -> tuple[bytes, str]:
    names = msgspec.json.encode([record.gateways, record.models, record.seconds.own_classes])
    return record.seconds.packed.astype(_STORED, copy=False).tobytes(), names.decode()


def _not_erased(database: Database, keys: list[Key]) -> list[Key]:
    """A gateway's backlog must not bring back what a person has had erased."""
    digests = {wearer: digest(wearer) for wearer in {key[0] for key in keys}}
    sql = f"SELECT digest, minute FROM erased WHERE digest IN (?{', ?' * (len(digests) - 1)})"
    erased = dict(database.query(sql, *digests.values()))
    return [key for key in keys if key[1] != "live" or key[2] > erased.get(digests[key[0]], -1)]


def _stored(database: Database, keys: list[Key]) -> list[Any]:
    return database.query(
        f"WITH wanted (wearer, source, minute) AS (VALUES (?, ?, ?){', (?, ?, ?)' * (len(keys) - 1)}) "
        "SELECT wearer, source, minute, seconds, names "
        "FROM wanted JOIN minutes USING (wearer, source, minute)",
        *chain.from_iterable(keys),
    )


def _by_quarter(keys: list[Key], gains: NDArray[np.int64]) -> list[tuple[object, ...]]:
    quarters = [(wearer, source, minute - minute % QUARTER) for wearer, source, minute in keys]
    starts = [row for row in range(len(keys)) if not row or quarters[row] != quarters[row - 1]]
    sums = np.add.reduceat(gains, starts).tolist()
    return [
        (*quarters[start], keys[start][2], keys[end - 1][2], *gained)
        for start, end, gained in zip(starts, [*starts[1:], len(keys)], sums, strict=True)
    ]
