"""Makes each training window look like another person's, on another device.

Turning and mirroring are not needed: the default network's inputs do not change under them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wristline_inference.model import WINDOW, Floats
from wristline_training.movement import Mask, Movement, noise
from wristline_training.playback import Paces, played

_WORK_PACES = (0.55, 1.4)
_WORK_AMPLITUDE = 0.4
_SLOWED_WALK, _SLOWED_RUN = (0.2, 0.4), (0.14, 0.25)  # under a step a second
_VEHICLE_MS2, _BICYCLE_MS2 = (0.2, 1.3), (1.3, 4.5)


class Kind(IntEnum):
    """What a label says of a window, as far as it decides which changes leave the label true."""

    REST = 0
    WALKING = 1
    """On the level or on stairs."""
    RUNNING = 2
    WORK = 3
    """Labelled `other` and nothing else, which it stays at any pace and size."""
    ANY = 4


@dataclass(frozen=True, slots=True)
class Augmentation:
    paces: Paces = (0.86, 1.16)
    amplitude: float = 0.2
    """The standard deviation of the movement's size, as a natural logarithm."""
    swing: float = 0.2
    """The same of the horizontal movement, apart from the vertical."""
    gyroscopes: float = 0.35
    """The share of each activity's windows that keep their gyroscope."""
    vehicles: float = 0.05
    """The share of resting windows that get a vehicle's vibration."""
    bicycles: float = 0.02
    """The share of resting and working windows that get a handlebar's, and become `other`."""
    decoys: float = 0.08
    """The share of stepping windows that are changed until no gait could give them, and become `other`."""


class Augmented(NamedTuple):
    samples: Floats
    may_be_other: Mask
    is_other: Mask


def augmented(
    crops: Floats,
    kinds: NDArray[np.intp],
    gestures: Callable[[int], Floats],
    settings: Augmentation,
    rng: np.random.Generator,
) -> Augmented:
    """(n, CROP, 6) to (n, WINDOW, 6). `gestures` draws that many windows of hand work."""
    count = len(crops)

    def some(rows: Mask, share: float) -> Mask:
        return rows & (rng.random(count) < share)

    rest, walking, running, work = (
        kinds == kind for kind in (Kind.REST, Kind.WALKING, Kind.RUNNING, Kind.WORK)
    )
    stepping = walking | running
    # No data set holds every rhythmic job, so real gaits are made into decoys for the missing ones:
    # slowed like lifting, tipped over like sawing, or with the arm's swing and no bounce.
    decoys, way = some(stepping, settings.decoys), rng.integers(3, size=count)
    slowed, flattened = decoys & (way == 0), decoys & (way == 1) & walking
    tipped = decoys & ~slowed & ~flattened

    windows, pace = np.empty((count, WINDOW, 6), np.float32), np.empty(count)
    for rows, paces in (
        (~work & ~slowed, settings.paces),
        (work, _WORK_PACES),
        (slowed & walking, _SLOWED_WALK),
        (slowed & running, _SLOWED_RUN),
    ):
        windows[rows], pace[rows] = played(crops[rows], paces, rng)

    movement = Movement(windows, rng)
    size = rng.lognormal(0, np.hypot(settings.amplitude, _WORK_AMPLITUDE * work))
    swing = size * rng.lognormal(0, settings.swing, count)
    movement.resize(np.where(flattened, size * rng.uniform(0, 0.1, count), size), swing, swing * pace)
    movement.tip_over(tipped)
    gesturing = some(stepping | work, 0.25)
    movement.add_gestures(gesturing, gestures(int(gesturing.sum())))
    # Public walks are straight and steady and their stairs are not, which must not be what tells them apart.
    movement.steer(some(~rest, 0.5))
    movement.twist(some(stepping, 0.5) | some(~rest & ~stepping, 0.15), radians=0.35)
    movement.add_jolts(stepping)
    riding, cycling = some(rest, settings.vehicles), some(rest | work, settings.bicycles)
    movement.shake(riding, _VEHICLE_MS2)
    movement.shake(cycling, _BICYCLE_MS2)
    return Augmented(_as_sensed(movement.windows(), rng), riding, decoys | cycling)


def _as_sensed(windows: Floats, rng: np.random.Generator) -> Floats:
    """With a cheap sensor's errors: a gyroscope that is early or late, gain, offset and noise."""
    count = len(windows)
    lag = rng.normal(0, 0.4, (count, 1, 1)).astype(np.float32)  # in samples
    windows[..., 3:] += lag * np.gradient(windows[..., 3:], axis=1)
    windows *= rng.normal(1, 0.02, (count, 1, 6)).astype(np.float32)
    windows += rng.normal(0, (0.2, 0.2, 0.2, 0.02, 0.02, 0.02), (count, 1, 6)).astype(np.float32)
    windows += noise(np.exp(rng.uniform(np.log(0.002), np.log(0.06), count)), rng)
    return windows
