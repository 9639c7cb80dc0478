"""Windows to histograms. Training and the gateway both make a network's input here."""

from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from wristline_inference.model import Floats, G
from wristline_inference.mounting import unit

CUBE = (16, 16, 16, 1)
# The published coding: acceleration as 0 to 63, which spans ±1.5 g.
CODE_M_S2 = 3 * G / 63
CODE_CENTRE = 32

BINS = 13  # odd, so that a signal at rest lies in the middle of a bin
_SLOW = 8  # samples between the two ends of a slow change
# The signals, by row: five vectors of three axes each, then single ones.
_ACCEL, _SPIN, _SWAY, _SHIFT, _JERK = (range(first, first + 3) for first in range(0, 15, 3))
_ALL_SPIN, _ALL_JERK, _EXCESS, _FOREARM, _TIME = range(15, 20)
# A signal is binned by asinh(value / knee) up to ± its reach: finely near 0, where typing and writing differ.
_KNEE, _REACH = np.array(
    [(30, 12)] * 3  # acceleration, m/s²
    + [(0.06, 5)] * 3  # rotation, rad/s
    + [(0.4, 10)] * 3  # acceleration less the window's mean
    + [(0.25, 12)] * 3  # its slow change
    + [(0.08, 8)] * 3  # its change in one sample
    + [(30, 3.2), (30, 3.2)]  # the sizes of rotation and of that change, as logarithms
    + [(0.15, 8), (30, 12), (30, 1)],  # the size of acceleration less 1 g; its part along the forearm; time
    np.float32,
).T[..., None]
_GAIN = BINS / 2 / np.arcsinh(_REACH / _KNEE)
_TYPICAL = np.array([[0.3], [0.5]], np.float32)  # the sizes whose logarithms are 0
_PAIRS = np.array(
    [
        *((vector[axis - 1], vector[axis]) for vector in (_ACCEL, _SPIN, _SWAY, _JERK) for axis in range(3)),
        *zip(_ACCEL, _SHIFT, strict=True),
        *zip(_SHIFT, _JERK, strict=True),
        *((_TIME, row) for row in _SWAY),
        (_ALL_SPIN, _ALL_JERK),
        (_EXCESS, _SHIFT[0]),
        (_FOREARM, _ALL_JERK),
    ]
).T
PLANES = (_PAIRS.shape[1], BINS, BINS)


Histogram = Literal["cube", "planes", "free_planes"]
"""A network's input: as published, the default in the sensor's axes, or the default for any mounting."""


def histograms(kind: Histogram, samples: Floats, hanging: Floats) -> Floats:
    """(n, width, 6) windows, and (n, 3) directions in which each arm hangs, to a network's input."""
    return cube(samples) if kind == "cube" else planes(samples, hanging if kind == "free_planes" else None)


def count(cells: NDArray[np.integer], size: int) -> Floats:
    """How often each cell, 0 to size - 1, occurs in each row: (..., samples) to (..., size)."""
    rows = cells.shape[:-1]
    starts = np.arange(0, cells.size // cells.shape[-1] * size, size).reshape(*rows, 1)
    counts = np.bincount((cells + starts).ravel(), minlength=starts.size * size)
    return counts.astype(np.float32).reshape(*rows, size)


def cube(samples: Floats) -> Floats:
    """The published input, (n, *CUBE): counts of acceleration, without what lies outside the coding."""
    side = CUBE[0]
    # The nudge keeps a whole code on its own side of a bin's edge after the round trip through m/s².
    bins = np.floor((samples[..., :3] / CODE_M_S2 + CODE_CENTRE + 1e-3) / 4)
    inside = ((bins >= 0) & (bins < side)).all(axis=-1)
    cells = np.where(inside, bins @ (side**2, side, 1), side**3).astype(np.intp)
    return count(cells, side**3 + 1)[:, :-1].reshape(-1, *CUBE)


def planes(samples: Floats, hanging: Floats | None = None) -> Floats:
    """The default input, (n, *PLANES): counts of pairs of signals, which keep the direction and pace of time.

    Without `hanging` the axes are the sensor's. With it, (n, 3) and zeros where it is not known, they come
    from gravity and the arm, so that the counts are the same however the sensor is turned.
    """
    vectors = np.ascontiguousarray(samples.transpose(0, 2, 1)).reshape(len(samples), 2, 3, -1)
    signals = np.empty((len(samples), _TIME + 1, samples.shape[1] - _SLOW), np.float32)
    if hanging is None:
        signals[:, _FOREARM] = 0
    else:
        signals[:, _FOREARM] = (hanging[:, None] @ vectors[:, 0, :, _SLOW:])[:, 0]
        signals[~hanging.any(axis=1), _FOREARM] = -2 * G  # a bin that gravity alone never reaches
        vectors = _own_axes(vectors[:, 0], hanging)[:, None] @ vectors
    accel, now = vectors[:, 0], vectors[:, 0, :, _SLOW:]
    moving = signals[:, :_ALL_SPIN].reshape(len(samples), 5, 3, -1)
    moving[:, :2] = vectors[..., _SLOW:]
    moving[:, 2] = now - accel.mean(axis=2, keepdims=True)
    moving[:, 3] = now - accel[..., :-_SLOW]
    moving[:, 4] = now - accel[..., _SLOW - 1 : -1]
    sizes = np.sqrt(np.einsum("nvat,nvat->nvt", moving, moving))
    signals[:, _ALL_SPIN:_EXCESS] = np.log(sizes[:, 1::3] / _TYPICAL + 1e-3)
    signals[:, _EXCESS] = sizes[:, 0] - G
    signals[:, _TIME] = _ramp(signals.shape[2])
    # Unlike a clip, fmax and fmin also put a value that is not a number in a bin.
    bins = np.fmin(np.fmax(np.arcsinh(signals / _KNEE) * _GAIN + BINS / 2, 0), BINS - 1).astype(np.uint8)
    return count(bins[:, _PAIRS[0]] * BINS + bins[:, _PAIRS[1]], BINS**2).reshape(-1, *PLANES)


def _own_axes(accel: Floats, hanging: Floats) -> Floats:
    """(n, 3, 3): up; the level direction of the forearm, or else of the largest swings; and across."""
    mean = accel.mean(axis=2)
    sway = accel - mean[..., None]
    swings = np.vecdot(sway, np.einsum("nat,nat->nt", sway, sway)[:, None])
    up = unit(mean)
    along = hanging + 0.01 * unit(swings)
    along = unit(along - up * np.vecdot(along, up)[:, None])
    across = up[:, [1, 2, 0]] * along[:, [2, 0, 1]] - up[:, [2, 0, 1]] * along[:, [1, 2, 0]]
    return np.stack([up, along, across], axis=1, dtype=np.float32)


@cache
def _ramp(length: int) -> Floats:
    return np.linspace(-1, 1, length, dtype=np.float32)
