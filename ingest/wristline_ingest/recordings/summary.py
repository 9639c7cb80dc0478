"""What was understood of a recording, and why."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from wristline_ingest.recordings.options import ReadOptions
from wristline_ingest.recordings.recording import Recording
from wristline_ingest.windows import GAP_S

_LISTED_GAPS = 100
# Gravity's median is found in flat memory from the counts of these bins, each 0.02% wide.
_LOWEST, _BINS_PER_E, _BINS = 1e-3, 5000, 80_000
_GYRO_REASONS = {
    "given": "as given",
    "expected": "as the file states; the signal does not contradict it",
    "size": "by its size beside the acceleration's",
    "turns": "since that explains how gravity turns",
}
_REPAIRS = {
    "wraps": "Wraps of the clock undone: {:,}.",
    "reordered": "Steps back in time mended by sorting: {:,}.",
    "respaced": "The stamps jitter, repeat or come in bursts, so {:,} samples were spaced evenly.",
}


@dataclass(frozen=True, slots=True)
class Gap:
    offset_s: float
    duration_s: float


@dataclass(frozen=True, slots=True)
class Summary:
    format: str
    files: list[str]
    sensor: str | None
    sensors: list[str]
    samples: int
    rate_hz: float | None
    duration_s: float | None
    start: str | None
    has_gyro: bool
    median_accel: float
    accel_unit: str | None
    gyro_unit: str | None
    gap_count: int
    gap_s: float | None
    gaps: list[Gap]
    labels: dict[str, int]
    """The samples that carry each label."""
    notes: list[str]
    warnings: list[str]
    problem: str | None


def summarise(path: str | Path, options: ReadOptions) -> Summary:
    recording = Recording(path, options)
    count = gap_count = 0
    last = gap_s = 0.0
    gaps: list[Gap] = []
    labels: dict[str, int] = {}
    sizes = np.zeros(_BINS, np.int64)
    for samples in recording.chunks():
        steps = np.diff(samples.times, prepend=last)
        long = np.flatnonzero(steps > GAP_S)
        listed = long[: _LISTED_GAPS - len(gaps)]
        gaps += [Gap(round(float(samples.times[i] - steps[i]), 3), round(float(steps[i]), 3)) for i in listed]
        gap_count, gap_s = gap_count + len(long), gap_s + float(steps[long].sum())
        count, last = count + len(samples), float(samples.times[-1])
        accel = samples.values[:, :3]
        size = np.sqrt(np.einsum("ij,ij->i", accel, accel)).clip(min=_LOWEST)
        sizes += np.bincount((np.log(size / _LOWEST) * _BINS_PER_E).astype(np.intp), minlength=_BINS)
        if samples.labels is not None:
            starts = np.flatnonzero(np.append(True, samples.labels[1:] != samples.labels[:-1]))
            for label, length in zip(
                samples.labels[starts], np.diff(starts, append=len(samples)), strict=True
            ):
                labels[label] = labels.get(label, 0) + int(length)
    timed = (
        all(track.time.clock and not track.time.clock.problem for track in recording.tracks)
        or options.rate_hz
    )
    # A logger slower than the gap limit has nothing but gaps.
    moving = (count - 1 - gap_count, last - gap_s) if gap_count < count / 2 else (count - 1, last)
    start, has_gyro = recording.start_unix, recording.counts["turning"] > 0
    return Summary(
        format=recording.format.name,
        files=list(dict.fromkeys(track.view.table.file.name for track in recording.tracks)),
        sensor=recording.choice.sensor,
        sensors=recording.choice.sensors,
        samples=count,
        rate_hz=round(moving[0] / moving[1], 2) if timed and moving[1] > 0 else None,
        duration_s=round(last, 3) if timed else None,
        start=None if start is None else _rfc3339(start),
        has_gyro=has_gyro,
        median_accel=round(
            _LOWEST * float(np.exp((np.searchsorted(sizes.cumsum(), count / 2) + 0.5) / _BINS_PER_E)), 3
        ),
        accel_unit=recording.units.accel_unit or recording.stated_units[0],
        gyro_unit=recording.units.gyro_unit if has_gyro else None,
        gap_count=gap_count,
        gap_s=round(gap_s, 3) if timed else None,
        gaps=gaps if timed else [],
        labels={label: length for label, length in labels.items() if label},
        notes=_notes(recording, options, has_gyro),
        warnings=recording.warnings,
        problem=recording.problem,
    )


def _rfc3339(unix: float) -> str:
    return (
        datetime.fromtimestamp(round(unix, 3), UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    )


def _notes(recording: Recording, options: ReadOptions, has_gyro: bool) -> list[str]:
    track, units, stated = recording.track, recording.units, recording.stated_units
    notes: list[str | None] = [*recording.choice.notes]
    if clock := track.time.clock:
        notes.append(f"Time: {track.clock_title}, {'as text' if clock.stamps else f'in {clock.unit}'}.")
    elif track.view.table.bursts:
        notes.append("Blank lines part it into bursts; 1 s stands for the unknown time between them.")
    notes += [
        track.time.note,
        *(text.format(recording.counts[key]) for key, text in _REPAIRS.items() if recording.counts[key]),
    ]
    notes += [
        f"Acceleration: {' with '.join(c.describe() for c in recording.accel.channels)}.",
        recording.accel.note,
    ]
    if units.accel_unit:
        reason = "as given" if options.accel_unit else "by the size of gravity"
        reason = "as wristline wrote it" if recording.own and not options.accel_unit else reason
        notes.append(f"It is in {units.accel_unit}, {reason}{_against(stated[0], units.accel_unit)}.")
    if recording.gyro and has_gyro:
        notes.append(f"Rotation: {recording.gyro.channels[0].describe()}.")
        if units.gyro_unit and units.gyro_basis:
            reason = (
                _GYRO_REASONS[units.gyro_basis]
                if options.gyro_unit or units.gyro_basis != "given"
                else "as stated"
            )
            notes.append(f"It is in {units.gyro_unit}, {reason}{_against(stated[1], units.gyro_unit)}.")
    else:
        notes.append("No rotation was found, so activities come from acceleration alone.")
    used = {*track.columns, track.label, *(clock.columns if clock else ()), *dict(track.view.where)}
    unused = [
        track.view.title(i)
        for i, title in enumerate(track.view.table.header or [])
        if title and i not in used
    ]
    notes.append(f"Not used: {', '.join(unused[:12])}{', …' * (len(unused) > 12)}." if unused else None)
    return [note for note in notes if note]


def _against(stated: str | None, found: str) -> str:
    return f", although the file implies {stated}" if stated and stated != found.removeprefix("-") else ""
