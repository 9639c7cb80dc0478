"""Plays a crop of a recording at another pace and bandwidth, as one matrix product."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from wristline_inference.model import RATE_HZ, WINDOW, Floats

CROP = 72
"""Samples around a window that are needed to play it faster."""

Paces = tuple[float, float]
"""The slowest and the fastest, as factors."""

_BANK = 512
_SLOW_SENSORS = 0.3
_SLOW_RATES_HZ = (10, 10, 12.5, 16, 20)


def played(crops: Floats, paces: Paces, rng: np.random.Generator) -> tuple[Floats, NDArray[np.float64]]:
    """(n, CROP, 6) to (n, WINDOW, 6), and each window's pace."""
    players, pace = _players(paces)
    chosen = rng.integers(_BANK, size=len(crops))
    return players[chosen] @ crops, pace[chosen]


@cache
def _players(paces: Paces) -> tuple[Floats, NDArray[np.float64]]:
    rng = np.random.default_rng(0)
    drawn = np.exp(rng.uniform(np.log(paces[0]), np.log(paces[1]), _BANK))
    instants = np.arange(WINDOW) - (WINDOW - 1) / 2
    source = np.arange(CROP) - (CROP - 1) / 2
    players = []
    for pace in drawn:
        band = rng.uniform(0.6, 1)
        if rng.random() < _SLOW_SENSORS:
            step = RATE_HZ / rng.choice(_SLOW_RATES_HZ)
            taken = np.arange(instants[0] - step * (1 + rng.random()), instants[-1] + 2 * step, step)
            # Some slow sensors filter before they sample, and some let it alias.
            sampler = _interpolator(taken * pace, source, band if rng.random() < 0.5 else 1 / step)
            # The gateway joins a slow sensor's samples with straight lines.
            players.append(np.maximum(1 - np.abs(instants[:, None] - taken) / step, 0) @ sampler)
        else:
            players.append(_interpolator(instants * pace, source, band))
    return np.array(players, np.float32), drawn


def _interpolator(wanted: np.ndarray, given: np.ndarray, band: float) -> Floats:
    """Lanczos weights, passing `band` of the given samples' bandwidth."""
    distance = (wanted.clip(given[0], given[-1])[:, None] - given) * band
    weights = np.sinc(distance) * np.sinc(distance / 3) * (np.abs(distance) < 3)
    normalised: Floats = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    return normalised
