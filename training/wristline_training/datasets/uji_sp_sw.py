"""UJI smartphone and smartwatch: timed up-and-go tests with a label on every sample."""

from collections.abc import Iterator

import numpy as np

from wristline_training.datasets.takes import Change, SourceFile, Take, labelled, read_columns

AXES = [f"{axis}_{sensor}" for sensor in ("acc", "gyro") for axis in "xyz"]
COLUMNS = {"timestamp": "int64", "label": "string", **dict.fromkeys(AXES, "float64")}
# Standing up, turning and sitting down stay unlabelled.
LABELS = {"SEATED": "sit", "WALKING": "walk"}


def read(files: list[SourceFile]) -> Iterator[Take]:
    for file in files:
        milliseconds, phases, *axes = read_columns(file.path, COLUMNS)
        times = (milliseconds - milliseconds.min()) / 1000
        labels = np.array([LABELS.get(phase, "") for phase in phases], object)
        changes = [
            Change(float(times[row]), labels[row], starts=True)
            for row in np.flatnonzero(phases[1:] != phases[:-1]) + 1
            # A turn is made of steps too, so the walk after it is no change.
            if labels[row] and phases[row - 1] != "TURNING"
        ]
        yield Take("up_and_go", labelled(times, np.column_stack(axes), labels), changes=tuple(changes))
