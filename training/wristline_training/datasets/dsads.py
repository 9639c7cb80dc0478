"""Daily and Sports Activities: both arms at 25 Hz, in files of 5 s that may end in filler."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from wristline_training.datasets.takes import (
    NOT_STEPPING,
    SEATED_WORK,
    STANDING_WORK,
    SourceFile,
    Table,
    Take,
    damaged,
    labelled,
    numbered,
    read_numbers,
    skip,
)

RATE_HZ = 25
ROWS = 125
SPLICE_GAP_S = 5.0
# The published sides may be swapped, so the arms are only numbered.
ARMS = {"arm1": slice(9, 15), "arm2": slice(18, 24)}

ACTIVITIES = {
    1: ("sit", "sit"),
    2: ("stand", "stand"),
    3: ("lying_back", NOT_STEPPING),
    4: ("lying_side", NOT_STEPPING),
    5: ("upstairs", "upstairs"),
    6: ("downstairs", "downstairs"),
    7: ("lift", STANDING_WORK),
    8: ("moving_in_lift", "stand|walk|other"),
    9: ("walk", "walk"),
    10: ("walk_treadmill", "walk"),
    11: ("walk_incline", "walk"),
    12: ("run", "run"),
    13: ("stepper", "upstairs|other"),
    14: ("cross_trainer", "other"),
    15: ("cycling_reclined", SEATED_WORK),
    16: ("cycling", "other"),
    17: ("rowing", "other"),
    18: ("jumping", "other"),
    19: ("basketball", "walk|run|other"),
}
STAIRS = (5, 6)

# The leading rows of each file that are real, by activity and subject. The rest is filler.
REAL_ROWS = {
    **{(stairs, f"p{person}"): 100 for stairs in STAIRS for person in (1, 2, 4, 6, 7, 8)},
    **dict.fromkeys([(2, "p6"), (13, "p3"), (18, "p6")], 100),
    **dict.fromkeys([(5, "p3"), (6, "p3"), (18, "p3"), (7, "p8"), (8, "p8")], 75),
}
FILES_PER_FLIGHT = {"p3": 12, "p5": 6, "p6": 12}  # 10 for the others
COPIES = {(17, "p8"), (18, "p8")}


def read(files: list[SourceFile]) -> Iterator[Take]:
    subject = files[0].fields["subject"]
    for activity, group in groupby(files, lambda file: int(file.fields["activity"])):
        name, label = ACTIVITIES[activity]
        if (activity, subject) in COPIES:
            skip(f"{name} of {subject}", "it is a copy of p4's")
            continue
        trial = list(group)
        rows = REAL_ROWS.get((activity, subject), ROWS)
        segments = np.stack([_segment(file)[:rows] for file in trial])
        numbers = np.array([int(file.fields["segment"]) - 1 for file in trial])
        spliced = _jumps(np.dstack([segments[..., arm] for arm in ARMS.values()])) | (np.diff(numbers) != 1)
        if activity in STAIRS:
            spliced |= numbers[1:] % FILES_PER_FLIGHT.get(subject, 10) == 0
        gaps = np.repeat(np.cumsum([False, *spliced]) * SPLICE_GAP_S, rows)
        times = np.arange(len(gaps)) / RATE_HZ + gaps
        for sensor, arm in ARMS.items():
            yield Take(name, labelled(times, segments[..., arm].reshape(-1, 6), label), sensor)


def _segment(file: SourceFile) -> Table:
    table = read_numbers(file.path, numbered(24))
    if len(table) != ROWS:
        raise damaged(file.path, f"it has {len(table)} rows, not {ROWS}")
    return table


def _jumps(segments: Table) -> NDArray[np.bool_]:
    """Marks the joins at which the signal jumps further than in 99% of the steps inside the files."""
    steps = np.diff(segments, axis=1)
    scale = steps.std(axis=(0, 1)) + 1e-9
    inside = np.abs(steps / scale).mean(axis=2)
    across = np.abs((segments[1:, 0] - segments[:-1, -1]) / scale).mean(axis=1)
    jumps: NDArray[np.bool_] = across > np.percentile(inside, 99)
    return jumps
