"""FallAllD: overlapping clips of 20 s, cut from one long recording of each person, and joined again here."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from wristline_ingest.samples import G
from wristline_training.datasets.takes import (
    NOT_STEPPING,
    STANDING_WORK,
    Change,
    SourceFile,
    Table,
    Take,
    damaged,
    labelled,
    numbered,
    read_numbers,
)

RATE_HZ = 238
# Counts to SI. The chip's axes are left-handed, so z is negated.
SCALE = np.outer([0.000244 * G, np.radians(0.07)], [1, 1, -1]).ravel()

# The part of a clip that its label covers. A start or a stop falls at about 10 s.
WHOLE, STARTS, STOPS = slice(None), slice(11 * RATE_HZ, None), slice(9 * RATE_HZ)
CHANGE_S = 10.0
CLIPS = {
    **{
        code: (activity, activity, part)
        for activity, whole, start, stop in (
            ("walk", (20, 22), 19, 21),
            ("run", (24, 25), 43, 44),
            ("upstairs", (30, 35), 29, 31),
            ("downstairs", (33, 36), 32, 34),
        )
        for code, part in (*((code, WHOLE) for code in whole), (start, STARTS), (stop, STOPS))
    },
    **dict.fromkeys((37, 38, 39, 40), ("lift", STANDING_WORK, WHOLE)),
    **dict.fromkeys((41, 42), ("vehicle", NOT_STEPPING, WHOLE)),
}


@dataclass(frozen=True, slots=True, eq=False)
class Clip:
    activity: str
    label: str
    part: slice
    counts: Table


def read(files: list[SourceFile]) -> Iterator[Take]:
    clips = [_clip(file) for file in files if int(file.fields["activity"]) in CLIPS]
    for chain in _chains(clips):
        yield _joined(chain)


def _clip(file: SourceFile) -> Clip:
    gyro_path = file.path.with_name(file.path.name.replace("_A.dat", "_G.dat"))
    accel, gyro = (read_numbers(path, numbered(3)) for path in (file.path, gyro_path))
    if len(accel) != len(gyro):
        raise damaged(file.path, "its gyroscope file has another length")
    return Clip(*CLIPS[int(file.fields["activity"])], np.hstack([accel, gyro]))


def _chains(clips: list[Clip]) -> Iterator[dict[Clip, int]]:
    """Groups the clips that overlap, each with the row of its group at which it begins."""
    overlaps: dict[Clip, list[tuple[Clip, int]]] = {clip: [] for clip in clips}
    openings: dict[float, list[Clip]] = {}
    for clip in clips:
        openings.setdefault(clip.counts[0, 0], []).append(clip)
    for early in clips:
        for row in np.flatnonzero(np.isin(early.counts[:, 0], list(openings))).tolist():
            for late in openings[early.counts[row, 0]]:
                shared = min(len(early.counts) - row, len(late.counts))
                if np.array_equal(early.counts[row : row + shared], late.counts[:shared]):
                    overlaps[early].append((late, row))
                    overlaps[late].append((early, -row))
    while overlaps:
        pending = [(next(iter(overlaps)), 0)]
        chain = {}
        while pending:
            clip, start = pending.pop()
            if clip not in chain:
                chain[clip] = start
                pending += [(other, start + shift) for other, shift in overlaps.pop(clip)]
        first = min(chain.values())
        yield {clip: chain[clip] - first for clip in sorted(chain, key=chain.__getitem__)}


def _joined(chain: dict[Clip, int]) -> Take:
    length = max(start + len(clip.counts) for clip, start in chain.items())
    counts = np.empty((length, 6))
    labels = np.full(length, "", object)
    disputed = np.zeros(length, bool)
    changes = []
    for clip, start in chain.items():
        rows = np.arange(start, start + len(clip.counts))
        counts[rows] = clip.counts
        rows = rows[clip.part]
        disputed[rows] |= (labels[rows] != "") & (labels[rows] != clip.label)
        labels[rows] = clip.label
        if clip.part != WHOLE:
            changes.append(Change(start / RATE_HZ + CHANGE_S, clip.label, starts=clip.part == STARTS))
    labels[disputed] = ""
    name = "_".join(dict.fromkeys(clip.activity for clip in chain))
    return Take(name, labelled(np.arange(length) / RATE_HZ, counts * SCALE, labels), changes=tuple(changes))
