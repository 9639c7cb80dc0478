"""Tells a sensor that lies somewhere from one on a wrist."""

import numpy as np
from numpy.typing import NDArray

from wristline_inference.history import History, Wrists


class WearDetector:
    def __init__(self) -> None:
        self._history = History(120, 3)

    def reset(self, wrist: int) -> None:
        self._history.reset(wrist)

    def not_worn(
        self, wrists: Wrists, seconds: NDArray[np.int64], samples: NDArray[np.float32]
    ) -> NDArray[np.bool_]:
        recent = self._history.extend(wrists, samples[:, :, :3].mean(axis=1, dtype=np.float64))
        still: NDArray[np.bool_] = np.ptp(recent, axis=1).max(axis=1) < 0.015
        return still
