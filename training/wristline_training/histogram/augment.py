"""Makes each of the detail model's windows look like another person's, on the other wrist or device."""

import numpy as np
from numpy.typing import NDArray

from wristline_inference.model import Floats
from wristline_inference.mounting import unit
from wristline_training.histogram.draws import Drawn

FASTEST = 1.2
"""The largest change of pace, and so how much longer than a window the drawn samples may be."""

_MIRROR = np.array([-1, 1, 1, 1, -1, -1], np.float32)  # rotation is an axial vector
_SLOW_SENSORS = 0.2
_WITHOUT_GYROSCOPE = 0.25
_WITHOUT_HANGING = 0.35


def vary(drawn: Drawn, width: int, rng: np.random.Generator, *, mirror: bool) -> Drawn:
    count, length = drawn.samples.shape[:2]
    # A short bout is played no faster than it can be without reaching into its padding.
    pace = np.minimum(FASTEST ** rng.uniform(-1, 1, (count, 1)), (drawn.lengths[:, None] - 1) / width)
    samples = _played(drawn.samples, length - 1 - pace * (np.arange(width)[::-1] + rng.random((count, 1))))
    slow = np.flatnonzero(rng.random(count) < _SLOW_SENSORS)
    samples[slow, 1:-1] = (samples[slow, :-2] + 2 * samples[slow, 1:-1] + samples[slow, 2:]) / 4

    mean = np.full((1, width), 1 / width, np.float32) @ samples
    mean[..., 3:] = 0
    size = np.exp(rng.normal(0, 0.2, (count, 1, 1)) + rng.normal(0, 0.07, (count, 1, 6)))
    offset = rng.normal(0, (0.15, 0.15, 0.15, 0.01, 0.01, 0.01), (count, 1, 6))
    samples = (samples - mean) * size.astype(np.float32) + (mean + offset).astype(np.float32)
    noise = np.exp(rng.uniform(np.log(0.005), np.log(0.3), (count, 1, 1))) * (1, 1, 1, 0.1, 0.1, 0.1)
    samples += (rng.random(samples.shape, np.float32) - 0.5) * (2 * noise).astype(np.float32)
    samples[rng.random(count) < _WITHOUT_GYROSCOPE, :, 3:] = 0

    known = drawn.hanging.any(axis=1, keepdims=True) & (rng.random((count, 1)) >= _WITHOUT_HANGING)
    hanging = (unit(drawn.hanging + rng.normal(0, 0.15, (count, 3))) * known).astype(np.float32)
    if mirror:
        flipped = rng.random(count) < 0.5
        samples[flipped] *= _MIRROR
        hanging[flipped] *= _MIRROR[:3]
    return Drawn(samples, hanging, drawn.labels, np.full(count, width))


def garble(samples: Floats, rng: np.random.Generator) -> Floats:
    """Movement that is none of the activities: half of it shuffled in time, half in slow motion."""
    count, width = samples.shape[:2]
    pace = rng.uniform(0.15, 0.4, (count, 1))
    garbled = _played(samples, pace * np.arange(width))
    garbled[..., 3:] *= pace[..., None]
    garbled[::2] = samples[::2, rng.permutation(width)]
    return garbled


def _played(samples: Floats, instants: NDArray[np.float64]) -> Floats:
    """Each window's samples at fractional positions, by linear interpolation."""
    rows = instants.astype(np.intp) + np.arange(len(samples))[:, None] * samples.shape[1]
    before, after = (samples.reshape(-1, 6).take(rows + step, axis=0, mode="clip") for step in (0, 1))
    played: Floats = before + (after - before) * (instants % 1).astype(np.float32)[..., None]
    return played
