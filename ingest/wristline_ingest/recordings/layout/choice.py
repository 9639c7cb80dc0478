"""Chooses one wrist's channels among all that a path offers."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from wristline_ingest.errors import IngestError
from wristline_ingest.recordings.layout.channels import ACCELERATIONS, Channel, alternates, channels_of
from wristline_ingest.recordings.layout.names import count_recognised, file_name, same_recording
from wristline_ingest.recordings.options import ReadOptions
from wristline_ingest.recordings.tables.documents import as_labelled_log, as_tables
from wristline_ingest.recordings.tables.files import SUFFIXES, File, file_at, files_of
from wristline_ingest.recordings.tables.table import open_table


@dataclass(slots=True)
class Choice:
    channels: list[Channel]
    """The chosen sensor's, best first."""
    files: list[File]
    sensors: list[str]
    sensor: str | None
    problem: str | None = None
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def choose(path: Path, options: ReadOptions) -> Choice:
    given = files_of(path)
    files = [table for file in given + _companions(path) for table in _tables(file, len(given) == 1)]
    channels: list[Channel] = []
    failures: dict[str, IngestError] = {}
    for file in files:
        try:
            channels += _channels(file, options.columns, len(files) > 1)
        except IngestError as error:
            failures[file.name] = error
        if path.is_file() and len(files) > 1 and file is given[0] and _complete(channels):
            break
    groups = _by_sensor(channels)
    if not groups:
        raise _nothing_found(files, channels, failures)
    sensor, problem, notes = _pick(list(groups), options.sensor)
    chosen = sorted(groups[sensor], key=lambda channel: channel.name.rank)
    if problem is None and alternates(next(c for c in chosen if c.name.kind in ACCELERATIONS).first_values()):
        problem = (
            "its rows seem to alternate between sensors: split it, or mark the column that tells them apart "
            "as `sensor` in --columns"
        )
    sources = {file_name(channel.view.table.file.name).rest for channel in chosen}
    warnings = [
        f"{name} is left out: {error}"
        for name, error in failures.items()
        if file_name(name).kind == "gyro" and file_name(name).rest in sources
    ]
    several = len(groups) > 1
    return Choice(
        chosen, files, list(groups) * several, sensor if several else None, problem, notes, warnings
    )


def _channels(file: File, columns: str | None, among_others: bool) -> list[Channel]:
    try:
        table = open_table(file, count_recognised)
        if among_others and len(table.head[0]) <= 2 and not file_name(file.name).kind:
            return []  # a row or two of numbers is metadata
        return channels_of(table, columns, among_others)
    except IngestError:
        if columns or file.converted_from or not (log := as_labelled_log(file)):
            raise
        return _channels(log, None, among_others)


def _tables(file: File, alone: bool) -> list[File]:
    try:
        return as_tables(file)
    except IngestError:
        if alone:
            raise
        return []  # a folder may hold any other JSON


def _companions(path: Path) -> list[File]:
    """The files beside this one whose names differ from its own only in the quantity."""
    name = file_name(path.name)
    if not name.kind or not path.is_file() or not path.name.lower().endswith(SUFFIXES):
        return []
    beside = sorted(
        other for other in path.parent.glob(f"*{path.suffix}") if other != path and other.is_file()
    )
    return [
        file_at(other)
        for other in beside
        if other.name == "Metadata.csv"
        or (
            (twin := file_name(other.name)).kind
            and (twin.rest == name.rest or (twin.kind != name.kind and same_recording(twin.rest, name.rest)))
        )
    ]


def _complete(channels: list[Channel]) -> bool:
    return {"accel", "gyro"} <= {channel.name.kind for channel in channels}


def _by_sensor(channels: list[Channel]) -> dict[str, list[Channel]]:
    """Sensors are named by whatever differs between them: file, rows or columns."""
    by_source: dict[tuple[str, ...], list[Channel]] = defaultdict(list)
    for channel in channels:
        by_source[channel.source].append(channel)
    measuring = [s for s, members in by_source.items() if any(c.name.kind in ACCELERATIONS for c in members)]
    for source in [source for source in by_source if source not in measuring]:
        # A gyroscope may go by another name than its accelerometer, such as that of its own chip.
        owners = [owner for owner in measuring if same_recording(owner[0], source[0])]
        if len(owners) == 1:
            by_source[owners[0]] += by_source.pop(source)
    groups: dict[tuple[str, ...], list[Channel]] = {}
    for (file, *rows), members in by_source.items():
        rests = list(dict.fromkeys(c.name.rest for c in members if c.name.kind in ACCELERATIONS))
        for rest in rests:
            groups[file, " ".join(rows).strip(), rest] = [
                c for c in members if len(rests) == 1 or c.name.rest == rest
            ]
    differing = [place for place in range(3) if len({key[place] for key in groups}) > 1]
    named = {}
    for key, members in groups.items():
        file = next(c for c in members if c.name.kind in ACCELERATIONS).view.table.file.name
        parts = (file, key[1], key[2] or "1")
        named[" ".join(parts[place] for place in differing).strip()] = members
    return named


def _pick(sensors: list[str], wanted: str | None) -> tuple[str, str | None, list[str]]:
    listed = ", ".join(f"'{sensor}'" for sensor in sensors[:6]) + ", …" * (len(sensors) > 6)
    if len(sensors) == 1:
        return sensors[0], None, []
    if wanted is not None:
        exact = [sensor for sensor in sensors if sensor.casefold() == wanted.casefold()]
        matches = exact or [sensor for sensor in sensors if wanted.casefold() in sensor.casefold()]
        if len(matches) != 1:
            raise IngestError(f"--sensor {wanted} matches {len(matches)} of its sensors: {listed}")
        return matches[0], None, []
    wrists = [sensor for sensor in sensors if re.search(r"(^|/)(Watch[A-Z]|WristMotion)", sensor)]
    if len(wrists) == 1 and len({sensor.rpartition("/")[0] for sensor in sensors}) == 1:
        return wrists[0], None, [f"The watch is read, not the phone; --sensor picks another of {listed}."]
    return (
        sensors[0],
        f"it holds {len(sensors)} sensors or recordings ({listed}): choose one with --sensor",
        [],
    )


def _nothing_found(
    files: list[File], channels: list[Channel], failures: dict[str, IngestError]
) -> IngestError:
    if len(files) == 1 and failures:
        return failures[files[0].name]
    for name, error in failures.items():
        if file_name(name).kind == "accel" or not channels:
            return IngestError(f"{name}: {error}")
    return IngestError("it holds no acceleration: name the accelerometer's file, or the folder that has both")
