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
from wristline_training.movement import Mask, Movement, Strokes, noise
from wristline_training.playback import Paces, played

_WORK_PACES = (0.55, 1.4)
_WORK_AMPLITUDE = 0.4
_ARCS = (0.1, 1.4)
_RAIL = Strokes(period_s=(0.7, 1.5), slope_rad=(0.45, 0.6), knock_s=(0.04, 0.06))
_LIFT = Strokes(period_s=(1.7, 3), slope_rad=(0.9, np.pi / 2), knock_s=(0.06, 0.2))  # slower than a stride
_SLOWED_WALK, _SLOWED_RUN = (0.2, 0.4), (0.14, 0.25)  # under a step a second
_VEHICLE_MS2, _BICYCLE_MS2 = (0.2, 1.3), (1.3, 4.5)


class Kind(IntEnum):
    """What a label says of a window, as far as it decides which changes leave the label true."""

    REST = 0
    STAIRS = 1
    WALKING = 2
    """On the level, or where a label leaves the stairs open."""
    RUNNING = 3
    WORK = 4
    """Labelled `other` and nothing else, which it stays at any pace and size."""
    ANY = 5


@dataclass(frozen=True, slots=True)
class Augmentation:
    paces: Paces = (0.86, 1.16)
    amplitude: float = 0.2
    """The standard deviation of the movement's size, as a natural logarithm."""
    swing: float = 0.2
    """The same of the horizontal movement, apart from the vertical."""
    pendulums: float = 0.5
    """The share of walking and stairs in which the arm swings anything from hardly at all to widely."""
    rails: float = 0.1
    """The share of stairs that are taken with a hand on the rail."""
    lifts: float = 0.04
    """The share of resting and working windows that get such strokes with no steps, and become `other`."""
    fidgets: float = 0.15
    """The share of resting windows that get a brief gesture."""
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

    rest, stairs, running, work = (
        kinds == kind for kind in (Kind.REST, Kind.STAIRS, Kind.RUNNING, Kind.WORK)
    )
    walking = stairs | (kinds == Kind.WALKING)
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
    swinging = some(walking & ~flattened & windows[..., 3:].any(axis=(1, 2)), settings.pendulums)
    arc = rng.uniform(*_ARCS, swinging.sum())
    movement.change_swing(swinging, arc)
    swing[swinging] *= arc
    movement.resize(np.where(flattened, size * rng.uniform(0, 0.1, count), size), swing, swing * pace)
    movement.tip_over(tipped)
    gesturing = some(stepping | work, 0.25)
    movement.add_gestures(gesturing, gestures(int(gesturing.sum())))
    movement.reach(some(stairs & ~decoys, settings.rails), _RAIL)
    lifting = some(rest | work, settings.lifts)
    movement.reach(lifting, _LIFT)
    # Public walks are straight and steady and their stairs are not, which must not be what tells them apart.
    movement.steer(some(~rest, 0.5))
    movement.twist(some(stepping, 0.5) | some(~rest & ~stepping, 0.15), radians=0.35)
    movement.add_jolts(stepping)
    riding, cycling = some(rest, settings.vehicles), some(rest | work, settings.bicycles)
    fidgeting = some(rest & ~riding & ~cycling & ~lifting, settings.fidgets)
    movement.fidget(fidgeting, gestures(int(fidgeting.sum())))
    movement.shake(riding, _VEHICLE_MS2)
    movement.shake(cycling, _BICYCLE_MS2)
    return Augmented(_as_sensed(movement.windows(), rng), riding, decoys | cycling | lifting)


def _as_sensed(windows: Floats, rng: np.random.Generator) -> Floats:
    """With a cheap sensor's errors: a gyroscope that is early or late, gain, offset and noise."""
    count = len(windows)
    lag = rng.normal(0, 0.4, (count, 1, 1)).astype(np.float32)  # in samples
    windows[..., 3:] += lag * np.gradient(windows[..., 3:], axis=1)
    windows *= rng.normal(1, 0.02, (count, 1, 6)).astype(np.float32)
    windows += rng.normal(0, (0.2, 0.2, 0.2, 0.02, 0.02, 0.02), (count, 1, 6)).astype(np.float32)
    windows += noise(np.exp(rng.uniform(np.log(0.002), np.log(0.06), count)), rng)
    return windows
