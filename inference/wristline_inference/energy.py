"""The energy level and an estimate of MET, from activity, cadence and how hard the wrist moves.

docs/energy.md gives the source of each number.
"""

import numpy as np
from numpy.typing import NDArray

from wristline_inference.activities import ACTIVITIES, FIXED_LEVELS, STEPPING
from wristline_inference.model import G

_SEDENTARY_MG = 45
_ACCEL_AXES = np.array([1, 1, 1, 0, 0, 0], np.float32)

# Each curve is straight between its points and flat beyond them.
_MET_BY_CADENCE = {
    "walk": {60: 2.0, 80: 2.3, 100: 3.0, 110: 3.8, 120: 4.8, 130: 6.0, 140: 7.0},
    "run": {130: 6.0, 150: 7.5, 160: 8.5, 170: 9.3, 180: 11.0, 190: 12.0},
    "upstairs": {60: 4.5, 95: 6.8, 130: 9.3},
    "downstairs": {100: 3.5},
}
_MET_BY_MG = {
    "sit": {5: 1.0, 20: 1.3, _SEDENTARY_MG: 1.5},
    "stand": {5: 1.3, 20: 1.5, _SEDENTARY_MG: 1.8},
    "other": {5: 1.3, _SEDENTARY_MG: 1.8, 100: 3.0, 430: 6.0},
    "not_worn": {0: 0.0},
}

# A user's own classes follow ACTIVITIES, and share one more row that is like `other`.
_ROWS = (*ACTIVITIES, "other")
_INPUTS = np.arange(512)
_CURVES = [{**_MET_BY_CADENCE, **_MET_BY_MG}[name] for name in _ROWS]
_MET = np.array([np.interp(_INPUTS, list(curve), list(curve.values())) for curve in _CURVES], np.float32)
_LEVEL = np.array(
    [
        1 + (_INPUTS >= _SEDENTARY_MG)
        if name == "other"
        else np.full_like(_INPUTS, FIXED_LEVELS.get(name, 0))
        for name in _ROWS
    ],
    np.uint8,
)
_STEPS = np.array([name in STEPPING for name in _ROWS])


def energy(
    samples: NDArray[np.float32], activity: NDArray[np.intp], cadence: NDArray[np.float32]
) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """The level and MET of each window. Both are 0 when the sensor is not worn."""
    rows = np.minimum(activity, len(ACTIVITIES))
    inputs = np.where(_STEPS[rows], cadence, intensity_mg(samples))
    columns = np.minimum(inputs, _INPUTS[-1]).astype(np.intp)
    return _LEVEL[rows, columns], _MET[rows, columns]


def intensity_mg(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    """ENMO: how far the magnitude of acceleration rises above 1 g, on average.

    A cheap sensor reads gravity up to 60 mg off, which would make a motionless wrist look active. So the
    result is held between one and two times the rise above the window's own mean, which that hardly moves.
    """
    magnitude = magnitude_of(samples)
    levels = np.full((len(samples), 2, 1), G, np.float32)
    levels[:, 0] = magnitude.mean(axis=1, keepdims=True)
    swing, enmo = np.maximum(magnitude[:, None] - levels, 0).mean(axis=2).T
    intensity: NDArray[np.float32] = np.minimum(np.maximum(enmo, swing), 2 * swing) * (1000 / G)
    return intensity


def magnitude_of(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    """(n, 50): the length of the acceleration, which no mounting changes."""
    magnitude: NDArray[np.float32] = np.sqrt(np.square(samples) @ _ACCEL_AXES)
    return magnitude
