"""Labels: a class, `stairs` (up or down), alternatives such as `sit|other`, or empty."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from wristline_inference.activities import FIXED_LEVELS, STAIRS
from wristline_inference.model import LEVELS

ARM_DOWN = {"walk", *STAIRS}
"""The activities in which an arm mostly hangs."""


def tidy_label(label: str) -> str:
    """As typed by a person (` Walk`, `not worn`) to as meant."""
    return "|".join("_".join(part.lower().split()) for part in label.split("|") if part.strip())


def alternatives(label: str) -> tuple[str, ...]:
    parts = label.split("|") if label else ()
    return tuple(name for part in parts for name in (STAIRS if part == "stairs" else (part,)))


def allowed_classes(labels: Sequence[str], classes: Sequence[str]) -> NDArray[np.bool_]:
    """(labels, classes): which answers each label accepts."""
    return np.array([[name in alternatives(label) for name in classes] for label in labels], bool)


def class_levels(classes: Sequence[str]) -> NDArray[np.bool_]:
    """(classes, LEVELS): the energy levels that each class can have."""
    levels = [(FIXED_LEVELS[name],) if name in FIXED_LEVELS else (1, 2) for name in classes]
    return np.array([[level + 1 in each for level in range(LEVELS)] for each in levels])
