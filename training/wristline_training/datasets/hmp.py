"""HMP: three-axis acceleration at 32 Hz, coded as 0 to 63 for ±1.5 g."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from wristline_inference.histogram import CODE_M_S2
from wristline_training.datasets.takes import (
    NOT_STEPPING,
    SEATED_WORK,
    SourceFile,
    Table,
    Take,
    damaged,
    labelled,
    numbered,
    read_numbers,
)

RATE_HZ = 32
LABELS = {
    "walk": "walk",
    "climb_stairs": "upstairs",
    "descend_stairs": "downstairs",
    "eat_meat": SEATED_WORK,
    "eat_soup": SEATED_WORK,
}


def read(files: list[SourceFile]) -> Iterator[Take]:
    for file in files:
        activity, codes = file.fields["activity"].lower(), read_codes(file.path)
        times, label = np.arange(len(codes)) / RATE_HZ, LABELS.get(activity, NOT_STEPPING)
        yield Take(activity, labelled(times, (codes - 31.5) * CODE_M_S2, label))


def read_codes(path: Path) -> Table:
    codes = read_numbers(path, numbered(3), delimiter=" ")
    if not ((codes >= 0) & (codes <= 63)).all():
        raise damaged(path, "a value lies outside 0 to 63")
    return codes
