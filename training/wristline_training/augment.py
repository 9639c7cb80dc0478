"""Makes each training window look like another person's, on another device.

Turning and mirroring are not needed: the default network's inputs do not change under them.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from wristline_inference.model import RATE_HZ, WINDOW, Floats

CROP = 72
"""Samples around a window that are needed to play it faster."""

_BANK = 256
_SLOW_RATES_HZ = (10, 10, 12.5, 16, 20)
_MEAN = np.full((1, WINDOW), 1 / WINDOW, np.float32)


@dataclass(frozen=True, slots=True)
class Augmentation:
    speed: float = 0.15
    """The largest change of pace, as a natural logarithm."""
    amplitude: float = 0.2
    """The standard deviation of the movement's size, as a natural logarithm."""
    slow_sensors: float = 0.3
    """The share of windows that are sampled again at 10 to 20 Hz."""
    gyroscopes: float = 0.5
    """The share of each activity's windows that keep their gyroscope."""
    shaken: float = 0.05
    """The share of resting windows that get a vehicle's vibration."""
    swing: float = 0.2
    """The standard deviation of the horizontal movement's size, apart from the vertical's."""


def augmented(
    crops: Floats,
    keep_gyro: NDArray[np.bool_],
    shake: NDArray[np.bool_],
    settings: Augmentation,
    rng: np.random.Generator,
) -> Floats:
    """(n, CROP, 6) to (n, WINDOW, 6)."""
    count = len(crops)
    players, speeds = _players(settings.speed, settings.slow_sensors)
    chosen = rng.integers(_BANK, size=count)
    windows = players[chosen] @ crops
    mean = _MEAN @ windows
    up = mean[:, 0, :3] / (np.linalg.norm(mean[:, 0, :3], axis=1, keepdims=True) + 1e-6)

    # The movement's size, and the sensor's errors of gain, as one matrix a window.
    size, swing = np.exp(rng.normal(0, (settings.amplitude, settings.swing), (count, 2))).T[..., None, None]
    vertical = up[:, :, None] * up[:, None]
    movement = np.zeros((count, 6, 6), np.float32)
    movement[:, :3, :3] = size * (vertical + swing * (np.eye(3) - vertical))
    movement[:, 3:, 3:] = size * swing * speeds[chosen, None, None] * np.eye(3)
    gain = rng.normal(1, 0.02, (count, 1, 6)).astype(np.float32)
    offset = rng.normal(0, (0.2, 0.2, 0.2, 0.02, 0.02, 0.02), (count, 1, 6)).astype(np.float32)
    mean[:, :, 3:] = 0
    movement *= gain
    windows = windows @ movement
    windows += mean * gain - mean @ movement + offset

    noise = _noise()
    noise_size = np.exp(rng.uniform(np.log(0.002), np.log(0.06), (count, 1, 1))).astype(np.float32)
    windows += noise[rng.integers(len(noise), size=count)] * noise_size
    if shake.any():
        windows[shake, :, :3] += _vibration(up[shake], rng)
    windows[~keep_gyro, :, 3:] = 0
    result: Floats = windows
    return result


def _vibration(up: Floats, rng: np.random.Generator) -> Floats:
    """A road: broad noise, mostly vertical, with one resonance, from suspension to engine."""
    count = len(up)
    hertz = np.fft.rfftfreq(2 * WINDOW, 1 / RATE_HZ)[:, None]
    peak = np.exp(rng.uniform(np.log(1.2), np.log(10), (count, 1, 1)))
    shape = 0.25 + 1 / (1 + (3 * (hertz / peak - 1)) ** 2)
    spectrum = np.fft.rfft(rng.normal(size=(count, 2 * WINDOW, 4)), axis=1) * shape
    noise = np.fft.irfft(spectrum, axis=1)[:, :WINDOW]
    noise *= rng.uniform(0.2, 1.3, (count, 1, 1)) / noise.std(axis=(1, 2), keepdims=True)
    shaking: Floats = (noise[..., :1] * up[:, None] + 0.5 * noise[..., 1:]).astype(np.float32)
    return shaking


@cache
def _noise() -> Floats:
    return (np.random.default_rng(0).normal(size=(1024, WINDOW, 6)) * (1, 1, 1, 0.2, 0.2, 0.2)).astype("f")


@cache
def _players(speed: float, slow_sensors: float) -> tuple[Floats, NDArray[np.float64]]:
    """Matrices that play a crop at another pace and bandwidth, and each one's pace."""
    rng = np.random.default_rng(0)
    speeds = np.exp(rng.uniform(-speed, speed, _BANK))
    instants = np.arange(WINDOW) - (WINDOW - 1) / 2
    source = np.arange(CROP) - (CROP - 1) / 2
    players = []
    for pace in speeds:
        band = rng.uniform(0.6, 1)
        if rng.random() < slow_sensors:
            step = RATE_HZ / rng.choice(_SLOW_RATES_HZ)
            taken = np.arange(instants[0] - step * (1 + rng.random()), instants[-1] + 2 * step, step)
            # Some slow sensors filter before they sample, and some let it alias.
            sampler = _interpolator(taken * pace, source, band if rng.random() < 0.5 else 1 / step)
            straight_lines = np.maximum(
                1 - np.abs(instants[:, None] - taken) / step, 0
            )  # as the gateway joins them
            players.append(straight_lines @ sampler)
        else:
            players.append(_interpolator(instants * pace, source, band))
    return np.array(players, np.float32), speeds


def _interpolator(wanted: np.ndarray, given: np.ndarray, band: float) -> Floats:
    """Lanczos weights, passing `band` of the given samples' bandwidth."""
    distance = (wanted.clip(given[0], given[-1])[:, None] - given) * band
    weights = np.sinc(distance) * np.sinc(distance / 3) * (np.abs(distance) < 3)
    normalised: Floats = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    return normalised
