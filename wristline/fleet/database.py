"""SQLite and PostgreSQL behind one small interface. All that differs between them is in this file."""

import sqlite3
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, ClassVar, Literal, Self
from urllib.parse import urlsplit

from wristline.errors import WristlineError
from wristline.fleet.records import FIGURES

SCHEMA_VERSION = 1
SCHEMA = f"""
CREATE TABLE wristline (version INTEGER NOT NULL, id TEXT NOT NULL, set_aside BIGINT NOT NULL);
CREATE TABLE wearers (
    wearer TEXT, source TEXT, latest INTEGER NOT NULL, PRIMARY KEY (wearer, source)) {{keyed}};
CREATE TABLE minutes (
    wearer TEXT, source TEXT, minute INTEGER, seconds BYTEA NOT NULL, names TEXT NOT NULL,
    PRIMARY KEY (wearer, source, minute)) {{keyed}};
CREATE TABLE quarters (
    wearer TEXT, source TEXT, quarter INTEGER, first_minute INTEGER NOT NULL, last_minute INTEGER NOT NULL,
    {", ".join(f"{name} INTEGER NOT NULL" for name in FIGURES)},
    PRIMARY KEY (wearer, source, quarter)) {{keyed}};
CREATE TABLE set_aside (
    number BIGINT PRIMARY KEY, received INTEGER NOT NULL, topic TEXT NOT NULL, reason TEXT NOT NULL,
    payload BYTEA NOT NULL);
CREATE TABLE erased (digest TEXT PRIMARY KEY, minute INTEGER NOT NULL);
CREATE TABLE seats (seat INTEGER PRIMARY KEY)
"""

Access = Literal["read", "write", "alone"]
"""Writers may run side by side; `alone` waits for them and keeps them out."""


class DatabaseError(WristlineError):
    """The database is away, busy, full or damaged. Trying again may help."""


class Database(ABC):
    name: str
    """For messages: it holds no password."""
    shared: ClassVar[bool]
    """Whether several collectors can write to it."""
    _connection: Any
    _driver_error: type[Exception]
    _mark: ClassVar[str]
    _keyed: ClassVar[str]
    _begin: ClassVar[dict[str, str]]
    _list_tables: ClassVar[str]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def query(self, sql: str, *values: object) -> list[Any]:
        with self._explained():
            cursor = self._connection.execute(sql.replace("?", self._mark), values)
            return cursor.fetchall() if cursor.description else []

    def run_many(self, sql: str, rows: Sequence[Sequence[object]]) -> None:
        with self._explained():
            self._connection.cursor().executemany(sql.replace("?", self._mark), rows)

    @contextmanager
    def transaction(self, access: Access | Literal["create"]) -> Iterator[None]:
        with self._explained():
            try:
                for statement in self._begin[access].split(";"):
                    self.query(statement)
                yield
                self.query("COMMIT")
            except Exception:
                self._roll_back()
                raise

    @abstractmethod
    def take_seat(self) -> int:
        """The lowest number that no running collector holds. It is ours until we close or die."""

    @abstractmethod
    def empty_seats(self) -> list[int]:
        """Those of collectors that have run here and are not running now."""

    @abstractmethod
    def scrub(self) -> None:
        """Rewrites the files, since a deleted row lingers in free space and in the journal."""

    def check_schema(self, create: bool) -> None:
        with self.transaction("create" if create else "read"):
            tables = {name for (name,) in self.query(self._list_tables)}
            if "wristline" not in tables:
                if not create:
                    raise WristlineError(f"{self.name} holds no minutes. Give the --db of wristline collect.")
                for statement in SCHEMA.format(keyed=self._keyed).split(";"):
                    self.query(statement)
                self.query("INSERT INTO wristline VALUES (?, ?, 0)", SCHEMA_VERSION, uuid.uuid4().hex[:12])
            [(version,)] = self.query("SELECT version FROM wristline")
        if version != SCHEMA_VERSION:
            raise WristlineError(
                f"{self.name} has schema version {version}, and this wristline knows {SCHEMA_VERSION}. "
                "Upgrade wristline."
            )

    def _roll_back(self) -> None:
        with suppress(self._driver_error):  # the connection may be what failed
            self._connection.rollback()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except self._driver_error as error:
            raise DatabaseError(f"cannot use {self.name}: {str(error).splitlines()[0]}") from None


class Sqlite(Database):
    shared, _mark, _keyed, _driver_error = False, "?", "WITHOUT ROWID", sqlite3.Error
    _begin: ClassVar = {"read": "BEGIN"} | dict.fromkeys(("write", "alone", "create"), "BEGIN IMMEDIATE")
    _list_tables = "SELECT name FROM sqlite_master"

    def __init__(self, path: Path, create: bool) -> None:
        self.name = str(path)
        self._seat: sqlite3.Connection | None = None
        if not path.is_absolute() and not path.parent.exists() and ("/" / path.parent).exists():
            raise WristlineError(
                f"there is no folder {path.parent} here. For /{path}, write sqlite:////{path}"
            )
        if not path.exists():
            if not create:
                raise WristlineError(f"there is no database at {path}. Give the --db of wristline collect.")
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            path.touch(0o600)
        with self._explained():
            # A wait for a lock cannot be interrupted, and SIGTERM must work within 5 s.
            self._connection = sqlite3.connect(path.absolute(), timeout=3, isolation_level=None)
        settings = ["synchronous = FULL", "secure_delete = ON", "cache_size = -32000"]
        for setting in settings + ["journal_mode = WAL", "wal_autocheckpoint = 10000"] * create:
            self.query(f"PRAGMA {setting}")

    def close(self) -> None:
        super().close()
        if self._seat:
            self._seat.close()

    def take_seat(self) -> int:
        with self._explained():
            self._seat = sqlite3.connect(f"{Path(self.name).resolve()}-lock", timeout=2, isolation_level=None)
        try:
            self._seat.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            raise WristlineError(
                f"another collector is using {self.name}. Stop it, or use PostgreSQL to run several."
            ) from None
        return 1

    def empty_seats(self) -> list[int]:
        return []

    def scrub(self) -> None:
        self.query("VACUUM")
        if all(self.query("PRAGMA wal_checkpoint(TRUNCATE)")[0][0] for _ in range(10)):
            raise DatabaseError(f"a program is still reading {self.name}, so old pages remain. Close it.")


class Postgres(Database):
    shared, _mark, _keyed = True, "%s", ""
    _LOCKS = int.from_bytes(b"wrst")
    _begin: ClassVar = {
        "read": "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
        "write": "BEGIN ISOLATION LEVEL READ COMMITTED; LOCK wearers IN ROW EXCLUSIVE MODE",
        "alone": "BEGIN ISOLATION LEVEL READ COMMITTED; LOCK wearers IN EXCLUSIVE MODE",
        "create": f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({_LOCKS}, 0)",
    }
    _list_tables = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"

    def __init__(self, url: str) -> None:
        try:
            import psycopg
            from psycopg.conninfo import conninfo_to_dict
        except ImportError:
            raise WristlineError(
                "no PostgreSQL driver: `pip install '.[postgres]'` in the checkout"
            ) from None
        # The driver quotes what it cannot read, and that may be a piece of the password.
        try:
            given = conninfo_to_dict(url) if url.count("@") == ("@" in urlsplit(url).netloc) else None
        except (ValueError, psycopg.Error):
            given = None
        if given is None:
            raise WristlineError(
                "--db must look like postgresql://USER@HOST/NAME. Put the password in PGPASSWORD, "
                "or percent-encode it."
            )
        self.name = f"the PostgreSQL database {given.get('dbname', '')}".strip()
        self._driver_error = psycopg.Error
        options: Any = {"connect_timeout": 4, "keepalives_idle": 30, "tcp_user_timeout": 60_000} | given
        with self._explained():
            self._connection = psycopg.connect(autocommit=True, prepare_threshold=None, **options)
        # The server then notices a collector whose machine died, and frees its seat.
        self.query("SET tcp_keepalives_idle = 10")
        self.query("SET tcp_keepalives_interval = 2")

    def take_seat(self) -> int:
        take = f"SELECT pg_try_advisory_lock({self._LOCKS}, ?)"
        seat = next(seat for seat in count(1) if self.query(take, seat)[0][0])
        self.query("INSERT INTO seats VALUES (?) ON CONFLICT DO NOTHING", seat)
        return seat

    def empty_seats(self) -> list[int]:
        held = f"""SELECT objid::integer FROM pg_locks WHERE locktype = 'advisory' AND classid = {self._LOCKS}
            AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"""
        return [seat for (seat,) in self.query(f"SELECT seat FROM seats EXCEPT {held} ORDER BY 1")]

    def scrub(self) -> None:
        self.query("VACUUM (FULL, ANALYZE) wearers, minutes, quarters, set_aside")


def open_database(url: str, *, create: bool = False) -> Database:
    scheme, separator, rest = url.partition("://")
    database: Database
    if separator and scheme.lower() in ("postgresql", "postgres"):
        database = Postgres(f"postgresql://{rest}")
    elif scheme.lower() == "sqlite" and rest.startswith("/") and rest[1:] not in ("", ":memory:"):
        database = Sqlite(Path(rest[1:]).expanduser(), create)
    elif url and not set(url) & set(":="):
        database = Sqlite(Path(url).expanduser(), create)
    else:
        raise WristlineError("--db must be sqlite:///FILE or postgresql://USER@HOST/NAME.")
    try:
        database.check_schema(create)
    except WristlineError:
        database.close()
        raise
    return database
