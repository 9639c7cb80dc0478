"""Steps a minute, from the rhythm of a window that the classifier takes for stepping."""

import numpy as np
from numpy.typing import NDArray

from wristline_inference.activities import ACTIVITIES

_RANGES = {"walk": (70, 145), "run": (130, 210), "upstairs": (70, 150), "downstairs": (70, 160)}
_CANDIDATES = np.arange(60, 221, 2, dtype=np.float32)
_PHASES = 2 * np.pi * np.outer(np.arange(50) / 25, _CANDIDATES / 60)
_WAVES = np.hstack([np.cos(_PHASES), np.sin(_PHASES)]).astype(np.float32)
_WAVES -= _WAVES.mean(axis=0)
_LOW, _HIGH = np.array([_RANGES.get(name, (0, 0)) for name in ACTIVITIES]).T[..., None]
_ALLOWED = (_CANDIDATES >= _LOW) & (_CANDIDATES <= _HIGH)


def cadence(samples: NDArray[np.float32], activity: NDArray[np.intp]) -> NDArray[np.float32]:
    allowed = _ALLOWED.take(activity, axis=0, mode="clip")
    power = np.square(np.linalg.norm(samples[:, None, :, :3], axis=3) @ _WAVES).reshape(len(samples), 2, -1)
    steps: NDArray[np.float32] = _CANDIDATES[(power.sum(axis=1) * allowed).argmax(axis=1)] * allowed.any(
        axis=1
    )
    return steps
