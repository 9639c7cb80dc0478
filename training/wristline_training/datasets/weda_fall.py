"""WEDA-FALL: short trials on a Fitbit Sense at about 50 Hz, stamped in bursts."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from wristline_training.datasets.stillness import without_standing
from wristline_training.datasets.takes import (
    NOT_STEPPING,
    SourceFile,
    Table,
    Take,
    evenly_spaced,
    labelled,
    paired,
    read_numbers,
    skip,
)

ACTIVITIES = {
    1: ("walk", "walk"),
    2: ("run", "run"),
    3: ("stairs", "stairs"),
    4: ("chair", NOT_STEPPING),
    5: ("collapsing", NOT_STEPPING),
    6: ("shoes", NOT_STEPPING),
    7: ("stumbling", "stand|walk|other"),
    8: ("jumping", "stand|other"),
    9: ("hitting_table", NOT_STEPPING),
    10: ("clapping", NOT_STEPPING),
    11: ("door", "stand|walk|other"),
}
MAX_STRAY_S = 0.5


def read(files: list[SourceFile]) -> Iterator[Take]:
    for file in files:
        accel, gyro = (_sensor(file.path, sensor) for sensor in ("accel", "gyro"))
        if accel is None or gyro is None:
            skip(f"{file.path.parent.name}/{file.path.name}", "its clock has a hole or runs backwards")
            continue
        name, label = ACTIVITIES[int(file.fields["activity"])]
        yield Take(name, without_standing(labelled(*paired(*accel, *gyro), label)))


def _sensor(accel_path: Path, sensor: str) -> tuple[Table, Table] | None:
    path = accel_path.with_name(accel_path.name.replace("accel", sensor))
    table = read_numbers(path, [f"{sensor}_{column}_list" for column in ("time", "x", "y", "z")])
    times = evenly_spaced(table[:, 0])
    return (times, table[:, 1:]) if np.abs(times - table[:, 0]).max() <= MAX_STRAY_S else None
