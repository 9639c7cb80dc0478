"""UMAFall: trials of 15 s from five sensors at 20 Hz, stamped on arrival by radio."""

import re
from collections.abc import Iterator

import numpy as np

from wristline_ingest.samples import G
from wristline_training.datasets.stillness import without_standing
from wristline_training.datasets.takes import (
    NOT_STEPPING,
    STANDING_WORK,
    SourceFile,
    Take,
    evenly_spaced,
    labelled,
    numbered,
    read_numbers,
    skip,
)

ACTIVITIES = {
    "Walking": ("walk", "walk"),
    "Jogging": ("run", "run"),
    "GoUpstairs": ("upstairs", "upstairs"),
    "GoDownstairs": ("downstairs", "downstairs"),
    # A trial holds one gesture, with standing around it.
    "Aplausing": ("clapping", NOT_STEPPING),
    "Bending": ("bending", STANDING_WORK),
    "HandsUp": ("hands_up", NOT_STEPPING),
    "Hopping": ("jumping", STANDING_WORK),
    "LyingDown_OnABed": ("lying_down", NOT_STEPPING),
    "MakingACall": ("phoning", NOT_STEPPING),
    "OpeningDoor": ("door", "stand|walk|other"),
    "Sitting_GettingUpOnAChair": ("chair", NOT_STEPPING),
}
ROW = re.compile(rb"^\d.*\n?", re.MULTILINE)
THOUSANDS_SEPARATORS = re.compile(rb"\d\.\d{3}\.\d")
WRIST, ACCELEROMETER, GYROSCOPE = 3, 0, 1
GYRO_SCALE = np.radians([-1, 1, -1])  # into the accelerometer's frame
MIN_ROWS = 40


def read(files: list[SourceFile]) -> Iterator[Take]:
    texts = [b"".join(ROW.findall(file.path.read_bytes())) for file in files]
    # Where some numbers show that they lost their decimal point, the rest cannot be trusted either.
    if any(THOUSANDS_SEPARATORS.search(text) for text in texts):
        skip(f"subject {files[0].fields['subject']}", "its numbers have lost their decimal points")
        return
    for file, text in zip(files, texts, strict=True):
        if file.fields["activity"] not in ACTIVITIES:
            continue
        rows = read_numbers(file.path, numbered(7), text=text, delimiter=";") if text else np.empty((0, 7))
        accel, gyro = (
            rows[(rows[:, 5] == kind) & (rows[:, 6] == WRIST)] for kind in (ACCELEROMETER, GYROSCOPE)
        )
        count = min(len(accel), len(gyro))
        if count < MIN_ROWS:
            skip(file.path.name, "the wrist sensor is missing")
            continue
        name, label = ACTIVITIES[file.fields["activity"]]
        values = np.hstack([accel[:count, 2:5] * G, gyro[:count, 2:5] * GYRO_SCALE])
        yield Take(name, without_standing(labelled(evenly_spaced(accel[:count, 0] / 1000), values, label)))
