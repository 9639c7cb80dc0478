"""Finds the recordings for which a person had strapped the sensor on the other way round."""

from dataclasses import replace

import numpy as np

from wristline_training.datasets.takes import Table, Take

ARM_DOWN = ("walk", "upstairs", "downstairs", "stairs", "stand")
SAME_COSINE = 0.5  # a raised forearm turns gravity by 90°, and only a turned sensor by over 120°


def with_turned_apart(takes: list[Take]) -> list[Take]:
    """Makes them a sensor of their own, so that one wrist never has two hanging directions."""
    directions = np.array([_hanging(take) for take in takes]).reshape(-1, 3)
    sensors = np.array([take.sensor for take in takes])
    cosines = directions @ directions.T * (sensors == sensors[:, None])
    agreeing = (cosines > SAME_COSINE).sum(axis=1)
    usual = [np.argmax(agreeing * (sensors == sensor)) for sensor in sensors]
    return [
        replace(take, sensor=f"{take.sensor}turned") if cosines[row, usual[row]] < -SAME_COSINE else take
        for row, take in enumerate(takes)
    ]


def _hanging(take: Take) -> Table:
    """Zeros for a recording in which the arm is not known to hang."""
    rows = np.isin(np.asarray(take.samples.labels), ARM_DOWN)
    total: Table = take.samples.values[rows, :3].sum(axis=0, dtype=np.float64)
    return total / (float(np.linalg.norm(total)) or 1.0)
