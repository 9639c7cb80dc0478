"""WISDM 2019: a watch at 20 to 100 Hz, each sensor in a file of its own."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from wristline_training.datasets.takes import (
    SEATED_WORK,
    SourceFile,
    Table,
    Take,
    labelled,
    paired,
    read_columns,
    skip,
)

ACTIVITIES = {
    "A": ("walk", "walk"),
    "B": ("run", "run"),
    "C": ("stairs", "stairs"),
    "D": ("sit", "sit"),
    "E": ("stand", "stand"),
    "F": ("typing", SEATED_WORK),
    "G": ("teeth", "other"),
    "H": ("soup", SEATED_WORK),
    "I": ("chips", SEATED_WORK),
    "J": ("pasta", SEATED_WORK),
    "K": ("drinking", SEATED_WORK),
    "L": ("sandwich", SEATED_WORK),
    "M": ("kicking", "stand|walk|other"),
    "O": ("catch", "other"),
    "P": ("dribbling", "other"),
    "Q": ("writing", SEATED_WORK),
    "R": ("clapping", "other"),
    "S": ("folding", "other"),
}
COLUMNS = {"f1": "string", "f2": "int64", "f3": "float64", "f4": "float64", "f5": "float64"}


def read(files: list[SourceFile]) -> Iterator[Take]:
    for file in files:
        gyro_path = file.path.parents[1] / "gyro" / file.path.name.replace("accel", "gyro")
        accel, gyro = _by_activity(file.path), _by_activity(gyro_path)
        for code, (name, label) in ACTIVITIES.items():
            if code not in accel or code not in gyro:
                continue
            times, values = paired(*accel[code], *gyro[code])
            if len(times):
                yield Take(name, labelled(times, values, label))
            else:
                skip(f"{name} of {file.fields['subject']}", "its two sensors never ran at the same time")


def _by_activity(path: Path) -> dict[str, tuple[Table, Table]]:
    codes, nanoseconds, *axes = read_columns(path, COLUMNS, text=path.read_bytes().replace(b";", b""))
    codes, values = codes.astype("U1"), np.column_stack(axes)
    return {code: (nanoseconds[codes == code] / 1e9, values[codes == code]) for code in np.unique(codes)}
