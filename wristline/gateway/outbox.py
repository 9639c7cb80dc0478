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

from wristline.errors import WristlineError
from wristline.gateway.records import Record, Snapshot, unseal

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
MOST_IN_MEMORY = 100_000
_ROWS_PER_COMMIT = 2000
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
_SCHEMA = f"""
    BEGIN;
    CREATE TABLE IF NOT EXISTS minutes (id INTEGER PRIMARY KEY, queued_at INTEGER, record BLOB);
    CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value BLOB NOT NULL);
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""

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
        self.depth = self.lost = 0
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
        self.last_id = 0
        with self._guarded():
            self._open()
        if self._db is None and not self.damage:
            raise WristlineError(f"{self.problem}")
        self._moves = [move for move in self.recall("moves", list[Move], []) if self.depth]
        self.last_id = max([self.last_id, *(move.last for move in self._moves)])
        self.note("moves", encode(self._moves))

        # What a kill interrupted goes out as it is; the rest of that minute follows as a second part.
        snapshot = self.recall("snapshot", Snapshot, Snapshot())
        self.last_second: int = snapshot.last_second
        for record in snapshot.open_minutes:
            self.add(record)
        self.note("snapshot", encode(Snapshot(last_second=self.last_second)))
        self.commit()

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
        try:
            return msgspec.msgpack.decode(self._notes[name], type=kind) if name in self._notes else default
        except (msgspec.DecodeError, UnicodeError, TypeError):
            log.error("the saved %s in %s is damaged and is left out", name, self._path)
            return default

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
                    db.executemany("DELETE FROM minutes WHERE id = ?", [(id_,) for id_ in self._delivered])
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

    def _open(self) -> sqlite3.Connection:
        self._path.touch(0o600)  # SQLite gives its side files the same mode
        db = sqlite3.connect(self._path, check_same_thread=False)
        try:
            version = db.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT_VERSION:
                raise WristlineError(f"{self._path} was written by a newer wristline: upgrade to open it")
            db.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST;"
            )
            if not version:
                db.executescript(_SCHEMA)
            page_bytes = db.execute("PRAGMA page_size").fetchone()[0]
            db.execute(f"PRAGMA max_page_count = {self._max_mb * 2**20 // page_bytes}")
            count, last_id = db.execute("SELECT count(*), max(id) FROM minutes").fetchone()
            self._notes = dict(db.execute("SELECT name, value FROM notes")) | self._notes
        except BaseException:
            db.close()
            raise
        self.depth, self.last_id = count + len(self._unsaved), max(self.last_id, last_id or 0)
        self._db = db
        return db

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, msgspec.DecodeError) as error:
            if isinstance(error, msgspec.DecodeError) or getattr(error, "sqlite_errorname", "").startswith(
                _DAMAGED
            ):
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
        aside = self._path.with_name(f"{self._path.name}.damaged-{time.time_ns()}")
        db, self._db = self._db, None
        with self._guarded():
            if db:
                db.close()
            for suffix in ("-wal", "-shm", ""):
                with contextlib.suppress(FileNotFoundError):
                    Path(f"{self._path}{suffix}").rename(f"{aside}{suffix}")
            notes: dict[str, bytes] = {}
            with self._open() as db:
                rows = (row for row in _salvage(aside, notes) if row[0] not in self._delivered)
                rescued = db.executemany("INSERT OR IGNORE INTO minutes VALUES (?, ?, ?)", rows).rowcount
            self._delivered.clear()
            self._notes = notes | self._notes
            self._unsaved_notes = dict(self._notes)
            self.depth = rescued + len(self._unsaved)
            self.last_id = max(self.last_id, db.execute("SELECT max(id) FROM minutes").fetchone()[0] or 0)
            self.damage = (
                f"the outbox was damaged ({error}) and is kept as {aside}; {rescued} minutes were rescued"
            )
            log.error("%s. Check the storage.", self.damage)


def _salvage(path: Path, notes: dict[str, bytes]) -> Iterator[tuple[int, int, bytes]]:
    """Every minute that can still be read, stepping over damaged pages. Fills `notes` likewise."""
    with contextlib.closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as db:
        with contextlib.suppress(sqlite3.DatabaseError):
            db.execute("PRAGMA writable_schema = ON")  # lets SQLite open a file that was cut short
            notes.update(db.execute("SELECT name, value FROM notes"))
        next_id, stride = 0, 1
        while stride < 2**40:
            try:
                for row in db.execute("SELECT * FROM minutes WHERE id >= ? ORDER BY id", (next_id,)):
                    next_id, stride = max(next_id, row[0] + 1), 1
                    with contextlib.suppress(msgspec.DecodeError):
                        unseal(row[2])
                        yield row
                return
            except sqlite3.DatabaseError:
                next_id += stride
                stride += stride // 8 + 1
