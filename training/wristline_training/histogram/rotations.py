"""Random rotations under the published limit θ."""

import numpy as np
from scipy.spatial.transform import Rotation

from wristline_inference.model import Floats
from wristline_training.histogram.recipe import NO_ROTATION


def limited_rotations(count: int, theta: float, rng: np.random.Generator) -> Floats:
    """(count, 3, 3), uniform among the rotations whose three diagonal entries all exceed θ."""
    if theta >= NO_ROTATION:
        return np.tile(np.eye(3, dtype=np.float32), (count, 1, 1))
    # Redrawing among all rotations keeps one in 500 at θ 0.95. The trace, 1 + 2 cos(angle), must exceed 3θ,
    # so draw inside that angle alone, and thin the draws to the uniform density of angles, sin²(angle / 2).
    widest = np.arccos(max((3 * theta - 1) / 2, -1))
    kept = np.empty((0, 3, 3))
    while len(kept) < count:
        axes = rng.normal(size=(3 * count, 3))
        angles = widest * np.cbrt(rng.random(len(axes)))
        turns = Rotation.from_rotvec(axes * (angles / np.linalg.norm(axes, axis=1))[:, None]).as_matrix()
        uniform = rng.random(len(axes)) < np.sinc(angles / (2 * np.pi)) ** 2
        kept = np.concatenate([kept, turns[uniform & (turns.diagonal(axis1=1, axis2=2) > theta).all(axis=1)]])
    return kept[:count].astype(np.float32)


def rotate(vectors: Floats, turns: Floats) -> Floats:
    """Apply one of (n, 3, 3) matrices to every three-axis vector of each of n windows."""
    return (vectors.reshape(len(vectors), -1, 3) @ turns.transpose(0, 2, 1)).reshape(vectors.shape)
