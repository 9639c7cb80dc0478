"""The outbox's SQLite file: its format, and what can be saved from a damaged one."""

import contextlib
import os
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from wristline.errors import WristlineError
from wristline.gateway.records import is_sound

FORMAT_VERSION = 1
_SCHEMA = f"""
    BEGIN;
    CREATE TABLE IF NOT EXISTS minutes (id INTEGER PRIMARY KEY, queued_at INTEGER, record BLOB);
    CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value BLOB NOT NULL);
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""


def connect(path: Path, max_mb: int) -> sqlite3.Connection:
    if not path.exists():
        path.touch(0o600)  # SQLite gives its side files the same mode
    db = sqlite3.connect(path, check_same_thread=False)
    try:
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            raise WristlineError(f"{path} was written by a newer wristline: upgrade to open it")
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST;")
        if not version:
            db.executescript(_SCHEMA)
        page_bytes = db.execute("PRAGMA page_size").fetchone()[0]
        db.execute(f"PRAGMA max_page_count = {max_mb * 2**20 // page_bytes}")
    except BaseException:
        db.close()
        raise
    return db


def means_damage(error: Exception, path: Path) -> bool:
    name = getattr(error, "sqlite_errorname", "")
    if name == "SQLITE_READONLY":  # either the file's permissions say so, or its header does
        return os.access(path, os.W_OK)
    # Our statements are fixed, so a plain SQLITE_ERROR means that the schema is no longer ours.
    in_sqlite = name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR"))
    return in_sqlite or isinstance(error, msgspec.DecodeError | UnicodeError)


def set_aside(path: Path) -> Path:
    aside = path.with_name(f"{path.name}.damaged-{time.time_ns()}")
    for suffix in ("-wal", "-shm", ""):
        with contextlib.suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(f"{aside}{suffix}")
    return aside


def rescue(damaged: Path, into: sqlite3.Connection) -> None:
    source = sqlite3.connect(f"{damaged.resolve().as_uri()}?mode=ro", uri=True)
    with contextlib.closing(source), into:
        notes = []
        with contextlib.suppress(sqlite3.DatabaseError, UnicodeError):
            source.execute("PRAGMA writable_schema = ON")  # lets SQLite open a file that was cut short
            notes = source.execute("SELECT name, value FROM notes").fetchall()
        into.executemany("INSERT OR IGNORE INTO notes VALUES (?, ?)", notes)
        into.executemany("INSERT OR IGNORE INTO minutes VALUES (?, ?, ?)", _sound_rows(source))


def _sound_rows(db: sqlite3.Connection) -> Iterator[tuple[int, int, bytes]]:
    """Steps over damaged pages in growing strides."""
    next_id, stride = 0, 1
    query = "SELECT id, queued_at, record FROM minutes WHERE id >= ? ORDER BY id"
    while stride < 2**56:
        try:
            for row in db.execute(query, (next_id,)):
                if next_id <= row[0] < 2**56 and is_sound(row[2]):
                    next_id, stride = row[0] + 1, 1
                    yield row
            return
        except (sqlite3.DatabaseError, UnicodeError):
            next_id += stride
            stride += stride // 8 + 1
