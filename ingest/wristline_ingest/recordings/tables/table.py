"""Tables that stream: delimited text and Parquet, both read by Arrow."""

import io
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.csv

from wristline_ingest.errors import IngestError
from wristline_ingest.recordings.tables.cells import Column
from wristline_ingest.recordings.tables.dialect import Row, sniff
from wristline_ingest.recordings.tables.files import File

HEAD_ROWS = 2000
MAX_COLUMNS = 1000
_HEAD_BYTES, _BLOCK_CHARS, _MAX_LINE_CHARS = 1 << 18, 1 << 21, 1 << 16
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "gb18030"]

Batch = dict[int, Column]

# Arrow would take over SIGINT and SIGTERM while it parses, and the program's own handlers would not run.
pa.enable_signal_handlers(False)


class Table(ABC):
    file: File
    header: list[str] | None
    width: int
    head: list[Column]
    """The first rows of every column."""
    decimal = "."
    bursts = False
    metadata: dict[bytes, bytes]
    torn_lines = 0
    """Lines with too few or too many cells, in the last pass."""

    @abstractmethod
    def batches(
        self, numeric: Sequence[int], other: Sequence[int], blank_lines: bool = False
    ) -> Iterator[Batch]:
        """A numeric column comes as text where it must. A kept blank line is a row of empty cells."""


def open_table(file: File, recognised: Callable[[Row], int]) -> Table:
    return ParquetTable(file) if file.start(4) == b"PAR1" else TextTable(file, recognised)


class TextTable(Table):
    def __init__(self, file: File, recognised: Callable[[Row], int]) -> None:
        from charset_normalizer import from_bytes

        self.file, self.metadata = file, {}
        # Whole lines only, or half a character would rule out the right encoding.
        start = file.start(1 << 13)
        start = start if b"\0" in start else start[: start.rfind(b"\n") + 1] or start
        matches = from_bytes(start, cp_isolation=_ENCODINGS, threshold=1.0)
        match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
        self._encoding = "utf-8-sig" if match is None or match.encoding == "utf_8" else match.encoding
        with file.open() as contents:
            text = self._text(contents).read(_HEAD_BYTES)
        lines = io.StringIO(text, newline="").readlines()
        self._dialect = dialect = sniff(lines[:-1] if len(text) == _HEAD_BYTES else lines, recognised)
        self.header, self.width, self.decimal = dialect.header, dialect.width, dialect.decimal
        self.bursts = dialect.bursts
        _check_width(self.width)
        first_rows = "".join(lines[dialect.skip : -1 if len(text) == _HEAD_BYTES else None][:HEAD_ROWS])
        self.head = list(self._parse(first_rows, (), range(self.width), False).values())
        if not len(self.head[0]):
            raise IngestError("none of its rows is whole")

    def batches(
        self, numeric: Sequence[int], other: Sequence[int], blank_lines: bool = False
    ) -> Iterator[Batch]:
        self.torn_lines = 0
        with self.file.open() as contents:
            text = self._text(contents)
            for _ in islice(text, self._dialect.skip):
                pass
            while block := text.read(_BLOCK_CHARS):
                block += text.readline(_MAX_LINE_CHARS)
                try:
                    batch = self._parse(block, numeric, other, blank_lines)
                except pa.ArrowInvalid:
                    batch = self._parse(block, (), [*numeric, *other], blank_lines)
                yield batch

    def _text(self, contents: Any) -> io.TextIOWrapper:
        return io.TextIOWrapper(contents, self._encoding, errors="replace", newline="")

    def _parse(self, block: str, numeric: Sequence[int], other: Sequence[int], blank_lines: bool) -> Batch:
        if (quoted := '"' in block) and block.count('"') % 2:
            # A quote that never closes would swallow the lines after it.
            lines = io.StringIO(block, newline="")
            block = "".join(line.replace('"', "?") if line.count('"') % 2 else line for line in lines)
        torn: list[str] = []

        def skip(row: Any) -> str:
            torn.append(row.text)
            return "skip"

        types = {str(i): pa.float64() for i in numeric} | {str(i): pa.string() for i in other}
        data = self._dialect.tidy(block).encode() + b"\n" * (not block.endswith(("\n", "\r")))
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, column_names=list(map(str, range(self.width)))
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self._dialect.separator,
                quote_char=quoted and '"',
                ignore_empty_lines=not blank_lines,
                invalid_row_handler=skip,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types, include_columns=list(types), decimal_point=self.decimal
            ),
        )
        self.torn_lines += sum(any(character.isdigit() for character in line) for line in torn)
        return {int(name): _whole(table[name]) for name in types}


class ParquetTable(Table):
    def __init__(self, file: File) -> None:
        self.file = file
        first = next(self._read(None, HEAD_ROWS), None)
        if first is None:
            raise IngestError("it has no rows")
        self.header, self.width = first.schema.names, first.num_columns
        _check_width(self.width)
        self.head = [_flat(column) for column in first.columns]

    def batches(
        self, numeric: Sequence[int], other: Sequence[int], blank_lines: bool = False
    ) -> Iterator[Batch]:
        names = {index: self.header[index] for index in (*numeric, *other)} if self.header else {}
        for batch in self._read(list(names.values()), 1 << 16):
            yield {index: _flat(batch[name]) for index, name in names.items()}

    def _read(self, names: list[str] | None, size: int) -> Iterator[Any]:
        import pyarrow.parquet as pq

        try:
            with self.file.open_stored() as stored:
                parquet = pq.ParquetFile(stored, pre_buffer=False, buffer_size=1 << 20)
                self.metadata = parquet.schema_arrow.metadata or {}
                done = 0
                for batch in parquet.iter_batches(size, columns=names, use_threads=False):
                    done += batch.num_rows
                    self.file.progress = done / parquet.metadata.num_rows
                    yield batch
        except (pa.ArrowException, OSError) as error:
            raise IngestError(f"the Parquet file is damaged or was never closed ({error})") from None


def _check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise IngestError(
            f"its rows have {width} cells, and the limit is {MAX_COLUMNS}: expected a sample a row"
        )


def _whole(column: Column) -> Column:
    return (
        column.chunk(0)
        if column.num_chunks == 1
        else pa.concat_arrays([pa.nulls(0, column.type), *column.chunks])
    )


def _flat(column: Column) -> Column:
    """A column of numbers, or one that can be cast to text."""
    if pa.types.is_duration(column.type):
        return column.cast(pa.duration("ns")).cast(pa.int64())
    if pa.types.is_nested(column.type) or "binary" in str(column.type):
        return pa.nulls(len(column), pa.string())
    return column
