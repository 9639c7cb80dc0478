"""The folder in which a gateway keeps what must survive it: private, and used by one gateway at a time."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from wristline.errors import WristlineError


@contextlib.contextmanager
def claim(folder: Path) -> Iterator[None]:
    lock_path = folder / "lock"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not lock_path.exists() or lock_path.stat().st_size:  # it is always empty unless damaged
            lock_path.unlink(missing_ok=True)
            lock_path.touch(0o600)
        # SQLite's lock works on every platform, and ends with the process however that ends.
        lock = sqlite3.connect(lock_path, timeout=1, isolation_level=None)
    except (OSError, sqlite3.Error) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise WristlineError(
            f"cannot use the state folder {folder} ({reason}): choose another --state-dir"
        ) from None
    with contextlib.closing(lock):
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            raise WristlineError(
                f"another gateway is using the state folder {folder}: stop it, or give another --state-dir"
            ) from None
        yield
