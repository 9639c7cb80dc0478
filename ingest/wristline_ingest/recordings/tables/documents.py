"""Rewrites JSON, CBOR, spreadsheets and labelled logs as CSV in memory, so that one reader serves all."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any

import msgspec

from wristline_ingest.errors import IngestError
from wristline_ingest.recordings.tables.files import File
from wristline_ingest.recordings.tables.printed import labelled_samples

MAX_DOCUMENT_MB = 256
_MAX_DEPTH, _MAX_FIELDS, _MAX_SENSORS = 4, 500, 200


def as_tables(file: File) -> list[File]:
    """The tables in a document, or the file itself if it is none."""
    start = file.start(256)
    squeezed = b"".join(start.removeprefix(b"\xef\xbb\xbf").split())
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _sheets(file)
    if squeezed.startswith((b'{"', b"[{")) or file.name.lower().endswith(".json"):
        return _records(file, _json(file))
    if file.name.lower().endswith(".cbor"):
        return _records(file, _cbor(file))
    return [file]


def as_labelled_log(file: File) -> File | None:
    """The table of a text that names its numbers in each line, if it is one."""
    first = labelled_samples(file.start(1 << 16).decode(errors="replace"))
    if sum("accel_z" in sample for sample in first) < 3:
        return None
    samples = labelled_samples(_contents(file).decode(errors="replace"))
    return _csv(file, "", _rows(list(samples)), "arduino_serial")


def _contents(file: File) -> bytes:
    contents = file.start((MAX_DOCUMENT_MB << 20) + 1)
    if len(contents) > MAX_DOCUMENT_MB << 20:
        raise IngestError(f"{file.name} is over {MAX_DOCUMENT_MB} MB: export CSV, which has no limit")
    return contents


def _sheets(file: File) -> list[File]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(_contents(file)))
        return [
            _csv(file, name, book.get_sheet_by_name(name, load_merged_cells=False).to_python(), "excel")
            for name in book.sheet_names
        ]
    except CalamineError as error:
        raise IngestError(f"{file.name} is no readable spreadsheet ({error}): save it as CSV") from None


def _json(file: File) -> Any:
    contents = _contents(file).removeprefix(b"\xef\xbb\xbf")
    if b"}\n{" in contents[: 1 << 16].replace(b"\r", b"") and not contents.rstrip().endswith(b"}"):
        contents = contents.rpartition(b"\n")[0]  # JSON lines, with the last one cut off
    try:
        values = msgspec.json.Decoder().decode_lines(contents)
    except (ValueError, RecursionError) as error:
        raise IngestError(f"{file.name} is not valid JSON ({error}): export it again") from None
    return values[0] if len(values) == 1 else values


def _cbor(file: File) -> Any:
    import cbor2

    try:
        return cbor2.loads(_contents(file))
    except cbor2.CBORError as error:
        raise IngestError(f"{file.name} is not valid CBOR ({error}): export it again") from None


class _Sensor(msgspec.Struct):
    name: str
    units: str = ""


class _EdgeImpulse(msgspec.Struct):
    interval_ms: float
    sensors: list[_Sensor]
    values: list[list[float | None]]


def _records(file: File, document: Any) -> list[File]:
    if isinstance(document, dict) and isinstance(document.get("payload"), dict):
        return [_edge_impulse(file, document["payload"])]
    if isinstance(document, dict):
        lists = {name: value for name, value in document.items() if isinstance(value, list) and value}
        document = max(lists.values(), key=len, default=[])
        if document and not isinstance(document[0], dict):  # a list for each column
            columns = {name: value for name, value in lists.items() if len(value) == len(document)}
            document = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    by_sensor: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for record in document if isinstance(document, list) else ():
        if isinstance(record, dict):
            by_sensor[str(record.pop("sensor", ""))].append(record)
    if not 0 < len(by_sensor) <= _MAX_SENSORS:
        raise IngestError(
            f"{file.name} holds no list of samples: expected a record a sample, with named fields"
        )
    return [_csv(file, sensor, _rows(records), "json") for sensor, records in by_sensor.items()]


def _edge_impulse(file: File, payload: Any) -> File:
    try:
        clip = msgspec.convert(payload, _EdgeImpulse, strict=False)
    except msgspec.ValidationError as error:
        raise IngestError(f"{file.name} is not an Edge Impulse sample ({error})") from None
    header = ["time (ms)", *(f"{sensor.name} ({sensor.units})" for sensor in clip.sensors)]
    rows = ([index * clip.interval_ms, *row] for index, row in enumerate(clip.values))
    return _csv(file, "", [header, *rows], "edge_impulse_json")


def _rows(records: list[dict[str, Any]]) -> Iterator[Sequence[Any]]:
    flat = [dict(_fields(record, "", 0)) for record in records]
    names = list(dict.fromkeys(name for record in flat for name in record))[:_MAX_FIELDS]
    yield names
    for record in flat:
        row = [record.get(name) for name in names]
        batches = {place: cell for place, cell in enumerate(row) if isinstance(cell, list)}
        for cells in zip_longest(*batches.values()) if batches else [()]:
            for place, cell in zip(batches, cells, strict=True):
                row[place] = cell
            yield row.copy()


def _fields(record: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            # Movesense writes a batch of samples under one stamp.
            yield from ((f"{prefix}{name} {axis}", [item.get(axis) for item in value]) for axis in "xyz")
        elif isinstance(value, list) and len(value) == 3 and depth < _MAX_DEPTH:
            yield from _fields(dict(zip("xyz", value, strict=True)), f"{prefix}{name} ", depth + 1)
        elif not isinstance(value, dict | list):
            yield f"{prefix}{name}", value
        elif isinstance(value, dict) and depth < _MAX_DEPTH:
            yield from _fields(value, f"{prefix}{name} ", depth + 1)


def _csv(file: File, part: str, rows: Iterable[Sequence[Any]], source: str) -> File:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    contents = text.getvalue().encode(errors="replace")
    name = f"{file.name}/{part}" if part else file.name
    return File(name, len(contents), lambda: io.BytesIO(contents), converted_from=source)
