"""Other hands and other light, made from the training images."""

import numpy as np
from scipy.ndimage import map_coordinates

from wristline_inference.model import Floats
from wristline_inference.posture import SIDE

_MIDDLE = (SIDE - 1) / 2
_GRID = np.mgrid[:SIDE, :SIDE].reshape(2, -1) - _MIDDLE


def vary(images: Floats, rng: np.random.Generator) -> Floats:
    return relight(move(images, rng), rng)


def move(images: Floats, rng: np.random.Generator) -> Floats:
    """Turn, stretch, shear and shift. No mirror, since a user's labels may tell left from right."""
    count = len(images)
    angle = rng.uniform(-0.3, 0.3, count)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]).transpose(2, 0, 1)
    warp = (turn + rng.uniform(-0.1, 0.1, (count, 2, 2))) * rng.uniform(0.85, 1.15, (count, 1, 1))
    rows, columns = (warp @ _GRID + _MIDDLE + rng.uniform(-3, 3, (count, 2, 1))).transpose(1, 0, 2)
    which = np.broadcast_to(np.arange(count)[:, None], rows.shape)
    moved: Floats = map_coordinates(images[..., 0], [which, rows, columns], order=1, mode="nearest")
    return moved.reshape(images.shape)


def relight(images: Floats, rng: np.random.Generator) -> Floats:
    """Change the contrast curve, light one side more than the other, and add noise."""
    count = len(images)
    gain, glare = (rng.uniform(-1, 1, (2, count, 2)) @ _GRID / SIDE).reshape(2, *images.shape)
    lit = images ** np.exp(rng.uniform(-0.5, 0.5, (count, 1, 1, 1))) * np.exp(gain) + 0.4 * glare
    lit = lit * rng.uniform(0.5, 1.1, (count, 1, 1, 1)) + rng.uniform(0, 0.25, (count, 1, 1, 1))
    varied: Floats = (lit + 0.01 * rng.standard_normal(images.shape)).clip(0, 1).astype(np.float32)
    return varied
