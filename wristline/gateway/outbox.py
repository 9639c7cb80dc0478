"""Finished minutes on disk until the broker has acknowledged them, and the minutes in progress.

Changes gather in memory and reach the disk in `commit`. If the disk fails they stay in memory, up to a
limit, and can still be delivered from there.
"""

import contextlib
import logging
import sqlite3
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec

from wristline.gateway import outbox_file
from wristline.gateway.records import Record, Snapshot, is_sound, unseal

log = logging.getLogger(__name__)

MOST_IN_MEMORY = 100_000
_ROWS_PER_COMMIT = 2000

T = TypeVar("T")

encode = msgspec.msgpack.encode


class Move(NamedTuple):
    """A correction of the host's clock, for the minutes with ids from `first` to `last`."""

    first: int
    last: int
    seconds: int


class Entry(NamedTuple):
    id: int
    record: Record
    move_s: int


class Outbox:
    """Not thread-safe: after start-up only the keeper's thread uses it, though others read its figures."""

    def __init__(self, path: Path, max_mb: int) -> None:
        self.depth = self.lost = self.last_id = self.last_second = 0
        self.oldest_queued_at: int | None = None
        self.problem: str | None = None
        self.damage: str | None = None
        self._path, self._max_mb = path, max_mb
        self._db: sqlite3.Connection | None = None
        self._unsaved: dict[int, tuple[int, bytes]] = {}
        self._delivered: set[int] = set()
        self._notes: dict[str, bytes] = {}
        self._unsaved_notes: dict[str, bytes] = {}
        self._moves: list[Move] = []
        self._resumed = False
        self.commit()
        if not self._resumed:
            self.last_id = time.time_ns() // 1000  # beyond any id that the unreadable file holds

    def add(self, record: bytes) -> None:
        if len(self._unsaved) >= MOST_IN_MEMORY:
            if not self.lost:
                log.critical("minutes are being LOST: the outbox cannot be written and its memory is full")
            self.lost += 1
            return
        self.last_id += 1
        self.depth += 1
        self._unsaved[self.last_id] = (int(time.time()), record)

    def note(self, name: str, value: bytes) -> None:
        self._unsaved_notes[name] = self._notes[name] = value

    def recall(self, name: str, kind: type[T], default: T) -> T:
        return _decode_note(self._notes, name, kind, default)

    def move(self, first_id: int, seconds: int) -> None:
        self._moves.append(Move(first_id, self.last_id, seconds))
        self.note("moves", encode(self._moves))

    def remove(self, entry_id: int) -> None:
        self.depth -= 1
        if self._unsaved.pop(entry_id, None) is None:
            self._delivered.add(entry_id)

    def after(self, entry_id: int, count: int) -> list[Entry]:
        """The next undelivered minutes, in order."""
        with self._guarded():
            rows: list[tuple[int, bytes]] = []
            if self._db:
                query = "SELECT id, record FROM minutes WHERE id > ? ORDER BY id"
                with contextlib.closing(self._db.execute(query, (entry_id,))) as cursor:
                    rows += islice((row for row in cursor if row[0] not in self._delivered), count)
            unsaved = ((id_, record) for id_, (_, record) in self._unsaved.items() if id_ > entry_id)
            rows += islice(unsaved, count - len(rows))
            return [Entry(id_, unseal(record), self._move_s(id_)) for id_, record in rows]
        return []

    def commit(self) -> None:
        with self._guarded():
            db = self._db or self._open()
            if self._delivered:  # by itself, since it makes the room that the rest may need
                with db:
                    ids = [(id_,) for id_ in self._delivered]
                    deleted = db.executemany("DELETE FROM minutes WHERE id = ?", ids).rowcount
                self.depth += len(ids) - deleted  # those that were in flight when damage took them
                self._delivered.clear()
            while self._unsaved or self._unsaved_notes:
                rows = [(id_, *row) for id_, row in islice(self._unsaved.items(), _ROWS_PER_COMMIT)]
                # A minute leaves the snapshot only together with, or after, its arrival in the table.
                notes = self._unsaved_notes if len(rows) == len(self._unsaved) else {}
                with db:
                    db.executemany("INSERT INTO minutes VALUES (?, ?, ?)", rows)
                    db.executemany("INSERT OR REPLACE INTO notes VALUES (?, ?)", notes.items())
                notes.clear()
                for row in rows:
                    del self._unsaved[row[0]]
            query = "SELECT queued_at FROM minutes ORDER BY id LIMIT 1"
            self.oldest_queued_at = (db.execute(query).fetchone() or [None])[0] if self.depth else None
            if self.problem:
                log.warning("the outbox can be written again")
                self.problem = None

    def close(self) -> None:
        self.commit()
        if self._unsaved:
            log.critical("%d minutes are LOST: they could be neither saved nor delivered", len(self._unsaved))
            self.lost += len(self._unsaved)
        if self._db:
            self._db.close()

    def _move_s(self, entry_id: int) -> int:
        return sum(move.seconds for move in self._moves if move.first <= entry_id <= move.last)

    def _open(self, damaged: Path | None = None) -> sqlite3.Connection:
        db = outbox_file.connect(self._path, self._max_mb)
        try:
            if damaged:
                outbox_file.rescue(damaged, db)
            stored, last_id = db.execute("SELECT count(*), max(id) FROM minutes").fetchone()
            notes = dict(db.execute("SELECT name, value FROM notes"))
        except BaseException:
            db.close()
            raise
        self._db = db
        self.depth = stored - len(self._delivered) + len(self._unsaved)
        self.last_id = max(self.last_id, last_id or 0)
        self._unsaved_notes = dict(self._notes)
        if not self._resumed:
            self._resume(notes, stored)
        return db

    def _resume(self, notes: dict[str, bytes], stored: int) -> None:
        """Take over from the previous run."""
        self._resumed, self._notes = True, notes | self._notes
        self._moves += _decode_note(notes, "moves", list[Move], []) if stored else []
        self.last_id = max([self.last_id, *(move.last for move in self._moves)])
        self.note("moves", encode(self._moves))
        # What a kill interrupted goes out as it is; the rest of that minute follows as a second part.
        snapshot = _decode_note(notes, "snapshot", Snapshot, Snapshot())
        for record in filter(is_sound, snapshot.open_minutes):
            self.add(record)
        self.last_second = snapshot.last_second
        self.note("snapshot", encode(Snapshot(last_second=self.last_second)))

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, UnicodeError, msgspec.DecodeError) as error:
            if outbox_file.means_damage(error, self._path):
                self._replace_damaged_file(error)
                return
            problem = (
                f"the outbox {self._path} cannot be written ({error}). New minutes wait in memory: free disk "
                f"space, bring the broker back, or raise max_outbox_mb ({self._max_mb})"
            )
            if problem != self.problem:
                log.error("%s", problem)
            self.problem = problem

    def _replace_damaged_file(self, error: Exception) -> None:
        db, self._db = self._db, None
        with self._guarded():
            if db:
                db.close()
            aside = outbox_file.set_aside(self._path)
            self.damage = f"the outbox was damaged ({error}) and is kept as {aside}"
            log.error("%s. Its sound minutes are being rescued; check the storage.", self.damage)
            self._open(damaged=aside)


def _decode_note(notes: dict[str, bytes], name: str, kind: type[T], default: T) -> T:
    try:
        return msgspec.msgpack.decode(notes[name], type=kind) if name in notes else default
    except (msgspec.DecodeError, UnicodeError, TypeError):
        log.error("the outbox's saved %s is damaged and is left out", name)
        return default
