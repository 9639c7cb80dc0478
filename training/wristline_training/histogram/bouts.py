"""Labelled recordings as bouts of the gateway's 25 Hz signal."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from wristline_inference.history import Rows
from wristline_inference.model import Floats
from wristline_inference.mounting import unit
from wristline_ingest.windows import resampled_runs
from wristline_training.corpus import Entry, Progress
from wristline_training.datasets.description import DESCRIPTION_FILE
from wristline_training.errors import TrainingError
from wristline_training.histogram.draws import Bout
from wristline_training.labels import ARM_DOWN, alternatives, tidy_label

_SENSOR_OR_NUMBER = re.compile(r"^.*--|-\d+$")


def load_bouts(entries: Sequence[Entry], progress: Progress = lambda _: None) -> list[Bout]:
    """A bout's label is its activity: the file's name in an imported set, and else the label column."""
    bouts = []
    walking: dict[str, Rows] = defaultdict(lambda: np.zeros(3))
    for done, entry in enumerate(entries, 1):
        imported = (entry.path.parents[1] / DESCRIPTION_FILE).is_file()
        for label, values in _stretches(entry):
            if ARM_DOWN.issuperset(alternatives(label)):
                walking[entry.wrist] += values[:, :3].sum(axis=0)
            activity = tidy_label(_SENSOR_OR_NUMBER.sub("", entry.path.stem)) if imported else label
            bouts.append((entry.wrist, Bout(entry.person, activity, values)))
        progress(done / len(entries))
    return [replace(bout, hanging=unit(walking[wrist]).astype(np.float32)) for wrist, bout in bouts]


def _stretches(entry: Entry) -> Iterator[tuple[str, Floats]]:
    for run in resampled_runs(entry.read()):
        if run.labels is None:
            raise TrainingError(f"{entry.path} has no label column. Add one, or move the file elsewhere.")
        starts = (run.labels[1:] != run.labels[:-1]).nonzero()[0] + 1
        for typed, values in zip(run.labels[[0, *starts]], np.split(run.values, starts), strict=True):
            if label := tidy_label(typed):
                yield label, values


def person_digests(bouts: Sequence[Bout]) -> dict[str, str]:
    """A name for each person that says nothing of them, and survives a renaming of folders."""
    return {person: digest for digest, person in sorted((bout.digest, bout.person) for bout in bouts)}
