"""The activity model: what its file must hold, and what it says of each window on its own."""

import re
from pathlib import Path
from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from wristline_inference.activities import ACTIVITIES, NO_DATA
from wristline_inference.errors import InferenceError
from wristline_inference.model_file import SHIPPED, Metadata, ModelFile

RATE_HZ = 25
WINDOW = 50
UNITS = "m/s2,rad/s"
G = 9.80665
LEVELS = 4
TILTS = 7
"""Forearm angles, evenly spaced from hanging (0°) to straight up (180°), at which the model answers."""

MAX_OWN_CLASSES = 50
CLASS_NAME = re.compile(r"[^\W\d_][\w-]{0,31}")
"""Class names reach messages, pages and spreadsheets."""

_BATCH = 128  # larger batches fall out of the cache and cost more a window

Floats = NDArray[np.float32]


class ActivityMetadata(Metadata, frozen=True, kw_only=True, tag="activity"):
    arch: str
    cells: int
    rate_hz: float = RATE_HZ
    window: int = WINDOW
    units: str = UNITS
    mean: tuple[float, ...]
    scale: tuple[float, ...]
    """With `mean`: the normalisation of each input channel, which the graph applies itself."""
    calibration: tuple[float, float] = (1.0, 0.0)
    """Slope and offset that turn the smoothed log-odds into the log-odds of being right."""
    people: tuple[str, ...] = ()
    """Digests of who it was trained on, so that they are not later taken for strangers."""


class Outputs(NamedTuple):
    activity: Floats
    """(n, classes) logits, for a wrist whose mounting is not known."""
    energy: Floats
    """(n, LEVELS) logits of the second task."""
    by_tilt: Floats
    """(n, TILTS, classes): what to add to `activity` at each angle of the forearm."""
    hangs: Floats
    """(n, 1) logit that the arm hangs, judged by how it moves."""


class Predictor(Protocol):
    @property
    def classes(self) -> tuple[str, ...]: ...
    @property
    def calibration(self) -> tuple[float, float]: ...
    def predict(self, samples: Floats) -> Outputs: ...


class ActivityModel:
    def __init__(self, file: ModelFile[ActivityMetadata]) -> None:
        self.file = file
        self.id = file.metadata.id
        self.classes = file.metadata.classes
        self.calibration = file.metadata.calibration

    @classmethod
    def load(cls, path: Path | None = None) -> Self:
        """Open a model file, or the shipped one, and refuse it with the reason if it does not fit."""
        file = ModelFile.open(Path(path or SHIPPED / "wrist.onnx"), ActivityMetadata)
        said, way_out = file.metadata, "Train it again with `wristline train`."
        if (said.rate_hz, said.window, said.units) != (RATE_HZ, WINDOW, UNITS):
            raise InferenceError(
                f"{path} wants {said.window} samples at {said.rate_hz:g} Hz in {said.units}, "
                f"and the pipeline gives {WINDOW} at {RATE_HZ} Hz in {UNITS}. {way_out}"
            )
        for name in said.classes:
            if name in (NO_DATA, "not_worn") or not CLASS_NAME.fullmatch(name):
                raise InferenceError(f"{path} has a class {name!r}, which is no usable name. {way_out}")
        if len(set(said.classes).difference(ACTIVITIES)) > MAX_OWN_CLASSES:
            raise InferenceError(f"{path} has over {MAX_OWN_CLASSES} classes of its own. {way_out}")
        if not (0 < said.calibration[0] < 10 and abs(said.calibration[1]) < 50):
            raise InferenceError(f"{path} has the impossible calibration {said.calibration}. {way_out}")
        count = len(said.classes)
        shapes: list[tuple[int, ...]] = [(2, count), (2, LEVELS), (2, TILTS, count), (2, 1)]
        file.try_out({"samples": np.zeros((2, WINDOW, 6), np.float32)}, shapes)
        return cls(file)

    def predict(self, samples: Floats) -> Outputs:
        if len(samples) <= 2 * _BATCH:
            return Outputs(*self.file.run(samples=samples))
        parts = [self.file.run(samples=samples[at : at + _BATCH]) for at in range(0, len(samples), _BATCH)]
        return Outputs(*map(np.concatenate, zip(*parts, strict=True)))
