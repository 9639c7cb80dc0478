"""One wrist's recording, read in chunks of SI samples."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from wristline_ingest.errors import IngestError
from wristline_ingest.recordings.layout import motion
from wristline_ingest.recordings.layout.channels import Channel
from wristline_ingest.recordings.layout.choice import choose
from wristline_ingest.recordings.layout.formats import PLAIN, format_of
from wristline_ingest.recordings.layout.view import View
from wristline_ingest.recordings.options import ReadOptions
from wristline_ingest.recordings.rows import Follower, joined, rows_of
from wristline_ingest.recordings.track import Track
from wristline_ingest.recordings.writer import written_by_us
from wristline_ingest.samples import MAX_RATE_HZ, MIN_RATE_HZ, G, Samples, Values
from wristline_ingest.units import UnitFinder
from wristline_ingest.units.accel import loses_gravity
from wristline_ingest.windows import GAP_S

# Beyond the range of any wrist sensor: 200 g and 5,700 deg/s.
_LIMITS = np.array([200 * G] * 3 + [100.0] * 3, np.float32)
_WARNINGS = {
    "unreadable": "rows left out as damaged or incomplete: {:,}",
    "repeated": "rows left out as written twice: {:,}",
    "restarts": "restarts of the clock: {:,}. What follows each is placed 1 s after what came before",
    "without_gyro": "samples that the gyroscope does not cover, read without it: {:,}",
}


class Recording:
    """It opens even with a `problem`, so that it can be described; `open_recording` refuses those."""

    def __init__(self, path: str | Path, options: ReadOptions) -> None:
        self.path = Path(path)
        self._options = options
        self._counts: Counter[str] = Counter()
        self._origin: float | None = None
        with self._naming_path():
            self.choice = choose(self.path, options)
            self.accel = motion.acceleration(self.choice.channels, self.choice.files)
            self.gyro = None if options.gyro_unit == "none" else motion.rotation(self.choice.channels)
            by_view: dict[View, list[Channel]] = {}
            for channel in (*self.accel.channels, *(self.gyro.channels if self.gyro else ())):
                by_view.setdefault(channel.view, []).append(channel)
            first, *others = by_view.values()
            self.track = Track(first, options)
            self.tracks = [self.track, *(Track(channels, options, self.track) for channels in others)]
            self.format = format_of(self.track.view.table)
            self.own = self.format is PLAIN and written_by_us(self.track.view.table.metadata)
            rest = self._unconverted()
            head = next(rest, None)
            if head is None:
                raise IngestError("it has no rows with a time and an acceleration other than zero")
            self._opened: Iterator[Samples] | None = chain([head], rest)
            self._found = self._find_units(head)
        self.units = self._found
        """The units in force. The gyroscope's may still change as a long file is read."""
        times = (track.time.problem for track in self.tracks)
        self.problem = (
            self.choice.problem
            or next(filter(None, times), None)
            or _rate_problem(head)
            or self._unit_problem(head)
        )
        """Why it cannot be classified as it is."""

    @property
    def start_unix(self) -> float | None:
        to_unix = self.track.time.to_unix
        return None if to_unix is None or self._origin is None else round(self._origin + to_unix, 6)

    @property
    def progress(self) -> float:
        return self.track.view.table.file.progress

    @property
    def stated_units(self) -> tuple[str | None, str | None]:
        """The units of acceleration and rotation that the header or the format claims."""
        gyro_unit = (self.gyro.unit or self.format.gyro_unit) if self.gyro else None
        return self.accel.unit or self.format.accel_unit, gyro_unit

    @property
    def counts(self) -> Counter[str]:
        """What was repaired or left out so far."""
        return self.track.counts + self._counts + Counter(unreadable=self.track.view.table.torn_lines)

    @property
    def warnings(self) -> list[str]:
        """What was lost or is in doubt. The list is complete after the last chunk."""
        counts = self.counts
        found = self.choice.warnings + [
            text.format(counts[key]) for key, text in _WARNINGS.items() if counts[key]
        ]
        found += [
            f"{file.name} is cut off, and was read up to the cut"
            for file in self.choice.files
            if file.cut_off
        ]
        if self.gyro and self._counts["turning"] and self.units.accel_unit and not self.units.gyro_unit:
            unknown = (
                "the gyroscope is left out: the wrist turns too little to show its unit. Give --gyro-unit"
            )
            found.append(self.units.problem or unknown)
        return found

    def chunks(self) -> Iterator[Samples]:
        """SI samples, with times in seconds from the first. Each call starts again."""
        found = self._found
        self.units = units = UnitFinder(
            found.accel_unit or self.stated_units[0] or "m/s2",
            found.gyro_unit if found.gyro_basis in ("given", "turns") else "none" if found.problem else None,
            expect_gyro=found.gyro_unit,
        )
        source, self._opened = self._opened or self._unconverted(), None
        with self._naming_path():
            for rows in source:
                samples = replace(rows, values=units.convert(rows.times, rows.values).values)
                self.units = units if units.gyro_basis in ("size", "turns") or units.problem else found
                if np.abs(samples.values).max() > _LIMITS.min():
                    sane = (np.abs(samples.values) <= _LIMITS).all(axis=1)
                    self._counts["unreadable"] += int((~sane).sum())
                    if sane.mean() < 0.8 and not self.problem:
                        raise IngestError(
                            "its values are beyond any wrist's: check --accel-unit and --gyro-unit"
                        )
                    samples = rows_of(samples, sane)
                if len(samples):
                    yield samples

    def read(self) -> Samples:
        return joined(list(self.chunks()))

    def _unconverted(self) -> Iterator[Samples]:
        """Acceleration and rotation in the file's units."""
        self._counts.clear()
        followers = [Follower(track.chunks(), len(track.columns)) for track in self.tracks[1:]]
        for rows in self.track.chunks():
            if not len(rows):
                continue
            parts: dict[Channel, Values] = {}
            for track, values in zip(
                self.tracks, [rows.values, *(f.at(rows.times) for f in followers)], strict=True
            ):
                borders = np.cumsum([len(channel.columns) for channel in track.channels])[:-1]
                parts.update(zip(track.channels, np.split(values, borders, axis=1), strict=True))
            motions = np.zeros((len(rows), 6), np.float32)
            for recipe, axes in ((self.accel, motions[:, :3]), (self.gyro, motions[:, 3:])):
                if recipe:
                    axes[:] = recipe.combine(*(parts[channel] for channel in recipe.channels))
                    if recipe.per_sample:
                        axes /= self.track.first_step_s
            rows = self._complete(replace(rows, values=motions))
            if len(rows):
                self._origin = float(rows.times[0]) if self._origin is None else self._origin
                # Unix time in a float is only good to a fraction of a microsecond.
                yield replace(rows, times=(rows.times - self._origin).round(6))

    def _complete(self, rows: Samples) -> Samples:
        """Missing rotation becomes 0. Rows without acceleration go, as do a starting sensor's zeros."""
        ax, ay, az, gx, _, _ = rows.values.T
        uncovered = np.isnan(gx)
        rows.values[uncovered, 3:] = 0
        self._counts["without_gyro"] += int(uncovered.sum())
        self._counts["turning"] += int(np.count_nonzero(gx))
        size = np.abs(ax) + np.abs(ay) + np.abs(az)
        self._counts["unreadable"] += int(np.isnan(size).sum())
        return rows if (size > 0).all() else rows_of(rows, size > 0)

    def _find_units(self, head: Samples) -> UnitFinder:
        """A file, unlike a stream, can be looked at before its first sample is handed on."""
        accel_unit, gyro_unit = self._options.accel_unit, self._options.gyro_unit if self.gyro else "none"
        if self.own:
            return UnitFinder(accel_unit or "m/s2", gyro_unit or "rad/s")
        accel, gyro = (None, None) if self.format is PLAIN else self.stated_units
        finder = UnitFinder(accel_unit, gyro_unit, self.format is PLAIN, expect_accel=accel, expect_gyro=gyro)
        finder.convert(head.times, head.values)
        finder.finish()
        return finder

    def _unit_problem(self, head: Samples) -> str | None:
        if self._options.accel_unit:
            return None
        channel, *others = self.accel.channels
        if not others and motion.removed_by_name(channel):
            return (
                f"gravity has been removed from {channel.describe()}, and nothing else here can put it back: "
                "export total acceleration, or gravity as well"
            )
        if self._found.accel_unit is None:
            return self._found.problem or "it is too short or too rough to show its unit: give --accel-unit"
        if not self.own and loses_gravity(head, self._found.accel_unit):
            return (
                f"gravity shows in {self._found.accel_unit} in part of it only: record total acceleration if "
                "gravity was removed, or split the file if its unit changes"
            )
        return None

    @contextmanager
    def _naming_path(self) -> Iterator[None]:
        try:
            yield
        except IngestError as error:
            raise IngestError(f"{self.name}: {error}") from None

    @property
    def name(self) -> str:
        return "standard input" if str(self.path) == "-" else str(self.path)


def open_recording(path: str | Path, options: ReadOptions | None = None) -> Recording:
    """`path` is a file, one of a pair of files, a folder, a zip, or `-` for standard input."""
    recording = Recording(path, options or ReadOptions())
    if recording.problem:
        raise IngestError(f"{recording.name}: {recording.problem}")
    return recording


def _rate_problem(head: Samples) -> str | None:
    steps = np.diff(head.times)
    if not len(steps):
        return None
    # A watch may slow down while it lies still, so the question is whether any stretch is fast enough.
    lag = min(len(steps), 32)
    fastest = lag / max(float((head.times[lag:] - head.times[:-lag]).min()), 1e-9)
    usual = steps[steps <= GAP_S]
    rate = 1 / max(float(usual.mean() if len(usual) > len(steps) / 10 else np.median(steps)), 1e-9)
    if max(rate, fastest) < MIN_RATE_HZ * 0.99 or rate > MAX_RATE_HZ * 1.01:
        return (
            f"its clock gives {rate:.3g} samples a second, and {MIN_RATE_HZ:g} to {MAX_RATE_HZ:g} are "
            "needed: record at 25 Hz or more, or give --rate or --time-unit if the clock is wrong"
        )
    return None
