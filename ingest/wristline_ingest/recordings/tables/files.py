"""Finds the files that a path stands for: itself, a folder's, a zip's or standard input."""

import gzip
import io
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, Any

from wristline_ingest.errors import IngestError

MAX_FILES = 500
SUFFIXES = (
    ".csv",
    ".tsv",
    ".txt",
    ".log",
    ".dat",
    ".gz",
    ".parquet",
    ".json",
    ".jsonl",
    ".cbor",
    ".xls",
    ".xlsx",
)


@dataclass(slots=True)
class File:
    name: str
    size: int
    open_stored: Callable[[], IO[bytes]]
    progress: float = 0.0
    cut_off: bool = False
    """Set once a gzip stream is found to end early."""
    converted_from: str | None = None

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The contents, unpacked if they are gzipped."""
        with ExitStack() as stack:
            try:
                stored = stack.enter_context(self.open_stored())
                packed = stored.read(2) == b"\x1f\x8b"
                stored.seek(0)
                contents = stack.enter_context(gzip.open(stored)) if packed else stored
                yield io.BufferedReader(_Watched(self, stored, contents), 1 << 16)
            except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, NotImplementedError) as error:
                raise IngestError(f"{self.name} cannot be unpacked ({error}): export it again") from None

    def start(self, size: int) -> bytes:
        with self.open() as contents:
            return contents.read(size)


class _Watched(io.RawIOBase):
    """Notes progress, and turns the end of a cut-off gzip stream into an ordinary end."""

    def __init__(self, file: File, stored: IO[bytes], contents: Any) -> None:
        self._file, self._stored, self._contents = file, stored, contents

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count: int = self._contents.readinto1(buffer)
        except EOFError:
            self._file.cut_off = True
            return 0
        self._file.progress = min(1.0, self._stored.tell() / max(self._file.size, 1))
        return count


def file_at(path: Path, name: str | None = None) -> File:
    return File(name or path.name, path.stat().st_size, lambda: path.open("rb"))


def files_of(path: Path) -> list[File]:
    if str(path) == "-":
        file = _spooled("standard input", sys.stdin.buffer)
    elif path.is_dir():
        found = (p for p in path.rglob("*") if _wanted(p.relative_to(path).as_posix()) and p.is_file())
        return _limited([file_at(p, p.relative_to(path).as_posix()) for p in islice(found, MAX_FILES + 1)])
    elif path.is_file():
        file = file_at(path)
    elif path.exists():
        with path.open("rb") as pipe:
            file = _spooled(path.name, pipe)
    else:
        raise IngestError("no such file or folder")
    return _unzipped(file) if file.start(4) == b"PK\x03\x04" else [file]


def _spooled(name: str, pipe: IO[bytes]) -> File:
    """A pipe is copied to disk, since its start is read more than once."""
    spool = tempfile.TemporaryDirectory(prefix="wristline-")
    with Path(spool.name, "input").open("wb") as copy:
        shutil.copyfileobj(pipe, copy)
        return File(name, copy.tell(), lambda: Path(spool.name, "input").open("rb"))


def _unzipped(file: File) -> list[File]:
    try:
        archive = zipfile.ZipFile(file.open_stored())
    except zipfile.BadZipFile:
        raise IngestError("the zip is damaged or cut off: copy or export it again") from None
    if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
        return [file]  # a spreadsheet
    entries = [entry for entry in archive.infolist() if _wanted(entry.filename)]
    if any(entry.flag_bits & 1 for entry in entries):
        raise IngestError("the zip has a password: unpack it first")

    def member(entry: zipfile.ZipInfo) -> File:
        return File(entry.filename, entry.file_size, lambda: archive.open(entry))

    return _limited([member(entry) for entry in entries])


def _wanted(name: str) -> bool:
    hidden = any(part.startswith((".", "__MACOSX")) for part in PurePosixPath(name).parts)
    return name.lower().endswith(SUFFIXES) and not hidden


def _limited(files: list[File]) -> list[File]:
    if len(files) > MAX_FILES:
        raise IngestError(f"it holds over {MAX_FILES} files: name one recording's file or folder")
    if not files:
        raise IngestError("it holds no CSV, text, JSON, Parquet or Excel file")
    return sorted(files, key=lambda file: file.name)
