"""SELFBACK: an accelerometer at 100 Hz, a file for each person and activity."""

from collections.abc import Iterator

import numpy as np

from wristline_ingest.samples import G
from wristline_training.datasets.takes import NOT_STEPPING, SourceFile, Take, labelled, read_columns, skip

ACTIVITIES = {
    "standing": ("stand", "stand"),
    "sitting": ("sit", "sit"),
    "lying": ("lying", NOT_STEPPING),
    "walk_slow": ("walk_slow", "walk"),
    "walk_mod": ("walk", "walk"),
    "walk_fast": ("walk_fast", "walk"),
    "jogging": ("run", "run"),
    "upstairs": ("upstairs", "upstairs"),
    "downstairs": ("downstairs", "downstairs"),
}
COLUMNS = {"time": "timestamp[ms]", "x": "float64", "y": "float64", "z": "float64"}
RUNNING_DEVIATION_G = 0.6


def read(files: list[SourceFile]) -> Iterator[Take]:
    for file in files:
        activity = file.fields["activity"]
        if activity not in ACTIVITIES:
            continue
        if (activity, file.fields["subject"]) == ("downstairs", "035"):
            skip("downstairs of 035", "it is a fragment without steps")
            continue
        stamps, *axes = read_columns(file.path, COLUMNS)
        accel_g = np.column_stack(axes)
        name, label = ACTIVITIES[activity]
        if activity == "walk_fast" and np.linalg.norm(accel_g, axis=1).std() > RUNNING_DEVIATION_G:
            label = "walk|run"
        yield Take(name, labelled((stamps - stamps[0]) / np.timedelta64(1, "s"), accel_g * G, label))
