"""Finds the three-axis quantities in a table, and which sensor each belongs to."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace

import numpy as np

from wristline_ingest.errors import IngestError
from wristline_ingest.recordings.layout.columns import EXAMPLE, name_columns
from wristline_ingest.recordings.layout.names import Name, file_name
from wristline_ingest.recordings.layout.view import View
from wristline_ingest.recordings.tables.cells import Floats, categories
from wristline_ingest.recordings.tables.table import Table

ACCELERATIONS = ("accel", "dv", "free")
MAX_SENSORS = 200
_NOT_MOTION = ("magn", "compass", "location", "gps")


@dataclass(frozen=True, slots=True)
class Channel:
    view: View
    name: Name
    columns: tuple[int, ...]
    """x, y and z, then w in a quaternion."""
    source: tuple[str, ...] = ()
    """What is left of the file's name, and the texts that pick the rows."""

    def first_values(self) -> Floats:
        values = self.view.first_numbers(self.columns)
        return np.where(np.abs(values) < 1e9, values, np.nan)

    def describe(self) -> str:
        return f"{', '.join(map(self.view.title, self.columns))} of {self.view.table.file.name}"


def channels_of(table: Table, given_columns: str | None, among_others: bool) -> list[Channel]:
    whole = View(table, name_columns(table, given_columns))
    triples = _triples(whole)
    if not triples:
        named = ", ".join(title for title in (table.header or [])[:12] if title)
        raise IngestError(
            f"found no x, y and z of acceleration among its columns ({named[:200]}): give {EXAMPLE}"
        )
    channels = []
    by_file = file_name(table.file.name)
    complete = {"accel", "gyro"} <= {triple.name.kind for triple in triples}
    for where in _sensors(whole, triples[0]):
        view = replace(whole, where=where) if where else whole
        by_rows = [file_name(text) for _, text in where]
        teller = next((name for name in (*by_rows, by_file) if name.kind), Name())
        picked = [name.rest if name.kind else text for name, (_, text) in zip(by_rows, where, strict=True)]
        source = (table.file.name if complete or not by_file.kind else by_file.rest, *picked)
        for triple in triples:
            name = triple.name
            if name.kind == "bare":
                other = any(word in " ".join(source[-1:]).lower() for word in _NOT_MOTION)
                name = replace(name, kind=teller.kind or ("ignored" if other else "accel"))
            # Twin files may share one header, or one --columns, and then only their names tell them apart.
            twin = among_others and len(triples) == 1 and name.kind == "accel"
            if twin and teller.kind in ("gravity", "gyro"):
                name = replace(name, kind=teller.kind, unit=name.unit if teller.kind == "gravity" else None)
            if not complete and name.kind == teller.kind:
                name = replace(name, rank=name.rank + teller.rank)
            channels.append(Channel(view, name, triple.columns, source))
    return channels


def _triples(view: View) -> list[Channel]:
    groups: dict[Name, dict[str | None, int]] = defaultdict(dict)
    seen: Counter[Name] = Counter()
    for index, name in enumerate(view.names):
        if name.axis and name.kind != "ignored":
            # The same name again is a second sensor's, unless it is spelled otherwise, as gFx and ax are.
            spelled = replace(name, unit=view.title(index).lower())
            seen[spelled] += 1
            key = replace(
                name, axis=None, unit=None, rest=f"{name.rest} {seen[spelled]}".removesuffix(" 1").strip()
            )
            while name.axis in groups[key]:
                key = replace(key, axis=f"{key.axis}+")
            groups[key][name.axis] = index
    found = []
    for key, axes in groups.items():
        wanted = "xyzw" if key.kind in ("quaternion", "dq") else "xyz"
        if set(wanted) <= set(axes):
            channel = Channel(
                view, replace(key, unit=view.names[axes["x"]].unit), tuple(axes[a] for a in wanted)
            )
            if len({view.names[column].unit for column in channel.columns} - {None}) > 1:
                raise IngestError(f"the axes {channel.describe()} differ in unit: give all three in one")
            found.append(channel)
        elif key.kind in ("accel", "gyro") and len(axes) == 2:
            titles = " and ".join(map(view.title, axes.values()))
            raise IngestError(f"found {titles} but no third axis: add that column, or give {EXAMPLE}")
    return sorted(found, key=lambda channel: channel.name.kind not in ACCELERATIONS)


def _sensors(view: View, signal: Channel) -> list[tuple[tuple[int, str], ...]]:
    """For each sensor in the table, the texts that pick its rows."""
    columns = [index for index, name in enumerate(view.names) if name.kind == "sensor"] or _telling(
        view, signal
    )
    found: dict[tuple[str, ...], int] = Counter()
    for batch in view.batches((), columns) if columns else ():
        texts, codes = zip(*(categories(batch[column]) for column in columns), strict=True)
        combined = np.ravel_multi_index(codes, [max(len(part), 1) for part in texts])
        _, firsts, counts = np.unique(combined, return_index=True, return_counts=True)
        for row, count in sorted(zip(firsts.tolist(), counts.tolist(), strict=True)):
            found[tuple(part[code[row]] for part, code in zip(texts, codes, strict=True))] += count
        if len(found) > MAX_SENSORS:
            raise IngestError(
                f"{view.title(columns[0])} names over {MAX_SENSORS} sensors: split it, or give {EXAMPLE}"
            )
    # A name that stands on a row or two is a repeated header or a damaged line.
    sensors = [texts for texts, count in found.items() if count > 2 and any(texts)]
    varying = [place for place in range(len(columns)) if len({texts[place] for texts in sensors}) > 1]
    return [tuple((columns[place], texts[place]) for place in varying) for texts in sensors] or [()]


def _telling(view: View, signal: Channel) -> list[int]:
    """A column of any name whose few values part a jumpy signal into smooth ones."""
    unnamed = [index for index, name in enumerate(view.names) if name.kind is None]
    values = signal.first_values() if unnamed else np.empty(0)
    for index in unnamed:
        texts, codes = categories(view.head[index])
        if 1 < len(texts) <= 16 and (np.diff(codes) != 0).mean() > 0.05:
            order = np.argsort(codes, kind="stable")
            if _roughness(values[order], 1) < 0.6 * _roughness(values, 1):
                return [index]
    return []


def alternates(values: Floats) -> bool:
    """Whether rows are far from the next yet close to the second or third next: sensors taking turns."""
    if len(values) < 40 or not np.isfinite(values).all(axis=1).mean() > 0.9:
        return False
    size = float(np.nanmean(np.linalg.norm(values, axis=1)))
    return _roughness(values, 1) > max(0.15 * size, 2 * min(_roughness(values, lag) for lag in (2, 3)))


def _roughness(values: Floats, lag: int) -> float:
    steps = np.linalg.norm(values[lag:] - values[:-lag], axis=1)
    return float(steps[np.isfinite(steps)].sum() / max(len(steps), 1))
