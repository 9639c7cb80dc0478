"""Learns how each sensor is strapped on: where gravity points while its wearer walks with the arm down."""

import math

import numpy as np
from numpy.typing import NDArray

from wristline_inference.errors import InferenceError
from wristline_inference.history import History, Rows, Wrists, with_room
from wristline_inference.model import TILTS, WINDOW, Floats

MEMORY = 32
"""Windows of walking that are averaged, and so all it takes to forget an earlier mounting."""
_ENOUGH = 2.9  # the length of the summed directions: three windows that agree
_AGREEMENT = 0.75  # below this the sensor is being put on differently, and no mounting is safer than either
_KNOTS = np.arange(TILTS)
_ONES = np.ones(MEMORY)
_WINDOW_ONES = np.ones(WINDOW, np.float32)


class Mounting:
    def __init__(self) -> None:
        self._seen = History(MEMORY, 4)  # a direction, and 1 to count it
        self._hanging = np.zeros((0, 3))

    def reset(self, wrist: int) -> None:
        self._seen.reset(wrist)
        self._hanging = with_room(self._hanging, wrist)
        self._hanging[wrist] = 0

    def saved(self, wrist: int) -> list[float] | None:
        hanging: list[float] = self._hanging[wrist].tolist()
        return hanging if any(hanging) else None

    def restore(self, wrist: int, hanging: list[float]) -> None:
        if len(hanging) != 3 or not 0.99 < math.hypot(*hanging) < 1.01:
            raise InferenceError(f"A mounting is a unit vector of three numbers, not {hanging}.")
        self._hanging[wrist] = hanging
        # At a quarter of the weight: the sensor may well have been taken off in the meantime.
        self._seen.rows[wrist, -MEMORY // 4 :] = (*hanging, 1)

    def follow(self, wrists: Wrists, gravity: Rows, hangs: NDArray[np.bool_]) -> Rows:
        """Learn from the windows in which the arm `hangs`. Returns each window's mounting, or zeros."""
        hanging: Rows = self._hanging[wrists]
        taught = hangs.nonzero()[0]
        if not len(taught):
            return hanging
        counted = np.ones((len(taught), 4))
        counted[:, :3] = gravity[taught]
        sums = _ONES @ self._seen.extend(wrists[taught], counted)
        length = np.linalg.norm(sums[:, :3], axis=1, keepdims=True)
        trusted = length >= np.maximum(_ENOUGH, _AGREEMENT * sums[:, 3:])
        hanging[taught] = sums[:, :3] * (trusted / np.maximum(length, _ENOUGH))
        # Every other window keeps the mounting of the last one before it that taught, if its wrist has one.
        source = np.arange(len(wrists))
        source[1:] *= hangs[1:] | (wrists[1:] != wrists[:-1])
        hanging = hanging[np.maximum.accumulate(source)]
        self._hanging[wrists] = hanging  # of repeated indices, the last is kept
        return hanging


def unit(vectors: Rows) -> Rows:
    scaled: Rows = vectors / np.sqrt(np.vecdot(vectors, vectors) + 1e-12)[..., None]
    return scaled


def gravity_of(samples: Floats) -> Rows:
    """(n, 3): the direction of each window's mean acceleration."""
    return unit((_WINDOW_ONES @ samples)[:, :3].astype(np.float64))


def tilt_weights(gravity: Rows, hanging: Rows) -> Rows:
    """(n, TILTS): interpolates the model's answers at the forearm's angle; zeros with no mounting."""
    knot = np.arccos(np.vecdot(gravity, hanging) * 0.999999) * ((TILTS - 1) / np.pi)
    weights: Rows = np.maximum(np.vecdot(hanging, hanging)[:, None] - np.abs(knot[:, None] - _KNOTS), 0)
    return weights
