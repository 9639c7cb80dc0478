"""How a histogram network is trained. Light to import, so that the command line can name the choices."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wristline_inference.histogram import Histogram

ANY_ROTATION = -1.0
NO_ROTATION = 1.0


@dataclass(frozen=True, slots=True)
class Recipe:
    published: bool = False
    window_s: int = 12
    hop_s: int = 4
    theta: float = ANY_ROTATION
    steps: int = 6000
    batch: int = 64
    min_confidence: float = 0.8
    seed: int = 0

    @property
    def histogram(self) -> "Histogram":
        return "cube" if self.published else "free_planes" if self.theta == ANY_ROTATION else "planes"


ARCHS = {
    "histogram": Recipe(),
    "histogram-published": Recipe(published=True, window_s=10, theta=0.9, steps=10_000, batch=32),
}


def speed_up_convolutions() -> None:
    """Turn on oneDNN, which 3-D convolutions and bfloat16 need. Call it before TensorFlow is imported."""
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


def parse_theta(text: str) -> float:
    theta = {"none": NO_ROTATION, "any": ANY_ROTATION}.get(text) or float(text)
    if not ANY_ROTATION <= theta <= NO_ROTATION:
        raise ValueError(text)
    return theta
