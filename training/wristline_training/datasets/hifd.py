"""HIFD: MATLAB files at about 50 Hz, with gravity removed and the orientation given apart."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from wristline_ingest.samples import G
from wristline_training.datasets.stillness import without_standing
from wristline_training.datasets.takes import (
    NOT_STEPPING,
    SEATED_WORK,
    SourceFile,
    Table,
    Take,
    damaged,
    evenly_spaced,
    labelled,
)
from wristline_training.errors import TrainingError

ACTIVITIES = {
    "walk": ("walk", "walk"),
    "stair": ("stairs", "stairs"),
    "bed": ("lying_down", NOT_STEPPING),
    "chair": ("chair", NOT_STEPPING),
    "clap": ("clapping", NOT_STEPPING),
    "cloth": ("dressing", NOT_STEPPING),
    "eat": ("eating", SEATED_WORK),
    "hair": ("hair", NOT_STEPPING),
    "shoe": ("shoes", NOT_STEPPING),
    "teeth": ("teeth", NOT_STEPPING),
    "wash": ("washing", NOT_STEPPING),
    "write": ("writing", SEATED_WORK),
    "zip": ("zip", NOT_STEPPING),
}
VARIABLES = ("ax", "ay", "az", "droll", "dpitch", "dyaw", "w", "x", "y", "z", "time")


def read(files: list[SourceFile]) -> Iterator[Take]:
    for file in files:
        if file.fields["activity"] not in ACTIVITIES:
            continue
        table = _load(file.path)
        w, x, y, z = table[:, 6:10].T
        # The quaternion does not use the sensors' axes, hence the sign of the first term.
        gravity = np.column_stack([-2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)])
        values = np.hstack([(table[:, :3] + gravity) * G, np.radians(table[:, 3:6])])
        time_of_day = np.unwrap(table[:, -3:] @ [3600, 60, 1], period=86400)
        name, label = ACTIVITIES[file.fields["activity"]]
        yield Take(name, without_standing(labelled(evenly_spaced(time_of_day), values, label)))


def _load(path: Path) -> Table:
    try:
        from scipy.io import loadmat
    except ImportError as error:
        raise TrainingError("hifd needs SciPy: `pip install '.[train]'` in the checkout.") from error
    try:
        variables = loadmat(path, variable_names=VARIABLES)
        return np.hstack([variables[name] for name in VARIABLES], dtype=np.float64)
    except Exception as error:  # SciPy raises whatever a damaged file happens to cause
        raise damaged(path, repr(error)) from error
