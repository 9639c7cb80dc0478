"""The published way of drawing examples: a label, then one of its bouts, then a position."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wristline_inference.histogram import CODE_CENTRE, CODE_M_S2
from wristline_inference.model import Floats
from wristline_training.histogram.recipe import NO_ROTATION
from wristline_training.histogram.rotations import limited_rotations, rotate

Shares = NDArray[np.float64]

PADDING = np.array([-CODE_CENTRE * CODE_M_S2] * 3 + [0] * 3, np.float32)  # the code (0, 0, 0)


@dataclass(frozen=True, slots=True)
class Bout:
    """One person doing one thing, without a break."""

    person: str
    label: str
    values: Floats
    """(n, 6)."""
    hanging: Floats = field(default_factory=lambda: np.zeros(3, np.float32))
    """Where gravity points on this wrist when the arm hangs, or zeros."""

    @property
    def digest(self) -> str:
        """Of the signal alone, so it knows a recording under any name and label."""
        return f"{zlib.crc32(self.values.tobytes()):08x}"


class Drawn(NamedTuple):
    samples: Floats
    hanging: Floats
    labels: NDArray[np.str_]
    lengths: NDArray[np.intp]
    """How many samples, at the end of each window, are not padding."""


class Draws:
    def __init__(self, bouts: Sequence[Bout], width: int) -> None:
        bouts = sorted(bouts, key=lambda bout: bout.label)
        self.width = width
        self.labels, self._firsts, self._counts = np.unique(
            [bout.label for bout in bouts], return_index=True, return_counts=True
        )
        self._values = np.concatenate([bout.values for bout in bouts])
        self._hanging = np.array([bout.hanging for bout in bouts])
        self._lengths = np.array([len(bout.values) for bout in bouts])
        self._ends = np.cumsum(self._lengths)

    def draw(
        self, count: int, rng: np.random.Generator, theta: float = NO_ROTATION, shares: Shares | None = None
    ) -> Drawn:
        """Labels come uniformly, or by `shares`. A short bout is padded in front, after the rotation."""
        labels = rng.choice(len(self.labels), count, p=shares)
        bouts = self._firsts[labels] + rng.integers(self._counts[labels])
        lengths, ends = self._lengths[bouts], self._ends[bouts]
        stops = ends - rng.integers(np.maximum(lengths - self.width, 0) + 1)
        rows = stops[:, None] + np.arange(-self.width, 0)
        turns = limited_rotations(count, theta, rng)
        samples = rotate(self._values.take(rows, axis=0, mode="clip"), turns)
        samples[rows < (ends - lengths)[:, None]] = PADDING
        return Drawn(
            samples, rotate(self._hanging[bouts], turns), self.labels[labels], lengths.clip(max=self.width)
        )
