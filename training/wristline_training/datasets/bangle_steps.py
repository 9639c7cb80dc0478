"""Bangle.js logs at 12.5 Hz with a step total each. Who wore them is unknown, so each log is a subject."""

from collections.abc import Iterator

from wristline_ingest.samples import G
from wristline_training.datasets.stillness import without_standing
from wristline_training.datasets.takes import SEATED_WORK, SourceFile, Take, labelled, read_numbers

COUNTS_PER_G = 8192
LABELS = {"walk": "walk", "driving": SEATED_WORK, "desk": SEATED_WORK}


def read(files: list[SourceFile]) -> Iterator[Take]:
    for file in files:
        activity = file.fields["activity"]
        table = read_numbers(file.path, ["Time (ms)", "X", "Y", "Z"])
        samples = labelled(table[:, 0] / 1000, table[:, 1:] * (G / COUNTS_PER_G), LABELS[activity])
        yield Take(f"{activity}-{file.fields['steps']}-steps", without_standing(samples))
